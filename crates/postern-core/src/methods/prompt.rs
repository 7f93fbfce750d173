//! `prompt/inject`, and Send to….

use super::{Call, Handled};
use crate::caller::Holder;
use crate::dialog::Source;
use crate::typing::{self, Delivery, Enter};
use crate::workspace::{Launch, Placement};
use crate::{Agent, CallerId, Destination, Host, Job, Question, Then, Verdict, WorkspaceId};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Capability, Caps, Need, PaneId, Proof, Time, cut};
use serde::Deserialize;
use serde_json::json;
use std::path::{Path, PathBuf};

/// A longer prompt is saved, and the agent is told where.
const INLINE_LIMIT: usize = 60_000;
/// Send to… shows the whole text, which has to be one that a person can look through.
const DIALOG_LIMIT: usize = 2 << 20;
const DIALOG_LINES: usize = 50_000;
const WATCH_LIMIT: usize = 32;
const NEED: Need = Need::Holding(Capability::PromptInject);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
    pub title: Option<String>,
    /// `None` is a shell.
    pub agent: Option<Agent>,
    pub folder: Option<PathBuf>,
    pub submit: bool,
    /// The pane that the sender meant, which Send to… offers first.
    pub pane: Option<PaneId>,
    pub model: Option<String>,
    /// A new agent gets file tools only.
    pub files_only: bool,
}

/// Who sends a prompt, and so whose pane it opens and who hears of its status.
#[derive(Clone)]
struct Sender {
    holder: Holder,
    caller: Option<CallerId>,
    /// The user saw the text in Send to….
    confirmed: bool,
}

enum Route {
    Existing(PaneId),
    New(Placement),
}

impl Prompt {
    pub(crate) fn agent_named(name: Option<&str>) -> Option<Agent> {
        match name {
            Some("shell" | "terminal") => None,
            Some("codex") => Some(Agent::Codex),
            _ => Some(Agent::Claude),
        }
    }

    /// Whether an agent would run the text as a command of its own or of the shell.
    pub fn is_command(&self) -> bool {
        self.text.trim_start().starts_with(['!', '/'])
    }

    /// A leading space makes a command plain text. A trailing one keeps Enter from completing a word or continuing
    /// the line, and a lone word from being taken for a subcommand.
    fn for_agent(&self, confirmed: bool, as_argument: bool) -> String {
        let last_word = self.text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let open_ended =
            last_word.ends_with('\\') || last_word.starts_with(['@', '$']) || as_argument && last_word == self.text;
        format!(
            "{}{}{}",
            if self.is_command() && !confirmed { " " } else { "" },
            self.text,
            if open_ended { " " } else { "" }
        )
    }

    fn command_line(&self, agent: Agent, confirmed: bool) -> Vec<String> {
        let mut command = vec![agent.name()];
        match agent {
            // A shared daemon would hold the transcript, and run the pane's commands with another's environment.
            Agent::Codex => command.push("--no-daemon"),
            Agent::Claude if self.files_only => {
                command.extend(["--tools=Read,Write,Edit,Glob,Grep", "--strict-mcp-config"])
            }
            Agent::Claude => {}
        }
        command.extend(self.model.iter().flat_map(|model| ["--model", model]));
        let text = self.for_agent(confirmed, true);
        command.extend(["--", &text].into_iter().filter(|_| self.submit));
        command.into_iter().map(String::from).collect()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Target {
    #[default]
    Ask,
    Active,
    Pane,
    Workspace,
    NewWorkspace,
    NewTab,
    Split,
    Own,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text: String,
    title: Option<String>,
    target: Option<Target>,
    pane_id: Option<PaneId>,
    workspace_id: Option<u32>,
    agent: Option<String>,
    cwd: Option<PathBuf>,
    submit: Option<bool>,
    model: Option<String>,
    tools: Option<String>,
}

fn short_title(title: &str) -> String {
    cut(title, 200).into()
}

fn is_valid_model(model: &str) -> bool {
    let allowed = |ch: char| ch.is_ascii_alphanumeric() || ".-_:/[]".contains(ch);
    (1..=80).contains(&model.len()) && model.chars().all(allowed) && !model.starts_with('-')
}

pub(super) fn inject(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let params: Params = call.params()?;
    let target = params.target.unwrap_or_default();
    let mut prompt = Prompt {
        text: typing::clean(&params.text),
        title: params.title.as_deref().map(short_title),
        agent: Prompt::agent_named(params.agent.as_deref()),
        folder: params.cwd.filter(|folder| folder.is_absolute()),
        submit: params.submit.unwrap_or(true),
        pane: if target == Target::Active { host.focused_pane() } else { params.pane_id },
        model: params.model.filter(|model| is_valid_model(model)),
        files_only: params.tools.as_deref() == Some("files"),
    };
    if prompt.files_only {
        check_files_only(host, call.holder, &prompt)?;
    }
    let guarded = host.is_link_guarded(call.holder);
    prompt.pane.take_if(|_| guarded);
    let direct = target != Target::Ask && !guarded;
    if prompt.files_only && matches!(target, Target::Active | Target::Pane) {
        return Err(Error::invalid("target: with tools set to files, expected one that starts a new agent"));
    }
    if direct && prompt.text.trim().is_empty() {
        return Err(Error::invalid("text: expected something to send"));
    }
    let label = host.label(call.holder);
    let route = match target {
        _ if !direct => None,
        Target::Ask | Target::Active | Target::Pane => {
            prompt.pane.and_then(|pane| host.route(Destination::Pane(pane), &mut prompt))
        }
        Target::Workspace => {
            params.workspace_id.and_then(|id| host.route(Destination::Workspace(WorkspaceId(id)), &mut prompt))
        }
        Target::NewWorkspace => host.route(Destination::NewWorkspace, &mut prompt),
        Target::NewTab => host.route(Destination::NewTab, &mut prompt),
        Target::Split => host.focused_pane().map(|of| Route::New(Placement::Split { of, across: true })),
        Target::Own => {
            let owner = call.holder.who();
            let own = host.workspaces().iter().find(|workspace| workspace.owner.as_ref() == Some(&owner));
            Some(Route::New(
                own.map_or(Placement::OwnWorkspace { name: label.clone(), owner }, |own| Placement::Tab(own.id)),
            ))
        }
    };
    let sender = Sender { holder: call.holder.clone(), caller: Some(call.to.caller), confirmed: false };
    prompt.submit &= !direct || route.is_some();
    let mut prepared = false;
    if let Some(Route::New(placement)) = &route {
        // It is resolved once, or a symlink could lead elsewhere between the check and the start.
        let folder = host.starting_folder(placement, prompt.folder.as_deref());
        (prepared, prompt.folder) = (may_have_prepared(host, call.holder, &folder), Some(folder));
    }
    let Some(route) = route.filter(|_| !prepared) else {
        host.ask_to_send(call.holder.source(), label, sender, prompt)?;
        return Ok(Some(json!({"status": "asked"})));
    };
    call.at_most(16, host)?;
    let (to, submitted) = (call.to.clone(), prompt.submit);
    host.send_prompt(route, prompt, sender, move |host, sent| {
        host.respond_later(&to, sent.map(|pane| json!({"status": "sent", "paneId": pane, "submitted": submitted})));
    });
    Ok(None)
}

/// Shells and agents run what they find in their folder, such as git's hooks. A confined plugin could leave its
/// sandbox that way, so a folder that it can write needs the user's eye.
fn may_have_prepared(host: &mut Host, holder: &Holder, folder: &Path) -> bool {
    let Holder::Plugin(id) = holder else { return false };
    let writable =
        host.installed(id).map(|plugin| plugin.installed.confined_writes(&host.settings.home)).unwrap_or_default();
    writable.iter().filter_map(|root| host.probe.resolve(root)).any(|(root, _)| folder.starts_with(root))
}

fn check_files_only(host: &mut Host, holder: &Holder, prompt: &Prompt) -> Result<(), Error> {
    let data_dir = if let Holder::Plugin(id) = holder {
        host.installed(id).ok().map(|plugin| plugin.installed.data_dir.clone())
    } else {
        None
    };
    let [data_dir, folder] = [data_dir, prompt.folder.clone()].map(|path| host.real_folder(&path?));
    if !folder.zip(data_dir).is_some_and(|(folder, data_dir)| folder.starts_with(data_dir)) {
        return Err(Error::invalid("cwd: with tools set to files, expected a folder inside the plugin's data folder"));
    }
    match prompt.agent {
        Some(Agent::Claude) => Ok(()),
        _ => Err(Error::unavailable("only Claude Code can be limited to file tools")),
    }
}

impl Host {
    /// Opens Send to… for text that no plugin answers for.
    pub(crate) fn offer_prompt(&mut self, source: Source, label: String, mut prompt: Prompt) -> Result<(), Error> {
        (prompt.text, prompt.title) = (typing::clean(&prompt.text), prompt.title.as_deref().map(short_title));
        self.ask_to_send(source, label, Sender { holder: Holder::Owner, caller: None, confirmed: false }, prompt)
    }

    fn ask_to_send(&mut self, source: Source, label: String, sender: Sender, mut prompt: Prompt) -> Result<(), Error> {
        if prompt.text.len() > DIALOG_LIMIT || prompt.text.lines().count() > DIALOG_LINES {
            return Err(Error::invalid("text: expected at most 2 MiB and 50,000 lines for Send to…"));
        }
        prompt.folder = prompt.folder.and_then(|folder| self.real_folder(&folder));
        let question = Question::SendTo { sender: label, prompt: prompt.clone() };
        let decided = move |host: &mut Host, verdict| {
            let allowed = matches!(verdict, Verdict::Send { .. }) && host.still_allowed(&sender.holder, NEED, None);
            let who = if sender.caller.is_some() { sender.holder.who() } else { ("link".into(), "link".into()) };
            host.audit(who, "Send to…", Caps::NONE, None, allowed);
            let (Verdict::Send { agent, destination, submit }, true) = (verdict, allowed) else { return };
            if agent != prompt.agent {
                (prompt.model, prompt.files_only) = (None, false);
            }
            (prompt.agent, prompt.submit) = (agent, submit);
            let report = |host: &mut Host, sent: Result<PaneId, Error>| {
                sent.err()
                    .into_iter()
                    .for_each(|error| host.notify("Send to…", &format!("not sent: {error}"), Tone::Error));
            };
            match host.route(destination, &mut prompt) {
                Some(route) => host.send_prompt(route, prompt, Sender { confirmed: true, ..sender }, report),
                None => report(host, Err(Error::invalid("the destination has closed"))),
            }
        };
        self.ask(source, None, question, decided).map(drop)
    }

    fn route(&mut self, destination: Destination, prompt: &mut Prompt) -> Option<Route> {
        Some(match destination {
            Destination::Pane(pane) => Route::Existing(self.pane(pane)?.place.pane),
            Destination::NewTab => Route::New(self.tab_placement()),
            Destination::NewWorkspace => Route::New(Placement::Workspace { name: prompt.title.clone(), size: None }),
            Destination::Workspace(id) => {
                let workspace = self.workspace(id)?;
                let is_free = |pane: &PaneId| {
                    self.pane(*pane).is_some_and(|pane| {
                        pane.agent().is_some() && pane.agent() == prompt.agent && !pane.status().is_busy()
                    })
                };
                let free = [workspace.tab().focus()]
                    .into_iter()
                    .chain(workspace.panes())
                    .find(is_free)
                    .filter(|_| !prompt.files_only);
                if !prompt.files_only {
                    prompt.folder = Some(workspace.folder.clone());
                }
                free.map_or(Route::New(Placement::Tab(id)), Route::Existing)
            }
        })
    }

    fn send_prompt(
        &mut self,
        route: Route,
        prompt: Prompt,
        sender: Sender,
        done: impl FnOnce(&mut Host, Result<PaneId, Error>) + Send + 'static,
    ) {
        if prompt.text.len() > INLINE_LIMIT {
            let text = prompt.text.clone();
            let then = Then::new(move |host, saved: Result<PathBuf, String>| match saved {
                Ok(path) if host.still_allowed(&sender.holder, NEED, None) => {
                    let title = typing::clean(prompt.title.as_deref().unwrap_or("A long prompt"));
                    let text =
                        format!("{title}: the full request is in {}. Read that file and follow it.", path.display());
                    host.send_prompt(route, Prompt { text, ..prompt }, Sender { confirmed: false, ..sender }, done);
                }
                Ok(_) => done(host, Err(Error::forbidden("the permission was taken away"))),
                Err(problem) => done(host, Err(Error::internal(problem))),
            });
            return self.start(Job::SavePrompt(text, then));
        }
        let placement = match route {
            Route::New(placement) => placement,
            Route::Existing(pane) => {
                let sent = self.paste_prompt(pane, &prompt, &sender, Time::ZERO);
                return self.prompt_reached(sent.map(|()| pane), &prompt, &sender, done);
            }
        };
        let launch = Launch {
            command: prompt.agent.map(|agent| prompt.command_line(agent, sender.confirmed)).unwrap_or_default(),
            folder: prompt.folder.clone(),
            tab_name: prompt.title.clone().filter(|title| !title.trim().is_empty()),
            background: true,
            opened_by: Some(sender.holder.clone()),
            keep: false,
        };
        self.open_pane(placement, launch, move |host, opened| {
            let sent = opened.map_err(Error::unavailable).and_then(|pane| {
                let draft = Prompt { submit: false, ..prompt.clone() };
                match prompt.agent {
                    Some(_) if prompt.submit => Ok(()),
                    Some(_) => host.paste_prompt(pane, &draft, &sender, Time::from_millis(4000)),
                    None => host.paste_prompt(pane, &draft, &sender, Time::from_millis(1200)),
                }
                .map(|()| pane)
            });
            host.prompt_reached(sent, &prompt, &sender, done);
        });
    }

    fn paste_prompt(&mut self, pane: PaneId, prompt: &Prompt, sender: &Sender, start_up: Time) -> Result<(), Error> {
        let enter = if prompt.submit { Enter::InAgentsOnly } else { Enter::Never };
        // What looks like a shell may be an agent on another host, so the text is made safe for one either way.
        let text = prompt.for_agent(sender.confirmed, false);
        self.deliver(
            pane,
            Delivery {
                text,
                keys: Vec::new(),
                enter,
                holder: sender.holder.clone(),
                need: NEED,
                start_up,
                waiting: None,
            },
        )
    }

    fn prompt_reached(
        &mut self,
        sent: Result<PaneId, Error>,
        prompt: &Prompt,
        sender: &Sender,
        done: impl FnOnce(&mut Host, Result<PaneId, Error>),
    ) {
        if let Ok(pane) = sent {
            // Another host may not move the user's next keys to a pane of its choosing.
            if sender.confirmed || sender.holder.is_local() {
                self.focus(pane);
            }
            self.show_use(&sender.holder, "prompted", pane);
            self.audit(sender.holder.who(), "prompt delivered", Capability::PromptInject.into(), Some(pane), true);
            if let Some(watched) =
                sender.caller.and_then(|caller| self.callers.get_mut(&caller)).map(|caller| &mut caller.watched)
            {
                watched.retain(|(other, ..)| *other != pane);
                watched.extend((watched.len() < WATCH_LIMIT).then(|| (pane, prompt.title.clone(), "")));
            }
        }
        done(self, sent);
    }
}
