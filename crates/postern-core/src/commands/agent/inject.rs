//! `prompt/inject`: where a caller's prompt is to go, and whether it may go there unseen.

use crate::command::{Command, Context, Outcome, Tool};
use crate::prompts::{Route, short_title, with_notes};
use crate::{Agent, PaneRef, Prompt, typing};
use postern_mux::{Direction, NewWorkspace, Placement, Share, Split, WorkspaceId};
use postern_plugin::rpc::Error;
use postern_trust::{Proof, to};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::PathBuf;

/// Send a prompt through Send to…, or straight to a target
///
/// It never presses Enter in a shell. `note` says why a prompt was not submitted, or what else went otherwise than asked.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inject {
    text: String,
    /// For a new agent's tab
    #[arg(long)]
    title: Option<String>,
    /// The agent in a pane, a new agent, or wherever the user chooses
    #[arg(long)]
    target: Option<Target>,
    /// For the target pane
    #[arg(long)]
    pane_id: Option<PaneRef>,
    /// For the target workspace
    #[arg(long)]
    workspace_id: Option<u32>,
    /// Which kind a new agent is
    #[arg(long, value_parser = ["claude", "codex", "shell"])]
    agent: Option<String>,
    /// Where a new agent starts
    #[arg(long)]
    cwd: Option<PathBuf>,
    /// False leaves the prompt in the agent's box
    #[arg(long)]
    submit: Option<bool>,
    /// For a new agent
    #[arg(long)]
    model: Option<String>,
    /// For an installed plugin: files gives a new agent file tools only
    #[arg(long)]
    tools: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[value(rename_all = "camelCase")]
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

fn is_valid_model(model: &str) -> bool {
    let allowed = |ch: char| ch.is_ascii_alphanumeric() || ".-_:/[]".contains(ch);
    (1..=80).contains(&model.len()) && model.chars().all(allowed) && !model.starts_with('-')
}

impl Command for Inject {
    const RESULT: &str = "{status, paneId?, submitted?, note?}";
    const TOOL: Tool = Tool::Named {
        name: "prompt_agent",
        description: "Send a prompt to the agent in paneId, or with target newTab or split start a new agent with it beside you, in cwd or your own folder. Never presses Enter in a shell. Wait for an answer only if the result has submitted: true; otherwise its note says why not.",
        defaults: r#"{"target": "pane"}"#,
        required: &["text"],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Prompt>()?;
        let target = self.target.unwrap_or_default();
        let is_direct = target != Target::Ask && !context.is_link_guarded();
        let mut notes = self.notes();
        let mut prompt = self.prompt(context, &proof)?;
        if prompt.files_only && matches!(target, Target::Active | Target::Pane) {
            return Err(Error::invalid("target: with tools set to files, expected one that starts a new agent").into());
        }
        if is_direct && prompt.text.trim().is_empty() {
            return Err(Error::invalid("text: expected something to send").into());
        }
        context.at_most(80)?;
        let route = if is_direct { self.direct_route(context, &proof, &mut prompt) } else { None };
        match &route {
            Some(Route::Existing(_)) => prompt.folder = None,
            _ if prompt.folder.is_some() || prompt.files_only => {}
            Some(Route::New(placement)) => prompt.folder = context.usual_folder(&proof, Some(placement))?,
            None => prompt.folder = context.usual_folder(&proof, None)?,
        }
        let folder = context.settle_folder(&proof, &mut prompt)?;
        if prompt.files_only && !folder.is_in_data_folder {
            return Err(Error::invalid(
                "cwd: with tools set to files, expected a folder inside the plugin's data folder",
            )
            .into());
        }
        if prompt.files_only && prompt.agent != Some(Agent::Claude) {
            return Err(Error::unavailable("only Claude Code can be limited to file tools").into());
        }
        if is_direct && route.is_none() {
            prompt.submit = false;
            notes.push("there is no such pane or workspace, so the user is asked where to send it".into());
        }
        if prompt.missing_folder.is_some() {
            notes.push("there is no such folder, so the user is asked where to send it".into());
        }
        // Shells and agents run what they find in their folder, such as git's hooks. A confined plugin could leave its
        // sandbox that way, so a folder that it can write needs the user's eye.
        match route.filter(|_| prompt.missing_folder.is_none() && !folder.may_be_prepared) {
            Some(route) => context.send_prompt(&proof, prompt, route, notes),
            None => {
                context.ask_to_send(&proof, prompt)?;
                Ok(with_notes(json!({"status": "asked"}), &notes))
            }
        }
    }
}

impl Inject {
    /// What is not going to be as the caller asked.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.model.as_deref().is_some_and(|model| !model.is_empty() && !is_valid_model(model)) {
            notes.push("the model's name is not valid, so the agent's default is used".into());
        }
        if self.agent.as_deref().is_some_and(|agent| !["claude", "codex", "shell", "terminal"].contains(&agent)) {
            notes.push("that agent is not one that Postern can start, so a new one is Claude Code".into());
        }
        notes
    }

    fn prompt(&self, context: &mut Context<'_>, proof: &Proof<'_, to::Prompt>) -> Result<Prompt, Error> {
        let named_folder = self.cwd.as_ref().filter(|folder| !folder.as_os_str().is_empty());
        let pane = match self.target {
            _ if context.is_link_guarded() => None,
            Some(Target::Active) => "active".parse().ok(),
            _ => self.pane_id,
        };
        Ok(Prompt {
            text: typing::clean(&self.text),
            title: self.title.as_deref().map(short_title),
            agent: Prompt::agent_named(self.agent.as_deref()),
            folder: named_folder.map(|folder| context.prompts_folder(proof, folder)).transpose()?,
            missing_folder: None,
            submit: self.submit.unwrap_or(true),
            pane: pane.and_then(|pane| context.pane_named(Some(pane)).ok()),
            model: self.model.clone().filter(|model| is_valid_model(model)),
            files_only: self.tools.as_deref() == Some("files"),
        })
    }

    /// `None` if the pane or workspace that the caller named is not there.
    fn direct_route(&self, context: &Context<'_>, proof: &Proof<'_, to::Prompt>, prompt: &mut Prompt) -> Option<Route> {
        Some(Route::New(match self.target.unwrap_or_default() {
            Target::Ask | Target::Active | Target::Pane => return context.route_to_pane(proof, prompt.pane?),
            Target::Workspace => return context.route_to_workspace(proof, WorkspaceId(self.workspace_id?), prompt),
            Target::NewWorkspace => {
                Placement::Workspace(NewWorkspace { name: prompt.title.clone(), ..NewWorkspace::default() })
            }
            Target::NewTab => context.tab_beside_caller(),
            Target::Split => Placement::Split(Split {
                of: context.pane_named(None).ok()?,
                side: Direction::Right,
                share: Share::Half,
            }),
            Target::Own => context.tab_in_own_workspace(),
        }))
    }
}
