//! Typing into a pane for someone other than the user: a paste, and perhaps keys and Enter a moment later.
//!
//! Each pane takes one text at a time, so two prompts never merge, and every step checks again that it is allowed
//! and that the same program is still there.

use crate::agents::PromptBox;
use crate::caller::{Holder, Responder};
use crate::{Effect, Host, Pane, Writer};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Need, PaneId, Process, Relay, Time};
use postern_vt::input::{Key, encode_key};
use serde_json::Value;

const ENTER_DELAY: Time = Time::from_millis(200);
const RETRY: Time = Time::from_millis(50);
/// How long a step waits for the program to read, or for a new agent to be ready for a prompt.
const PATIENCE: Time = Time::from_secs(60);
/// How long the prompt before may take to leave an agent's box.
const CLEARING: Time = Time::from_secs(1);
const QUEUE_LIMIT: usize = 64;
const QUEUE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Enter {
    Never,
    InAgentsOnly,
    Anywhere,
}

pub(crate) struct Delivery {
    pub text: String,
    /// Pressed after the text, and before Enter.
    pub keys: Vec<Key>,
    pub enter: Enter,
    pub holder: Holder,
    pub need: Need,
    /// How long a program that has just started is given before the paste.
    pub start_up: Time,
    /// A call to answer once all has been typed, and its result.
    pub waiting: Option<(Responder, Value)>,
}

struct Reader {
    group: i32,
    relay: Relay,
    is_agent: bool,
}

pub(crate) struct Queued {
    delivery: Delivery,
    /// What the text is for; `None` until its turn, if that decides it.
    reader: Option<Reader>,
    pasted: bool,
    complete: bool,
    gives_up: Time,
    /// When a draft was first seen in the agent's box.
    draft_since: Option<Time>,
}

/// Line ends become LF, and control characters other than LF and tab go.
pub(crate) fn clean(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace(|ch: char| ch.is_control() && ch != '\n' && ch != '\t', "")
}

fn reader(pane: &Pane) -> Reader {
    Reader { group: pane.foreground.group, relay: pane.foreground.relay.clone(), is_agent: pane.agent().is_some() }
}

impl Host {
    pub(crate) fn deliver(&mut self, id: PaneId, mut delivery: Delivery) -> Result<(), Error> {
        self.look_at_processes(id);
        let line_mode = self.probe.tty_state(id).line_mode;
        let pane = self.panes.get_mut(&id).ok_or(Error::invalid("no such pane"))?;
        delivery.text = clean(&delivery.text);
        if pane.exit_code().is_some() {
            return Err(Error::unavailable("the pane's program has ended"));
        }
        if pane.is_blocked() {
            return Err(Error::unavailable("the pane is waiting for the user to answer a permission or a question"));
        }
        if delivery.enter == Enter::InAgentsOnly && pane.deliveries.is_empty() && pane.shows_menu() {
            return Err(Error::unavailable("the agent is showing a menu; close it, and send the prompt again"));
        }
        if !delivery.holder.is_local() {
            if !delivery.keys.is_empty() {
                return Err(Error::forbidden("from another host, only text and Enter can be typed"));
            }
            let escape = pane.inband.remote.as_ref().and_then(|remote| Some(remote.1.as_ref()?.escape)).unwrap_or('~');
            if delivery.text.lines().any(|line| line.starts_with(['~', escape])) {
                return Err(Error::forbidden("from another host, a line may not start with ssh's escape character"));
            }
            // A relay that is not interactive may never read, and in a pipeline a pager may. Either would be local.
            if delivery.holder.own_pane() == Some(id) && (line_mode || !pane.foreground.processes.is_single_chain()) {
                return Err(Error::unavailable(
                    "typing from another host needs an interactive session, as with ssh -t",
                ));
            }
        }
        let queued_bytes: usize = pane.deliveries.iter().map(|queued| queued.delivery.text.len()).sum();
        if pane.deliveries.len() >= QUEUE_LIMIT || queued_bytes > QUEUE_BYTES {
            return Err(Error::unavailable("too much text is already waiting to be typed in this pane"));
        }
        let start_up = delivery.start_up;
        // A command in a queue is for whatever the one before it leaves in the foreground.
        let follows =
            delivery.enter != Enter::InAgentsOnly && delivery.holder.is_local() && !pane.deliveries.is_empty();
        let reader = (start_up.is_zero() && !follows).then(|| reader(pane));
        pane.deliveries.push_back(Queued {
            delivery,
            reader,
            pasted: false,
            complete: false,
            gives_up: self.now + PATIENCE,
            draft_since: None,
        });
        match pane.deliveries.len() {
            1 if start_up.is_zero() => self.type_next(id),
            1 => drop(self.after(start_up, move |host| host.type_next(id))),
            _ => {}
        }
        Ok(())
    }

    fn type_next(&mut self, id: PaneId) {
        self.look_at_processes(id);
        let Some(mut queued) = self.panes.get_mut(&id).and_then(|pane| pane.deliveries.pop_front()) else { return };
        let again = self.typing_step(id, &mut queued);
        match (again, self.panes.get_mut(&id)) {
            (Some(_), Some(pane)) => pane.deliveries.push_front(queued),
            _ => self.end_delivery(id, queued),
        }
        let Some(pane) = self.pane(id) else { return };
        if pane.deliveries.is_empty() {
            self.answer_waiters();
        } else {
            self.after(again.unwrap_or(RETRY), move |host| host.type_next(id));
        }
    }

    /// Whoever waits for it hears how it ended. If nobody does, the user hears of a failure.
    pub(crate) fn end_delivery(&mut self, id: PaneId, queued: Queued) {
        let lost = match (queued.pasted, queued.delivery.keys.is_empty()) {
            (false, _) => "nothing was typed",
            (true, true) => "Enter was not pressed",
            (true, false) => "the keys were not pressed",
        };
        let problem =
            format!("{lost} in pane {}: what runs there is not ready or has changed, or the permission has", id.0);
        match (queued.delivery.waiting, queued.complete) {
            (Some((to, result)), true) => self.respond(&to, Ok(result)),
            (Some((to, _)), false) => self.respond(&to, Err(Error::unavailable(problem))),
            (None, true) => {}
            (None, false) => self.notify(&self.label(&queued.delivery.holder), &problem, Tone::Warning),
        }
    }

    /// Whether a prompt must wait for an agent's menu to close. Added to a draft, it loses its Enter.
    fn waits_for_prompt_box(&mut self, id: PaneId, queued: &mut Queued) -> bool {
        let is_prompt = queued.delivery.enter == Enter::InAgentsOnly && !queued.pasted;
        let Some(pane) = self.pane(id).filter(|pane| is_prompt && !pane.is_blocked()) else { return false };
        if pane.prompt_box() != Some(PromptBox::Draft) {
            return pane.shows_menu();
        } else if self.now < *queued.draft_since.get_or_insert(self.now) + CLEARING {
            return true;
        }
        queued.delivery.enter = Enter::Never;
        let news = format!("the prompt for pane {} was added to your draft, and not submitted", id.0);
        self.notify(&self.label(&queued.delivery.holder), &news, Tone::Warning);
        false
    }

    /// Takes the next step, and says how long until the one after it.
    fn typing_step(&mut self, id: PaneId, queued: &mut Queued) -> Option<Time> {
        let retry = (self.now < queued.gives_up).then_some(RETRY);
        let held_back = self.waits_for_prompt_box(id, queued);
        let (delivery, tty) = (&queued.delivery, self.probe.tty_state(id));
        let allowed = self.still_allowed(&delivery.holder, delivery.need, Some(id));
        let pane = self.panes.get_mut(&id).filter(|_| allowed)?;
        if pane.is_blocked() {
            return retry.filter(|_| queued.reader.is_none() && !delivery.start_up.is_zero());
        }
        let reader = queued.reader.get_or_insert_with(|| reader(pane));
        // In a shell, commands come and go around what is typed ahead, as they do for the user.
        let has_keys = delivery.enter == Enter::Anywhere || !delivery.keys.is_empty();
        let typed_ahead = has_keys && !reader.is_agent && pane.agent().is_none();
        if reader.group != pane.foreground.group && !typed_ahead || reader.relay != pane.foreground.relay {
            return None;
        }
        if held_back {
            return retry;
        }
        let in_own_pane = delivery.holder.own_pane() == Some(id);
        let through_own_relay = in_own_pane && !delivery.holder.is_local();
        if !queued.pasted && !delivery.text.is_empty() {
            // Output can turn bracketed paste on, but cannot make the kernel's line editor or the local shell
            // after a relay honour it. There a line end would be Enter.
            let bracketed = pane.terminal.modes().bracketed_paste && !tty.line_mode && !through_own_relay;
            if reader.is_agent && delivery.enter != Enter::Anywhere && !(bracketed && pane.tracker.has_spoken()) {
                return retry;
            }
            let text = if bracketed {
                format!("\x1b[200~{}\x1b[201~", delivery.text)
            } else if through_own_relay {
                // A tab would have the local shell complete the word, which can run a program.
                delivery.text.replace(['\n', '\t'], " ")
            } else {
                delivery.text.replace('\n', " ")
            };
            let writer = if through_own_relay { Writer::ReplyTo(reader.group) } else { Writer::User };
            pane.typed_from_afar |= through_own_relay;
            self.effects.push(Effect::Write { pane: id, bytes: text.into_bytes(), writer });
            queued.pasted = true;
            let submits =
                delivery.enter == Enter::Anywhere || delivery.enter == Enter::InAgentsOnly && pane.agent().is_some();
            queued.complete = !submits && delivery.keys.is_empty();
            // Agents take an Enter that comes with a paste for part of it. A shell does not, so a script need not wait.
            let at_shell = reader.relay == Relay::None && pane.foreground.processes.foreground().all(Process::is_shell);
            if queued.complete || !(at_shell && delivery.waiting.is_some()) {
                return (!queued.complete).then_some(ENTER_DELAY);
            }
        }
        if delivery.enter == Enter::InAgentsOnly && pane.agent().is_none() || through_own_relay && tty.line_mode {
            return None;
        }
        // Text that a relay or an agent has not read would go, with the Enter, to whatever comes after it.
        if tty.unread_input && (through_own_relay || delivery.enter == Enter::InAgentsOnly) {
            return retry;
        }
        (queued.complete, pane.typed_from_afar) = (true, pane.typed_from_afar && tty.unread_input);
        let mut bytes: Vec<u8> = delivery.keys.iter().flat_map(|key| encode_key(key, pane.terminal.modes())).collect();
        if delivery.enter != Enter::Never {
            bytes.push(b'\r');
            pane.tracker.prompt_submitted();
        }
        self.type_as_user(id, bytes);
        self.changed();
        None
    }
}
