//! `prompt/inject`: where a caller's prompt is to go, and whether it may go there unseen.

use super::send::{Route, Sender};
use super::{NEED, Prompt, short_title};
use crate::caller::{Holder, Responder};
use crate::methods::{Call, Handled};
use crate::workspace::Placement;
use crate::{Agent, Host, Resolved, WorkspaceId, typing};
use postern_plugin::rpc::Error;
use postern_trust::{PaneId, Proof};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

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

/// A call whose folder is being looked at.
struct Injection {
    to: Responder,
    holder: Holder,
    prompt: Prompt,
    /// `None` goes through Send to….
    route: Option<Route>,
    /// The caller meant to skip Send to….
    is_direct: bool,
    /// What is not going to be as the caller asked.
    notes: Vec<String>,
}

fn is_valid_model(model: &str) -> bool {
    let allowed = |ch: char| ch.is_ascii_alphanumeric() || ".-_:/[]".contains(ch);
    (1..=80).contains(&model.len()) && model.chars().all(allowed) && !model.starts_with('-')
}

pub(in crate::methods) fn inject(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    let params: Params = call.params()?;
    let target = params.target.unwrap_or_default();
    let is_guarded = host.is_link_guarded(call.holder);
    let is_direct = target != Target::Ask && !is_guarded;
    let mut notes = Vec::new();
    if params.model.as_deref().is_some_and(|model| !model.is_empty() && !is_valid_model(model)) {
        notes.push("the model's name is not valid, so the agent's default is used".into());
    }
    if params.agent.as_deref().is_some_and(|agent| !["claude", "codex", "shell", "terminal"].contains(&agent)) {
        notes.push("that agent is not one that Postern can start, so a new one is Claude Code".into());
    }
    let named_folder = params.cwd.filter(|folder| !folder.as_os_str().is_empty());
    let mut prompt = Prompt {
        text: typing::clean(&params.text),
        title: params.title.as_deref().map(short_title),
        agent: Prompt::agent_named(params.agent.as_deref()),
        folder: named_folder.map(|folder| host.folder_named_by(call.to.caller, call.holder, &folder)).transpose()?,
        missing_folder: None,
        submit: params.submit.unwrap_or(true),
        pane: match target {
            _ if is_guarded => None,
            Target::Active => host.focused_pane(),
            _ => params.pane_id,
        },
        model: params.model.filter(|model| is_valid_model(model)),
        files_only: params.tools.as_deref() == Some("files"),
    };
    if prompt.files_only && matches!(target, Target::Active | Target::Pane) {
        return Err(Error::invalid("target: with tools set to files, expected one that starts a new agent"));
    }
    if is_direct && prompt.text.trim().is_empty() {
        return Err(Error::invalid("text: expected something to send"));
    }
    call.at_most(80, host)?;
    let route =
        if is_direct { direct_route(host, call.holder, target, params.workspace_id, &mut prompt) } else { None };
    match &route {
        Some(Route::Existing(_)) => prompt.folder = None,
        _ if prompt.folder.is_some() || prompt.files_only => {}
        Some(Route::New(placement)) => {
            let callers = host.callers_folder(call.to.caller, call.holder)?;
            prompt.folder = Some(callers.unwrap_or_else(|| host.folder_beside(placement)));
        }
        None => prompt.folder = host.callers_folder(call.to.caller, call.holder).unwrap_or_default(),
    }
    let injection = Injection { to: call.to.clone(), holder: call.holder.clone(), prompt, route, is_direct, notes };
    let paths = injection.paths_to_resolve(host);
    host.resolve(paths, move |host, resolved| {
        let to = injection.to.clone();
        if let Err(error) = injection.proceed(host, resolved) {
            host.respond(&to, Err(error));
        }
    });
    Ok(None)
}

/// `None` if the pane or workspace that the caller named is not there.
fn direct_route(
    host: &mut Host,
    holder: &Holder,
    target: Target,
    workspace: Option<u32>,
    prompt: &mut Prompt,
) -> Option<Route> {
    let callers_pane = holder.own_pane().or(host.focused_pane());
    Some(Route::New(match target {
        Target::Ask | Target::Active | Target::Pane => {
            return Some(Route::Existing(host.pane(prompt.pane?)?.place.pane));
        }
        Target::Workspace => return host.route_to_workspace(WorkspaceId(workspace?), prompt),
        Target::NewWorkspace => Placement::Workspace { name: prompt.title.clone(), size: None },
        Target::NewTab => host.tab_placement_beside(callers_pane),
        Target::Split => Placement::Split { of: callers_pane?, across: true },
        Target::Own => {
            let owner = holder.who();
            match host.workspaces().iter().find(|workspace| workspace.owner.as_ref() == Some(&owner)) {
                Some(own) => Placement::Tab(own.id),
                None => Placement::OwnWorkspace { name: host.label(holder), owner },
            }
        }
    }))
}

impl Injection {
    /// The prompt's folder; then, for an installed plugin, its data folder and each that it can write while confined.
    fn paths_to_resolve(&self, host: &Host) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.prompt.folder.clone());
        if let Holder::Plugin(id) = &self.holder
            && let Ok(plugin) = host.installed(id)
            && !paths.is_empty()
        {
            paths.push(plugin.installed.data_dir.clone());
            paths.extend(plugin.installed.confined_writes(&host.settings.home));
        }
        paths
    }

    fn proceed(self, host: &mut Host, resolved: Vec<Option<Resolved>>) -> Result<(), Error> {
        let Self { to, holder, mut prompt, mut route, is_direct, mut notes } = self;
        if host.is_cancelled(&to) {
            return Ok(());
        }
        if !host.still_allowed(&holder, NEED, None) {
            return Err(Error::forbidden("the permission was taken away"));
        }
        // From here on it is the real path, or a symlink could lead elsewhere between these checks and the start.
        let mut resolved = resolved.into_iter();
        prompt.settle_folder(resolved.next().flatten());
        let holds_folder = |root: Option<Resolved>| {
            root.zip(prompt.folder.as_ref()).is_some_and(|(root, folder)| folder.starts_with(root.path()))
        };
        let is_in_data_folder = holds_folder(resolved.next().flatten());
        if prompt.files_only && !is_in_data_folder {
            return Err(Error::invalid(
                "cwd: with tools set to files, expected a folder inside the plugin's data folder",
            ));
        }
        if prompt.files_only && prompt.agent != Some(Agent::Claude) {
            return Err(Error::unavailable("only Claude Code can be limited to file tools"));
        }
        // Shells and agents run what they find in their folder, such as git's hooks. A confined plugin could leave its
        // sandbox that way, so a folder that it can write needs the user's eye.
        let may_have_prepared = resolved.any(holds_folder);
        if is_direct && route.is_none() {
            prompt.submit = false;
            notes.push("there is no such pane or workspace, so the user is asked where to send it".into());
        }
        if prompt.missing_folder.is_some() {
            notes.push("there is no such folder, so the user is asked where to send it".into());
        }
        if prompt.missing_folder.is_some() || may_have_prepared {
            route = None;
        }
        let with_notes = |mut result: Value, notes: Vec<String>| {
            if !notes.is_empty() {
                result["note"] = notes.join("; ").into();
            }
            result
        };
        let Some(route) = route else {
            host.ask_to_send(holder.source(), host.label(&holder), Sender::asking(holder, to.caller), prompt)?;
            host.respond(&to, Ok(with_notes(json!({"status": "asked"}), notes)));
            return Ok(());
        };
        host.send_prompt(route, prompt, Sender::direct(holder.clone(), to.clone()), move |host, sent| {
            let result = sent.map(|sent| {
                notes.extend(sent.withheld.map(|why| format!("it was typed but not submitted: {why}")));
                with_notes(json!({"status": "sent", "paneId": sent.pane, "submitted": sent.submitted}), notes)
            });
            host.respond_or_notify(&to, &holder, result);
        });
        Ok(())
    }
}
