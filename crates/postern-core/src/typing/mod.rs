//! Typing into a pane for a caller: a paste, and perhaps keys and Enter a moment later.
//!
//! Each pane takes one text at a time, so two prompts never merge. The `delivery` module decides each step, and this
//! one carries it out.

mod delivery;
mod outcome;
mod record;
mod user;

pub(crate) use delivery::{Purpose, Typing};
pub(crate) use outcome::{Hindrance, Outcome, Progress};
pub(crate) use record::{Author, InputRecord, LastInput, Stroke};

use crate::agents::PromptBox;
use crate::caller::{CallId, Holder};
use crate::timers::TimerId;
use crate::{Host, Pane, Writer};
use delivery::{AgentBox, Delivery, RETRY, Reader, Scene, Step};
use postern_plugin::rpc::Error;
use postern_trust::{Need, PaneId, Process, Relay, Time};
use std::collections::VecDeque;

const QUEUE_LIMIT: usize = 64;
const QUEUE_BYTES: usize = 32 << 20;

/// Who types, and by what right.
pub(crate) struct Typist {
    pub holder: Holder,
    pub need: Need,
    /// The typing stops if this call is cancelled.
    pub call: Option<CallId>,
}

struct Queued {
    delivery: Delivery,
    typist: Typist,
    done: Done,
}

type Done = Box<dyn FnOnce(&mut Host, Outcome)>;

/// The texts that are on their way into one pane, oldest first.
#[derive(Default)]
pub(crate) struct Deliveries {
    queue: VecDeque<Queued>,
    next_step: Option<TimerId>,
}

impl Deliveries {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn cancel(&mut self, call: CallId) {
        self.queue.retain(|queued| queued.typist.call != Some(call));
    }
}

/// Line ends become LF, and control characters other than LF and tab go.
pub(crate) fn clean(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace(|ch: char| ch.is_control() && ch != '\n' && ch != '\t', "")
}

fn reader(pane: &Pane) -> Reader {
    Reader { group: pane.foreground.group, relay: pane.foreground.relay.clone(), is_agent: pane.agent().is_some() }
}

fn agent_box(pane: &Pane) -> Option<AgentBox> {
    pane.agent()?;
    Some(match pane.prompt_box() {
        _ if !pane.tracker.has_spoken() => AgentBox::Starting,
        Some(PromptBox::Empty) => AgentBox::Empty,
        Some(PromptBox::Draft) => AgentBox::Draft,
        None if pane.tracker.box_is_known => AgentBox::Menu,
        None if pane.input.may_hold_draft() => AgentBox::Draft,
        None => AgentBox::Empty,
    })
}

/// Any program can print that it is blocked, and must not be able to make itself uninterruptible that way.
fn is_blocked_against(pane: &Pane, typing: &Typing) -> bool {
    pane.is_blocked() && !(typing.only_interrupts() && pane.agent().is_none())
}

impl Host {
    /// Why this cannot even be queued, if it cannot.
    pub(crate) fn check_typing(&mut self, id: PaneId, typing: &Typing, holder: &Holder) -> Result<(), Error> {
        self.look_at_processes(id);
        let pane = self.panes.get(&id).ok_or(Error::invalid("no such pane"))?;
        let queue = &pane.deliveries.queue;
        let refusal = |hindrance: Hindrance| Err(Error::unavailable(hindrance.to_string()));
        if pane.exit_code().is_some() {
            return refusal(Hindrance::ProgramEnded);
        }
        if is_blocked_against(pane, typing) {
            return refusal(Hindrance::Blocked);
        }
        let is_prompt = matches!(typing.purpose, Purpose::Prompt | Purpose::Draft);
        if is_prompt && queue.is_empty() && agent_box(pane) == Some(AgentBox::Menu) {
            return refusal(Hindrance::Menu);
        }
        let queued_bytes: usize = queue.iter().map(|queued| queued.delivery.typing().text.len()).sum();
        if queue.len() >= QUEUE_LIMIT || queued_bytes > QUEUE_BYTES {
            return Err(Error::unavailable("too much text is already waiting to be typed in this pane"));
        }
        if holder.is_local() {
            return Ok(());
        }
        if !typing.keys.is_empty() {
            return Err(Error::forbidden("from another host, only text and Enter can be typed"));
        }
        if typing.text.lines().any(|line| line.starts_with(['~', pane.inband.ssh_escape()])) {
            return Err(Error::forbidden("from another host, a line may not start with ssh's escape character"));
        }
        // A relay that is not interactive may never read, and in a pipeline a pager may. Either would be local.
        let is_interactive = pane.foreground.processes.is_single_chain() && !self.probe.tty_state(id).line_mode;
        if holder.own_pane() == Some(id) && !is_interactive {
            return Err(Error::unavailable("typing from another host needs an interactive session, as with ssh -t"));
        }
        Ok(())
    }

    /// Queues what [`Self::check_typing`] has passed. A program that has just started is given `start_up` first.
    /// `done` is called unless the typist's call is cancelled.
    pub(crate) fn deliver(
        &mut self,
        id: PaneId,
        typing: Typing,
        typist: Typist,
        start_up: Time,
        done: impl FnOnce(&mut Host, Outcome) + 'static,
    ) {
        let Some(pane) = self.panes.get_mut(&id) else {
            return done(self, Outcome::Stopped(Progress::Nothing, Hindrance::ProgramEnded));
        };
        let is_first = pane.deliveries.is_empty();
        // A command in a queue is for whatever the one before it leaves in the foreground.
        let follows =
            !is_first && matches!(typing.purpose, Purpose::Text | Purpose::Command) && typist.holder.is_local();
        let reader = (start_up.is_zero() && !follows).then(|| reader(pane));
        let delivery = Delivery::new(typing, reader, self.now, start_up);
        pane.deliveries.queue.push_back(Queued { delivery, typist, done: Box::new(done) });
        if is_first {
            self.type_next(id);
        }
    }

    /// Takes the oldest delivery as far as it can go now.
    fn type_next(&mut self, id: PaneId) {
        self.look_at_processes(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        self.timers.cancel(pane.deliveries.next_step.take());
        let Some(mut queued) = pane.deliveries.queue.pop_front() else { return self.answer_waiters() };
        let mut has_written = false;
        let pause = loop {
            match self.step(id, &mut queued, has_written) {
                Step::Text(piece) => self.type_piece(id, &queued.typist, piece),
                Step::Keys(bytes) => self.press_keys(id, &queued, bytes),
                Step::Wait(pause) => {
                    if let Some(pane) = self.panes.get_mut(&id) {
                        pane.deliveries.queue.push_front(queued);
                    }
                    break pause;
                }
                Step::Done(outcome) => {
                    (queued.done)(self, outcome);
                    break RETRY;
                }
            }
            has_written = true;
        };
        if self.pane(id).is_none_or(|pane| pane.deliveries.is_empty()) {
            return self.answer_waiters();
        }
        let timer = self.after(pause, move |host| host.type_next(id));
        if let Some(pane) = self.panes.get_mut(&id) {
            self.timers.cancel(pane.deliveries.next_step.replace(timer));
        }
    }

    /// What was written in this turn has not reached the terminal yet, and so has not been read.
    fn step(&mut self, id: PaneId, queued: &mut Queued, has_written: bool) -> Step {
        let tty = self.probe.tty_state(id);
        let holder = &queued.typist.holder;
        let Some(pane) = self.pane(id) else { return Step::Done(queued.delivery.stopped_by(Hindrance::ProgramEnded)) };
        let foreground = &pane.foreground;
        let scene = Scene {
            now: self.now,
            allowed: self.still_allowed(holder, queued.typist.need, Some(id)),
            blocked: is_blocked_against(pane, queued.delivery.typing()),
            reader: reader(pane),
            agent_box: agent_box(pane),
            only_shells: foreground.relay == Relay::None
                && foreground.tool.is_none()
                && foreground.processes.foreground().all(Process::is_shell),
            through_own_relay: holder.types_through_relay_of(id),
            modes: pane.terminal.modes(),
            line_mode: tty.line_mode,
            unread_input: tty.unread_input || has_written,
            line_bytes: pane.input.line_bytes(),
            last_user_key: pane.input.last_user_key(),
        };
        queued.delivery.step(&scene)
    }

    fn note_typist(&mut self, id: PaneId, typist: &Typist, stroke: &Stroke) {
        let name = match &typist.holder {
            Holder::Owner => "a script outside Postern".into(),
            holder => self.label(holder),
        };
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.input.note_caller(&name, stroke, &pane.foreground.processes, self.now);
        }
    }

    fn type_piece(&mut self, id: PaneId, typist: &Typist, piece: String) {
        let text = piece.trim_start_matches("\x1b[200~").trim_end_matches("\x1b[201~");
        self.note_typist(id, typist, &Stroke::Text(text.into()));
        self.note_activity(id, piece.contains('\r'));
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let mut writer = Writer::User;
        if typist.holder.types_through_relay_of(id) {
            pane.typed_from_afar = true;
            writer = Writer::ReplyTo(pane.foreground.group);
        }
        self.write(id, piece.into_bytes(), writer);
    }

    fn press_keys(&mut self, id: PaneId, queued: &Queued, bytes: Vec<u8>) {
        let typing = queued.delivery.typing();
        let mut strokes: Vec<Stroke> = typing.keys.iter().map(Stroke::from).collect();
        if matches!(typing.purpose, Purpose::Command | Purpose::Prompt) {
            strokes.push(Stroke::Enter);
        }
        for stroke in &strokes {
            self.note_typist(id, &queued.typist, stroke);
        }
        if let Some(pane) = self.panes.get_mut(&id) {
            if queued.typist.holder.types_through_relay_of(id) {
                pane.typed_from_afar = false;
            }
            if strokes.contains(&Stroke::Enter) {
                pane.tracker.prompt_submitted();
            }
        }
        self.user_bytes(id, bytes);
        self.changed();
    }

    /// The pane's program has ended, so nothing more can be typed.
    pub(crate) fn end_deliveries(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let Deliveries { queue, next_step } = std::mem::take(&mut pane.deliveries);
        self.timers.cancel(next_step);
        for queued in queue {
            (queued.done)(self, queued.delivery.stopped_by(Hindrance::ProgramEnded));
        }
    }
}
