//! Resolving a target, which is the permission check, and asking the user where that is the way.

use super::Context;
use crate::callers::{Pause, Way};
use crate::command::{PaneRef, Stop};
use crate::consent::{Stake, Wish};
use crate::{Question, Verdict};
use postern_mux::Error::NoSuchPane;
use postern_plugin::rpc::Error;
use postern_trust::to::{self, Purpose};
use postern_trust::{Capability, Caps, Need, PaneId, Principal, Proof, Refusal, TabId, Target};

/// In bytes, of what a dialog shows of a request.
const DETAIL_LIMIT: usize = 8192;

/// A pane that the broker has allowed for one purpose, in this turn.
pub struct PaneFor<'turn, P> {
    id: PaneId,
    proof: Proof<'turn, P>,
}

/// A tab of which every pane has been allowed for one purpose.
pub(crate) struct TabFor<'turn, P> {
    id: TabId,
    focus: PaneFor<'turn, P>,
}

/// What the user is asked to confirm: a verb that follows "wants to", and on what.
pub(crate) struct Wanted(pub &'static str, pub String);

pub(super) fn listed(panes: &[PaneId]) -> String {
    let ids: Vec<String> = panes.iter().map(|pane| pane.0.to_string()).collect();
    format!("{} {}", if ids.len() == 1 { "pane" } else { "panes" }, ids.join(", "))
}

impl<'turn, P> PaneFor<'turn, P> {
    pub fn id(&self) -> PaneId {
        self.id
    }

    pub(super) fn proof(&self) -> &Proof<'turn, P> {
        &self.proof
    }
}

impl<'turn, P> TabFor<'turn, P> {
    pub fn id(&self) -> TabId {
        self.id
    }

    pub fn focus(&self) -> &PaneFor<'turn, P> {
        &self.focus
    }
}

impl<'turn> Context<'turn> {
    /// For a purpose that is on no one pane.
    pub fn allow<P: Purpose>(&mut self) -> Result<Proof<'turn, P>, Stop> {
        self.prove(None)
    }

    /// With none named, it is the caller's own pane, or for a caller that has none, the focused one.
    pub fn pane<P: Purpose>(&mut self, named: Option<PaneRef>) -> Result<PaneFor<'turn, P>, Stop> {
        self.found_pane(self.pane_named(named))
    }

    /// For a pane that was looked for in the outline. Only a caller that may have any pane learns that it is missing.
    pub(crate) fn found_pane<P: Purpose>(
        &mut self,
        found: postern_mux::Result<PaneId>,
    ) -> Result<PaneFor<'turn, P>, Stop> {
        let target = found.ok().and_then(|id| self.host.desk.target(id, self.principal()));
        // A caller's own panes close by themselves, and it should hear that, rather than be asked about all the others.
        let may_have_been_its_own = P::NEED.reach().opened.within(self.held()) != Caps::NONE;
        if target.is_none() && may_have_been_its_own && matches!(found, Ok(_) | Err(NoSuchPane)) {
            return Err(NoSuchPane.into());
        }
        let proof = self.prove(target)?;
        found?;
        Ok(PaneFor { id: target.ok_or(NoSuchPane)?.place.pane, proof })
    }

    /// The tab that holds that pane.
    pub(crate) fn tab<P: Purpose>(&mut self, named: Option<PaneRef>) -> Result<TabFor<'turn, P>, Stop> {
        let pane = self.pane::<P>(named)?;
        let tab = self.host.mux().tab_of(pane.id)?;
        let (id, focus) = (tab.id(), tab.focus());
        for pane in tab.panes() {
            self.found_pane::<P>(Ok(pane))?;
        }
        Ok(TabFor { id, focus: self.found_pane(Ok(focus))? })
    }

    pub(crate) fn pane_named(&self, named: Option<PaneRef>) -> postern_mux::Result<PaneId> {
        let call = self.call();
        match named {
            Some(PaneRef::Id(id)) => Some(id),
            Some(PaneRef::Active(_)) => call.active_pane,
            None => call.principal.own_pane().or(call.active_pane),
        }
        .ok_or(NoSuchPane)
    }

    /// If the user has to be asked about this call, they are asked for this as well.
    pub(crate) fn will_also_want(&mut self, capability: Capability) {
        self.also_wanted = self.also_wanted.with(capability.into());
    }

    fn prove<P: Purpose>(&mut self, target: Option<Target>) -> Result<Proof<'turn, P>, Stop> {
        let proved = self.host.consent.broker().prove::<P>(self.turn, self.principal(), target);
        let call = self.call_mut();
        call.pane = target.map(|target| target.place.pane).or(call.pane);
        let proof = proved.map_err(|refusal| self.refused(refusal, P::NEED, target))?;
        let call = self.call_mut();
        call.used = call.used.with(proof.used().into_iter().collect());
        self.check_link_guard()?;
        Ok(proof)
    }

    fn check_link_guard(&self) -> Result<(), Stop> {
        if self.row.is_link_guarded() && self.is_link_guarded() {
            return Err(Error::forbidden("refused for a minute after a link reached this plugin").into());
        }
        Ok(())
    }

    /// The row's need, for the pane that the parameters seem to name.
    pub(super) fn check_usual_need(&mut self) -> Result<(), Stop> {
        let need = self.row.need();
        if need == Need::Ownership && self.is_on_socket() {
            return Ok(());
        }
        let named = serde_json::from_value(self.params["paneId"].clone()).unwrap_or_default();
        let target = self.pane_named(named).ok().and_then(|id| self.host.desk.target(id, self.principal()));
        let checked = self.host.consent.broker().check(self.principal(), need, target);
        checked.map_err(|refusal| self.refused(refusal, need, target))?;
        self.check_link_guard()
    }

    /// A command or an MCP server gets a popup for what it lacks, once. Any other caller gets an error.
    fn refused(&mut self, refusal: Refusal, need: Need, target: Option<Target>) -> Stop {
        let missing = match refusal {
            Refusal::Missing(capability) => Some(capability),
            Refusal::NoGrant => None,
            Refusal::NotInstalled => return Error::forbidden("only an installed plugin has storage").into(),
            Refusal::NotTheOwner => return Error::forbidden("only the user can do that").into(),
        };
        let asks_as_needed = self.way() == Some(Way::Socket);
        let saved = self.host.consent.broker().saved_for(self.principal(), need, target);
        let wanted: Caps = saved.or(missing).into_iter().collect();
        let call = self.call();
        if let Some(asker) = call.principal.asker()
            && asks_as_needed
            && call.asked_for.is_none_or(|asked| !asked.covers(wanted))
        {
            let offered = wanted.iter().fold(Caps::NONE, |all, capability| all.with(capability.related()));
            let caps = if saved.is_some() { wanted } else { wanted.with(self.also_wanted) };
            let wish = Wish { asker: asker.clone(), caps: caps.into(), wants_power: true, kind: None, offered };
            self.call_mut().asked_for = Some(call.asked_for.unwrap_or_default().with(caps));
            return match self.host.consent.request(wish, Stake::Permission(self.id), &mut self.host.agenda) {
                Ok(()) => self.pause(Pause::Dialog),
                Err(_) => Error::unavailable("four requests are already waiting for the user").into(),
            };
        }
        self.lacking = missing;
        let cause = if asks_as_needed { "the user did not allow" } else { "this call needs the permission" };
        match missing {
            Some(capability) => Error::forbidden(format!("{cause} {}", capability.name())).into(),
            None => Error::forbidden("the user has granted nothing to this caller").into(),
        }
    }

    /// Goes on at once for the user, and for anyone else once the user has confirmed it. A call may ask this once.
    pub(crate) fn confirm(&mut self, wanted: Wanted) -> Result<(), Stop> {
        let Wanted(wants, detail) = wanted;
        if detail.len() > DETAIL_LIMIT && !self.principal().is_owner() {
            return Err(Error::invalid("the request is too long to show to the user").into());
        }
        let mut asker = self.host.plugins.label(self.principal());
        if let Some(program) = self.principal().asker().and_then(|asker| asker.program.as_ref()) {
            asker = format!("{asker}, run by {program},");
        }
        if self.principal().confined().is_some() {
            asker = format!("From a CONFINED pane, {asker}");
        }
        // Anything may change while the dialog is open, and the answer is only for what it said.
        let asked = format!("{wants}: {detail}");
        if *self.call_mut().question.get_or_insert(asked.clone()) != asked && !self.principal().is_owner() {
            return Err(
                Error::unavailable("the panes changed while the user was being asked, so nothing was done").into()
            );
        }
        self.ask(wants, Question::Confirm { asker, wants: wants.into(), detail, button: "Confirm" }).map(drop)
    }

    pub(super) fn ask(&mut self, words: &'static str, question: Question) -> Result<Verdict, Stop> {
        let principal = self.principal().clone();
        if let Some(verdict) = self.call().verdict.or(principal.is_owner().then_some(Verdict::Confirm)) {
            return Ok(verdict);
        }
        let stake = Stake::Confirmation(self.id, words);
        self.host.consent.ask((&principal).into(), principal, question, stake, &mut self.host.agenda)?;
        Err(self.pause(Pause::Dialog))
    }

    /// For what is the user's alone. A command in a pane may ask them to do it, and no plugin may.
    pub(crate) fn administer(&mut self, wanted: Wanted) -> Result<Proof<'turn, to::Administer>, Stop> {
        self.check_not_confined()?;
        if self.is_on_socket() {
            self.confirm(wanted)?;
        }
        self.as_owner_on_socket()
    }

    /// The same, for what a program in a pane could as well do without Postern, such as reading its files.
    pub(crate) fn administer_or_be_in_pane(&mut self, wanted: Wanted) -> Result<Proof<'turn, to::Administer>, Stop> {
        if self.principal().own_pane().is_some() { self.as_owner_on_socket() } else { self.administer(wanted) }
    }

    /// Postern's own state is never a confined pane's to see or change, so it cannot even ask.
    pub(super) fn check_not_confined(&self) -> Result<(), Error> {
        match self.principal().confined() {
            Some(_) => Err(Error::forbidden("that cannot be done from a confined pane")),
            None => Ok(()),
        }
    }

    pub(super) fn as_owner_on_socket(&mut self) -> Result<Proof<'turn, to::Administer>, Stop> {
        self.check_not_confined()?;
        let principal = if self.is_on_socket() { &Principal::Owner } else { self.principal() };
        let proved = self.host.consent.broker().prove(self.turn, principal, None);
        proved.map_err(|refusal| self.refused(refusal, Need::Ownership, None))
    }
}
