//! Questions that wait for the user. Only the user's input, through [`Host::answer`], can settle one.

use crate::caller::{CallId, Responder};
use crate::{Agent, CallerId, Effect, Host, Prompt, WorkspaceId};
use postern_plugin::manifest::Manifest;
use postern_plugin::rpc::Error;
use postern_trust::{Answer, Asker, Caps, Decision, PaneId, Request, RequestId, TabId, Time};
use std::collections::HashMap;

/// How many questions one pane or plugin may have waiting.
const WAITING_LIMIT: usize = 16;
/// After this many refusals running, a source's next questions wait until the user goes to them.
const PATIENCE: u8 = 3;
const REFUSALS_REMEMBERED: Time = Time::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialogId(u64);

/// All text in a question may come from the asker.
#[derive(Clone, Debug)]
pub enum Question {
    /// `kind` is the hello's, or `None` on the socket.
    Approval {
        request: Request,
        kind: Option<&'static str>,
    },
    Install {
        manifest: Box<Manifest>,
        asker: Option<Asker>,
        update: bool,
    },
    SendTo {
        sender: String,
        prompt: Prompt,
    },
    Confirm {
        asker: String,
        wants: String,
        detail: String,
        button: &'static str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    NewWorkspace,
    NewTab,
    Workspace(WorkspaceId),
    Pane(PaneId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Esc, Cancel, or the question was withdrawn.
    Refuse,
    Answer(Answer),
    Install {
        full_access: bool,
    },
    /// No `agent` means a shell.
    Send {
        agent: Option<Agent>,
        destination: Destination,
        submit: bool,
    },
    Confirm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Pane(PaneId),
    Plugin(String),
    Outside,
    User,
}

type OnVerdict = Box<dyn FnOnce(&mut Host, Verdict)>;

pub struct Dialog {
    pub id: DialogId,
    pub question: Question,
    /// It shows only while this tab does.
    pub tab: Option<TabId>,
    /// It shows only once the user asks for it.
    pub held: bool,
    seen: bool,
    source: Source,
    /// The call that waits for the answer. The question goes when that call or its caller does.
    call: Option<(CallerId, CallId)>,
    then: OnVerdict,
}

#[derive(Default)]
pub(crate) struct Dialogs {
    pub waiting: Vec<Dialog>,
    refusals: HashMap<Source, (u8, Time)>,
}

impl Dialog {
    fn request(&self) -> Option<RequestId> {
        if let Question::Approval { request, .. } = &self.question { Some(request.id) } else { None }
    }

    pub(crate) fn waiting_caller(&self) -> Option<CallerId> {
        self.call.map(|(caller, _)| caller)
    }

    pub(crate) fn waiting_call(&self) -> Option<CallId> {
        self.call.map(|(_, call)| call)
    }

    pub fn pane(&self) -> Option<PaneId> {
        if let Source::Pane(pane) = self.source { Some(pane) } else { None }
    }
}

impl Host {
    /// Oldest first.
    pub fn dialogs(&self) -> &[Dialog] {
        &self.dialogs.waiting
    }

    /// The question to put to someone who is looking at this workspace.
    pub fn dialog_in(&self, workspace: WorkspaceId) -> Option<&Dialog> {
        let shown = self.workspace(workspace).map(|workspace| workspace.tab().id);
        self.dialogs().iter().find(|dialog| !dialog.held && (dialog.tab.is_none() || dialog.tab == shown))
    }

    pub fn dialog_seen(&mut self, id: DialogId) {
        self.dialogs.waiting.iter_mut().filter(|dialog| dialog.id == id).for_each(|dialog| dialog.seen = true);
    }

    pub(crate) fn ask(
        &mut self,
        source: Source,
        call: Option<&Responder>,
        question: Question,
        then: impl FnOnce(&mut Host, Verdict) + 'static,
    ) -> Result<DialogId, Error> {
        if self.dialogs().iter().filter(|dialog| dialog.source == source).count() >= WAITING_LIMIT {
            return Err(Error::unavailable("too many questions are already waiting for the user"));
        }
        self.dialogs.refusals.retain(|_, (_, last)| self.now < *last + REFUSALS_REMEMBERED);
        let held =
            source != Source::User && self.dialogs.refusals.get(&source).is_some_and(|(count, _)| *count >= PATIENCE);
        let id = DialogId(self.next_id());
        let call = call.map(|to| (to.caller, to.call));
        let mut dialog = Dialog { id, question, tab: None, held, seen: false, source, call, then: Box::new(then) };
        dialog.tab = dialog.pane().and_then(|pane| Some(self.pane(pane)?.place.tab));
        if !held && dialog.source != Source::User && self.admits("dialogs".into()) {
            self.effects.push(Effect::Alert { pane: dialog.pane(), text: "a request is waiting for you".into() });
        }
        self.dialogs.waiting.push(dialog);
        self.changed();
        Ok(id)
    }

    /// Puts a request to the broker, and to the user if need be. `then` learns whether it is granted, at once or
    /// later; it is never called if the request is withdrawn. `Err` means that too many requests are waiting.
    pub(crate) fn request_grant(
        &mut self,
        (asker, caps, wants_power): (&Asker, Caps, bool),
        kind: Option<&'static str>,
        call: Option<&Responder>,
        then: impl FnOnce(&mut Host, bool) + 'static,
    ) -> Result<Option<DialogId>, ()> {
        let pane = asker.place.map(|place| place.pane);
        let who = (asker.name.clone(), asker.origin.to_string());
        let id = match self.broker.request(asker, caps, wants_power) {
            Decision::Ask(id) => id,
            Decision::TooManyWaiting => return Err(()),
            decision => {
                let granted = decision == Decision::Granted;
                self.audit(
                    who,
                    if granted { "request: already granted" } else { "request: blocked" },
                    caps,
                    pane,
                    granted,
                );
                then(self, granted);
                return Ok(None);
            }
        };
        let request = Request { id, asker: asker.clone(), caps, wants_power };
        let decided = move |host: &mut Host, verdict| {
            let (granted, action) = match verdict {
                Verdict::Answer(answer) => {
                    let (granted, change) = host.broker.answer(id, answer);
                    if let Some(change) = change {
                        host.save_grant_change(change, |_, _| {});
                    }
                    (granted, format!("request: {answer:?}").to_lowercase())
                }
                // An answer to another request settled this one.
                Verdict::Confirm => (host.broker.withdraw(id).is_none(), "request: already granted".into()),
                _ => (host.broker.answer(id, Answer::Deny).0, "request: deny".into()),
            };
            host.audit(who, &action, caps, pane, granted);
            then(host, granted);
            host.grants_changed();
        };
        let asked =
            self.ask(pane.map_or(Source::Outside, Source::Pane), call, Question::Approval { request, kind }, decided);
        asked.map(Some).map_err(|_| drop(self.broker.withdraw(id)))
    }

    /// The user's answer.
    pub fn answer(&mut self, id: DialogId, verdict: Verdict) {
        if let Some(pane) = self.dialogs().iter().find(|dialog| dialog.id == id).and_then(Dialog::pane) {
            // The asker may have gone, or given way to another, since the dialog was drawn.
            self.look_at_processes(pane);
        }
        let Some(dialog) = self.take_dialog(id) else { return };
        if matches!(verdict, Verdict::Refuse | Verdict::Answer(Answer::Deny | Answer::Never)) {
            self.count_refusal(dialog.source);
        } else {
            self.dialogs.refusals.remove(&dialog.source);
        }
        (dialog.then)(self, verdict);
    }

    fn count_refusal(&mut self, source: Source) {
        let (count, last) = self.dialogs.refusals.entry(source.clone()).or_default();
        (*count, *last) = (count.saturating_add(1), self.now);
        // Requests for grants are at most four to a tab, so those that are already waiting may still show.
        let queued =
            self.dialogs.waiting.iter_mut().filter(|dialog| dialog.source == source && dialog.request().is_none());
        queued.for_each(|dialog| dialog.held |= *count >= PATIENCE && source != Source::User);
    }

    fn take_dialog(&mut self, id: DialogId) -> Option<Dialog> {
        let index = self.dialogs().iter().position(|dialog| dialog.id == id)?;
        let dialog = self.dialogs.waiting.remove(index);
        dialog.pane().into_iter().for_each(|pane| self.forget_dialog(pane, id));
        self.changed();
        Some(dialog)
    }

    /// Closes questions without a reply. One that the user had seen counts as refused, or asking and leaving
    /// over and over would hold the keyboard.
    pub(crate) fn withdraw(&mut self, gone: impl Fn(&Dialog) -> bool) {
        let ids: Vec<DialogId> = self.dialogs().iter().filter(|dialog| gone(dialog)).map(|dialog| dialog.id).collect();
        for id in ids {
            let Some(dialog) = self.take_dialog(id) else { continue };
            dialog.request().map(|request| self.broker.withdraw(request));
            if dialog.seen {
                self.count_refusal(dialog.source);
            }
        }
    }

    pub(crate) fn close_settled_requests(&mut self) {
        let settled = self.broker.take_settled().into_iter().filter_map(|(request, granted)| {
            let id = self.dialogs().iter().find(|dialog| dialog.request() == Some(request))?.id;
            Some((self.take_dialog(id)?, granted))
        });
        for (dialog, granted) in settled.collect::<Vec<_>>() {
            (dialog.then)(self, if granted { Verdict::Confirm } else { Verdict::Refuse });
        }
    }
}
