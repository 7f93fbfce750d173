//! All that a command can do. It is given this and not the host, and each operation takes the broker's proof.
//!
//! | Module | Operations |
//! |---|---|
//! | `proofs` | Resolving a target, which is the permission check, and asking the user |
//! | `outline` | Finding targets, with nothing of what is in them |
//! | `content` | Reading, typing, waiting and listing |
//! | `arranging` | Layout, names and focus |
//! | `opening` | Starting and ending programs |
//! | `prompting` | Prompts for agents |
//! | `showing` | What a plugin shows, and what a client does |
//! | `administering` | What is the user's alone |

mod administering;
mod arranging;
mod content;
mod opening;
mod outline;
mod prompting;
mod proofs;
mod showing;

pub(crate) use opening::Opening;
pub use proofs::PaneFor;
pub(crate) use proofs::{TabFor, Wanted};

use super::{Row, Stop};
use crate::agenda::{Awaiting, Timer};
use crate::callers::{Call, CallId, Pause, Way};
use crate::{CallerId, Found, Host, Job};
use postern_plugin::rpc::{self, Error};
use postern_trust::to::Purpose;
use postern_trust::{Capability, Caps, Principal, Proof, Time, Turn};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A command resolves a pane for a purpose, and only that lets it act on the pane:
///
/// ```
/// use postern_core::{Context, Outcome};
/// use postern_trust::to;
///
/// fn greet(context: &mut Context<'_>) -> Outcome {
///     let pane = context.pane::<to::Type>(None)?;
///     context.type_in(&pane, "echo hello".into(), Vec::new(), true)
/// }
/// ```
///
/// The pane's id is not enough:
///
/// ```compile_fail,E0308
/// use postern_core::{Context, Outcome};
///
/// fn greet(context: &mut Context<'_>) -> Outcome {
///     let pane = postern_trust::PaneId(1);
///     context.type_in(&pane, "echo hello".into(), Vec::new(), true)
/// }
/// ```
///
/// Nor is a proof for another purpose:
///
/// ```compile_fail,E0308
/// use postern_core::{Context, Outcome};
/// use postern_trust::to;
///
/// fn greet(context: &mut Context<'_>) -> Outcome {
///     let pane = context.pane::<to::Read>(None)?;
///     context.type_in(&pane, "echo hello".into(), Vec::new(), true)
/// }
/// ```
///
/// And a proof cannot be made by hand:
///
/// ```compile_fail,E0451
/// use postern_core::{Context, Outcome, PaneFor};
///
/// fn greet(context: &mut Context<'_>) -> Outcome {
///     let pane = PaneFor { id: postern_trust::PaneId(1), proof: todo!() };
///     context.type_in(&pane, "echo hello".into(), Vec::new(), true)
/// }
/// ```
pub struct Context<'turn> {
    host: &'turn mut Host,
    turn: &'turn Turn,
    id: CallId,
    row: &'static Row,
    params: &'turn Value,
    /// How many jobs' results this run has been given.
    results_given: usize,
    /// What a popup is to ask for besides what is missing.
    also_wanted: Caps,
    lacking: Option<Capability>,
}

impl<'turn> Context<'turn> {
    pub(super) fn new(
        host: &'turn mut Host,
        turn: &'turn Turn,
        id: CallId,
        row: &'static Row,
        params: &'turn Value,
    ) -> Self {
        Self { host, turn, id, row, params, results_given: 0, also_wanted: Caps::NONE, lacking: None }
    }

    /// The capability for want of which the call was refused, if it was.
    pub(super) fn lacking(&self) -> Option<Capability> {
        self.lacking
    }

    fn call(&self) -> &Call {
        self.host.callers.call(self.id).expect("a call is in flight while it runs")
    }

    fn call_mut(&mut self) -> &mut Call {
        self.host.callers.call_mut(self.id).expect("a call is in flight while it runs")
    }

    /// A caller that may not make the call at all learns nothing of its parameters.
    pub(super) fn arguments<A: DeserializeOwned>(&mut self) -> Result<A, Stop> {
        self.row.check_names(self.params).and_then(|()| rpc::params(self.params)).or_else(|error| {
            self.check_usual_need()?;
            Err(error.into())
        })
    }

    /// For an argument that has to be read before the user can be told what is wanted.
    pub(crate) fn owners_argument<A>(&mut self, read: Result<A, Error>) -> Result<A, Stop> {
        self.check_usual_need()?;
        Ok(read?)
    }

    pub(crate) fn params(&self) -> &'turn Value {
        self.params
    }

    pub(crate) fn principal(&self) -> &Principal {
        &self.call().principal
    }

    /// `None` for the user's own hand.
    pub(crate) fn way(&self) -> Option<Way> {
        self.call().way()
    }

    pub(crate) fn is_by_hand(&self) -> bool {
        self.way().is_none()
    }

    pub(crate) fn is_on_socket(&self) -> bool {
        self.way().is_some_and(Way::is_socket)
    }

    /// Whether anyone will hear its result.
    pub(crate) fn is_request(&self) -> bool {
        self.call().request_id().is_some()
    }

    pub(crate) fn time_since_call(&self) -> Time {
        self.host.now() - self.call().began
    }

    fn caller(&self) -> Result<CallerId, Error> {
        self.call().caller().ok_or(Error::unavailable("that is for a plugin or a script"))
    }

    fn held(&self) -> Caps {
        self.host.consent.caps(self.principal())
    }

    fn pause(&mut self, pause: Pause) -> Stop {
        self.call_mut().pause = pause;
        Stop::Paused
    }

    /// The command runs again after this long.
    pub(crate) fn try_again_after(&mut self, delay: Time) -> Stop {
        let timer = self.host.agenda.after(delay, Timer::RetryCall(self.id));
        self.pause(Pause::Moment(timer))
    }

    /// Refuses the call if its caller has `limit` others of this command unanswered.
    pub(crate) fn at_most(&self, limit: usize) -> Result<(), Error> {
        let ours = self.call();
        let others =
            self.host.callers.calls_where(|call| call.caller() == ours.caller() && call.method() == ours.method());
        if others.iter().filter(|other| **other < self.id).count() < limit { Ok(()) } else { Err(too_many(limit)) }
    }

    /// Has a job done off the loop. The command stops here, and is given the result when it has run this far again.
    /// Jobs are counted by name and origin until they end, as they outlive a token or a connection.
    fn look_up(&mut self, limit: usize, job: impl FnOnce() -> Job) -> Result<Found, Stop> {
        if let Some(result) = self.call().found.get(self.results_given).cloned() {
            self.results_given += 1;
            return Ok(result?);
        }
        let who = self.principal().who();
        if self.host.agenda.jobs_running_for(&who, self.row.name()) >= limit {
            return Err(too_many(limit).into());
        }
        self.host.agenda.start(job(), Awaiting::Call(self.id, who, self.row.name()));
        Err(self.pause(Pause::Job))
    }

    /// For a job that finds JSON.
    fn look_up_json<P: Purpose>(
        &mut self,
        _: &Proof<'_, P>,
        limit: usize,
        job: impl FnOnce() -> Job,
    ) -> super::Outcome {
        Ok(if let Found::Json(value) = self.look_up(limit, job)? { value } else { Value::Null })
    }
}

fn too_many(limit: usize) -> Error {
    Error::unavailable(format!("{limit} of these calls are already in progress"))
}
