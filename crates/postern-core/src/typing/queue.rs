//! Typing for a caller: a paste, and perhaps keys and Enter a moment later. Each pane takes one text at a time.

use super::delivery::{AgentBox, Delivery, RETRY, Reader, Scene, Step};
use super::record::Stroke;
use super::{Hindrance, Keying, PaneInput, Purpose, Typing};
use crate::agenda::{Agenda, News, Timer};
use crate::agents::PromptBox;
use crate::callers::CallId;
use crate::prompts::Sending;
use crate::{Consent, Desk, PaneInfo, Writer};
use postern_plugin::rpc::Error;
use postern_trust::{Need, PaneId, Principal, Process, Relay, Time};

const QUEUE_LIMIT: usize = 64;
const QUEUE_BYTES: usize = 32 << 20;

/// Who types, by what right, and who is to hear how it went.
pub(crate) struct Order {
    pub principal: Principal,
    /// The name that the user knows it by.
    pub label: String,
    pub need: Need,
    /// How long a program that has just started is given first.
    pub start_up: Time,
    pub then: AfterTyping,
}

pub(crate) enum AfterTyping {
    /// With the result that it has if all goes well.
    Reply(CallId, serde_json::Value),
    Prompt(Box<Sending>),
}

pub(super) struct Queued {
    pub delivery: Delivery,
    pub order: Order,
}

impl AfterTyping {
    fn call(&self) -> Option<CallId> {
        match self {
            Self::Reply(call, _) => Some(*call),
            Self::Prompt(sending) => sending.call(),
        }
    }
}

fn reader(pane: PaneInfo<'_>) -> Reader {
    let foreground = pane.foreground();
    Reader { group: foreground.group, relay: foreground.relay.clone(), is_agent: pane.agent().is_some() }
}

/// Any program can print that it is blocked, and must not be able to make itself uninterruptible that way.
fn is_blocked_against(pane: PaneInfo<'_>, keying: &Keying) -> bool {
    pane.is_blocked() && !(keying.only_interrupts() && pane.agent().is_none())
}

/// What another host may not type, since ssh or the local shell would act on it.
fn check_from_afar(
    pane: PaneInfo<'_>,
    keying: &Keying,
    principal: &Principal,
    escape: char,
    desk: &Desk,
) -> Result<(), Error> {
    if !keying.keys.is_empty() {
        return Err(Error::forbidden("from another host, only text and Enter can be typed"));
    }
    if keying.text.lines().any(|line| line.starts_with(['~', escape])) {
        return Err(Error::forbidden("from another host, a line may not start with ssh's escape character"));
    }
    // A relay that is not interactive may never read, and in a pipeline a pager may. Either would be local.
    let is_in_line_mode = desk.programs.probe().tty_state(pane.id()).line_mode;
    let is_interactive = pane.foreground().processes.is_single_chain() && !is_in_line_mode;
    if principal.own_pane() == Some(pane.id()) && !is_interactive {
        return Err(Error::unavailable("typing from another host needs an interactive session, as with ssh -t"));
    }
    Ok(())
}

impl Typing {
    pub fn is_delivering(&self, pane: PaneId) -> bool {
        self.panes.get(&pane).is_some_and(|input| !input.queue.is_empty())
    }

    /// Why this cannot even be queued, if it cannot. `escape` is that of the ssh in the pane.
    pub fn check(
        &mut self,
        id: PaneId,
        keying: &Keying,
        principal: &Principal,
        escape: char,
        desk: &Desk,
    ) -> Result<(), Error> {
        let pane = desk.pane(id).ok_or(Error::invalid("paneId: no such pane"))?;
        let input = self.input(id);
        let refusal = |hindrance: Hindrance| Err(Error::unavailable(hindrance.to_string()));
        if pane.exit_code().is_some() {
            return refusal(Hindrance::ProgramEnded);
        }
        if is_blocked_against(pane, keying) {
            return refusal(Hindrance::Blocked);
        }
        let is_prompt = matches!(keying.purpose, Purpose::Prompt | Purpose::Draft);
        if is_prompt && input.queue.is_empty() && input.agent_box(pane, desk) == Some(AgentBox::Menu) {
            return refusal(Hindrance::Menu);
        }
        let queued_bytes: usize = input.queue.iter().map(|queued| queued.delivery.keying().text.len()).sum();
        if input.queue.len() >= QUEUE_LIMIT || queued_bytes > QUEUE_BYTES {
            return Err(Error::unavailable("too much text is already waiting to be typed in this pane"));
        }
        if principal.is_local() { Ok(()) } else { check_from_afar(pane, keying, principal, escape, desk) }
    }

    /// Queues what [`Self::check`] has passed, and begins if it is the first.
    pub fn deliver(
        &mut self,
        id: PaneId,
        keying: Keying,
        order: Order,
        desk: &Desk,
        consent: &Consent,
        agenda: &mut Agenda,
    ) {
        let is_first = !self.is_delivering(id);
        // A command in a queue is for whatever the one before it leaves in the foreground.
        let follows =
            !is_first && matches!(keying.purpose, Purpose::Text | Purpose::Command) && order.principal.is_local();
        let reader = if order.start_up.is_zero() && !follows { desk.pane(id).map(reader) } else { None };
        let delivery = Delivery::new(keying, reader, agenda.now(), order.start_up);
        self.input(id).queue.push_back(Queued { delivery, order });
        if is_first {
            self.type_next(id, desk, consent, agenda);
        }
    }

    /// Takes the oldest delivery as far as it can go now.
    pub fn type_next(&mut self, id: PaneId, desk: &Desk, consent: &Consent, agenda: &mut Agenda) {
        let (Some(input), Some(pane)) = (self.panes.get_mut(&id), desk.pane(id)) else { return };
        let Some(mut queued) = input.queue.pop_front() else { return };
        let mut has_written = false;
        let pause = loop {
            let mut scene = input.scene(pane, &queued, desk, consent, agenda.now());
            // What was written in this turn has not reached the terminal yet, and so has not been read.
            scene.unread_input |= std::mem::replace(&mut has_written, true);
            match queued.delivery.step(&scene) {
                Step::Text(piece) => input.type_piece(pane, &queued.order, piece, agenda),
                Step::Keys(bytes) => input.press_keys(pane, &queued, bytes, agenda),
                Step::Wait(pause) => {
                    input.queue.push_front(queued);
                    break pause;
                }
                Step::Done(outcome) => {
                    agenda.post(News::TypingEnded(id, queued.order.then, outcome));
                    break RETRY;
                }
            }
        };
        agenda.cancel(input.next_step.take());
        if !input.queue.is_empty() {
            input.next_step = Some(agenda.after(pause, Timer::TypeNext(id)));
        }
    }

    /// What is still to be typed for this call is not.
    pub fn cancel(&mut self, call: CallId, agenda: &mut Agenda) {
        for (pane, input) in &mut self.panes {
            if input.queue.iter().any(|queued| queued.order.then.call() == Some(call)) {
                input.queue.retain(|queued| queued.order.then.call() != Some(call));
                agenda.post(News::PaneChanged(*pane));
            }
        }
    }
}

impl PaneInput {
    fn agent_box(&self, pane: PaneInfo<'_>, desk: &Desk) -> Option<AgentBox> {
        pane.agent()?;
        Some(match pane.prompt_box() {
            _ if !desk.agents.has_spoken(pane.id()) => AgentBox::Starting,
            Some(PromptBox::Empty) => AgentBox::Empty,
            Some(PromptBox::Draft) => AgentBox::Draft,
            None if desk.agents.box_is_known(pane.id()) => AgentBox::Menu,
            None if self.record.may_hold_draft() => AgentBox::Draft,
            None => AgentBox::Empty,
        })
    }

    fn scene(&self, pane: PaneInfo<'_>, queued: &Queued, desk: &Desk, consent: &Consent, now: Time) -> Scene {
        let tty = desk.programs.probe().tty_state(pane.id());
        let principal = &queued.order.principal;
        let foreground = pane.foreground();
        Scene {
            now,
            allowed: consent.allows(principal, queued.order.need, desk.target(pane.id(), principal)),
            blocked: is_blocked_against(pane, queued.delivery.keying()),
            reader: reader(pane),
            agent_box: self.agent_box(pane, desk),
            only_shells: foreground.relay == Relay::None
                && foreground.tool.is_none()
                && foreground.processes.foreground().all(Process::is_shell),
            through_own_relay: principal.types_through_relay_of(pane.id()),
            modes: *pane.terminal().modes(),
            line_mode: tty.line_mode,
            unread_input: tty.unread_input,
            line_bytes: self.record.line_bytes(),
            last_user_key: self.record.last_user_key(),
        }
    }

    fn type_piece(&mut self, pane: PaneInfo<'_>, order: &Order, piece: String, agenda: &mut Agenda) {
        let text = piece.trim_start_matches("\x1b[200~").trim_end_matches("\x1b[201~");
        self.record.note_caller(&order.label, &Stroke::Text(text.into()), &pane.foreground().processes, agenda.now());
        agenda.post(News::Input { pane: pane.id(), may_start_program: piece.contains('\r') });
        let mut writer = Writer::User;
        if order.principal.types_through_relay_of(pane.id()) {
            self.typed_from_afar = true;
            writer = Writer::ReplyTo(pane.foreground().group);
        }
        agenda.write(pane.id(), piece.into_bytes(), writer);
    }

    fn press_keys(&mut self, pane: PaneInfo<'_>, queued: &Queued, bytes: Vec<u8>, agenda: &mut Agenda) {
        let keying = queued.delivery.keying();
        let mut strokes: Vec<Stroke> = keying.keys.iter().map(Stroke::from).collect();
        if matches!(keying.purpose, Purpose::Command | Purpose::Prompt) {
            strokes.push(Stroke::Enter);
        }
        for stroke in &strokes {
            self.record.note_caller(&queued.order.label, stroke, &pane.foreground().processes, agenda.now());
        }
        if queued.order.principal.types_through_relay_of(pane.id()) {
            self.typed_from_afar = false;
        }
        let has_enter = strokes.contains(&Stroke::Enter);
        if has_enter {
            agenda.post(News::Submitted(pane.id()));
        }
        agenda.post(News::Input { pane: pane.id(), may_start_program: has_enter });
        agenda.write(pane.id(), bytes, Writer::User);
    }
}
