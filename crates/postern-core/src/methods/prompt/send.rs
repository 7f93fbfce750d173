//! Getting a prompt to its agent, and saying what became of it.

use super::{NEED, Prompt};
use crate::caller::{Holder, Responder};
use crate::typing::{self, Hindrance, Outcome, Progress, Purpose, Typing, Typist};
use crate::workspace::{Launch, Placement};
use crate::{CallerId, Host, Job, Pane, Then, WorkspaceId};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Capability, PaneId, Time};
use std::path::PathBuf;

/// A longer prompt is saved, and the agent is told where.
const INLINE_LIMIT: usize = 60_000;
const WATCH_LIMIT: usize = 32;
/// How long a new agent, and a new shell, are given before a paste.
const AGENT_START_UP: Time = Time::from_millis(4000);
const SHELL_START_UP: Time = Time::from_millis(1200);

pub(super) enum Route {
    Existing(PaneId),
    New(Placement),
}

/// Who sends a prompt, and so whose pane it opens and who hears of its status.
#[derive(Clone)]
pub(super) struct Sender {
    holder: Holder,
    caller: Option<CallerId>,
    /// The call that waits for the prompt to arrive. With none, the user has seen the text in Send to….
    call: Option<Responder>,
}

/// A prompt whose text has arrived.
pub(super) struct Sent {
    pub pane: PaneId,
    pub submitted: bool,
    /// Why it was not submitted, if it was meant to be.
    pub withheld: Option<Hindrance>,
}

impl Sender {
    pub fn direct(holder: Holder, call: Responder) -> Self {
        Self { holder, caller: Some(call.caller), call: Some(call) }
    }

    pub fn asking(holder: Holder, caller: CallerId) -> Self {
        Self { holder, caller: Some(caller), call: None }
    }

    pub fn link() -> Self {
        Self { holder: Holder::Owner, caller: None, call: None }
    }

    pub fn holder(&self) -> &Holder {
        &self.holder
    }

    /// For the audit log.
    pub fn who(&self) -> (String, String) {
        if self.caller.is_some() { self.holder.who() } else { ("link".into(), "link".into()) }
    }

    fn is_confirmed(&self) -> bool {
        self.call.is_none()
    }
}

impl Host {
    /// A free agent of the prompt's kind in that workspace, and in the prompt's folder if it has one, or else a new one.
    pub(super) fn route_to_workspace(&mut self, id: WorkspaceId, prompt: &mut Prompt) -> Option<Route> {
        let workspace = self.workspace(id)?;
        let is_free = |pane: &&Pane| {
            let is_in_folder = prompt.folder.as_ref().is_none_or(|folder| pane.folder() == folder);
            pane.agent().is_some() && pane.agent() == prompt.agent && !pane.status().is_busy() && is_in_folder
        };
        let panes = [workspace.tab().focus()].into_iter().chain(workspace.panes());
        if let Some(free) = panes.filter_map(|pane| self.pane(pane)).find(is_free)
            && !prompt.files_only
        {
            return Some(Route::Existing(free.place.pane));
        }
        if prompt.folder.is_none() && !prompt.files_only {
            prompt.folder = Some(workspace.folder.clone());
        }
        Some(Route::New(Placement::Tab(id)))
    }

    /// `done` is called once the prompt has gone as far as it will, unless the sender's call is cancelled.
    pub(super) fn send_prompt(
        &mut self,
        route: Route,
        prompt: Prompt,
        sender: Sender,
        done: impl FnOnce(&mut Host, Result<Sent, Error>) + Send + 'static,
    ) {
        if prompt.text.len() > INLINE_LIMIT {
            return self.send_prompt_by_file(route, prompt, sender, done);
        }
        let placement = match route {
            Route::New(placement) => placement,
            Route::Existing(pane) => return self.paste_prompt(pane, prompt, sender, Time::ZERO, done),
        };
        let launch = Launch {
            command: prompt.agent.map(|agent| prompt.command_line(agent, sender.is_confirmed())).unwrap_or_default(),
            folder: prompt.folder.clone().unwrap_or_else(|| self.folder_beside(&placement)),
            tab_name: prompt.title.clone().filter(|title| !title.trim().is_empty()),
            opened_by: Some(sender.holder.clone()),
            call: sender.call.as_ref().and_then(Responder::cancellable_call),
            ..Launch::default()
        };
        self.open_pane(placement, launch, move |host, opened| match (opened, prompt.agent) {
            (Err(error), _) => done(host, Err(error.into())),
            (Ok(pane), Some(_)) if prompt.submit => {
                host.prompt_is_on_its_way(pane, &prompt, &sender);
                done(host, Ok(Sent { pane, submitted: true, withheld: None }));
            }
            (Ok(pane), Some(_)) => host.paste_prompt(pane, prompt, sender, AGENT_START_UP, done),
            (Ok(pane), None) => host.paste_prompt(pane, prompt, sender, SHELL_START_UP, done),
        });
    }

    fn send_prompt_by_file(
        &mut self,
        route: Route,
        mut prompt: Prompt,
        sender: Sender,
        done: impl FnOnce(&mut Host, Result<Sent, Error>) + Send + 'static,
    ) {
        let text = std::mem::take(&mut prompt.text);
        let then = Then::new(move |host, saved: Result<PathBuf, String>| match saved {
            _ if sender.call.as_ref().is_some_and(|call| host.is_cancelled(call)) => {}
            Ok(path) if host.still_allowed(&sender.holder, NEED, None) => {
                // The title was not shown as the text was, so it must not be able to make this a command.
                let title = typing::clean(prompt.title.as_deref().unwrap_or("A long prompt")).replace('\n', " ");
                let title = title.trim_start_matches(|ch: char| ch.is_whitespace() || matches!(ch, '!' | '/'));
                prompt.text =
                    format!("{title}: the full request is in {}. Read that file and follow it.", path.display());
                host.send_prompt(route, prompt, sender, done);
            }
            Ok(_) => done(host, Err(Error::forbidden("the permission was taken away"))),
            Err(problem) => done(host, Err(Error::internal(problem))),
        });
        self.start(Job::SavePrompt(text, then));
    }

    fn paste_prompt(
        &mut self,
        pane: PaneId,
        prompt: Prompt,
        sender: Sender,
        start_up: Time,
        done: impl FnOnce(&mut Host, Result<Sent, Error>) + 'static,
    ) {
        let purpose = if prompt.submit { Purpose::Prompt } else { Purpose::Draft };
        // What looks like a shell may be an agent on another host, so the text is made safe for one either way.
        let typing = Typing { text: prompt.for_agent(sender.is_confirmed(), false), keys: Vec::new(), purpose };
        if let Err(error) = self.check_typing(pane, &typing, &sender.holder) {
            return done(self, Err(error));
        }
        self.prompt_is_on_its_way(pane, &prompt, &sender);
        let label = self.label(&sender.holder);
        let call = sender.call.as_ref().and_then(Responder::cancellable_call);
        let typist = Typist { holder: sender.holder, need: NEED, call };
        self.deliver(pane, typing, typist, start_up, move |host, outcome| {
            let sent = match outcome {
                Outcome::Stopped(Progress::Text, why) => {
                    if why != Hindrance::NoAgent {
                        let news = format!("the prompt for pane {} was typed but not submitted: {why}", pane.0);
                        host.notify(&label, &news, Tone::Warning);
                    }
                    Ok(Sent { pane, submitted: false, withheld: Some(why) })
                }
                _ => match outcome.into_result() {
                    Ok(()) => Ok(Sent { pane, submitted: prompt.submit, withheld: None }),
                    Err(error) => Err(Error { message: format!("in pane {}, {}", pane.0, error.message), ..error }),
                },
            };
            done(host, sent);
        });
    }

    fn prompt_is_on_its_way(&mut self, pane: PaneId, prompt: &Prompt, sender: &Sender) {
        if sender.is_confirmed() && !self.user_is_typing() {
            self.focus(pane);
        } else {
            self.offer_focus(pane, &sender.holder, sender.caller);
        }
        self.show_use(&sender.holder, "prompted", pane);
        self.audit(sender.holder.who(), "prompt delivered", Capability::PromptInject.into(), Some(pane), true);
        if let Some(caller) = sender.caller.and_then(|caller| self.callers.get_mut(&caller)) {
            caller.watched.retain(|(other, ..)| *other != pane);
            if caller.watched.len() < WATCH_LIMIT {
                caller.watched.push((pane, prompt.title.clone(), ""));
            }
        }
        self.changed();
    }
}
