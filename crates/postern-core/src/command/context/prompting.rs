//! Prompts for agents, and the services that touch no pane: storage, the network and tools.

use super::Context;
use crate::callers::Pause;
use crate::command::{Outcome, Stop};
use crate::prompts::{self, Route, Sending};
use crate::ways::installed::{self, StartedBy};
use crate::{AuditRecord, CallerId, Found, Job, PluginKey, Prompt, Resolved, describe, launch, ways};
use postern_mux::{NewWorkspace, Placement, WorkspaceId};
use postern_plugin::fetch::Fetch;
use postern_plugin::rpc::{Error, Message};
use postern_plugin::storage::Operation;
use postern_trust::{Capability, PaneId, Principal, Proof, to};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

type MayPrompt<'turn> = Proof<'turn, to::Prompt>;

/// What a prompt's folder has turned out to be.
#[derive(Default)]
pub(crate) struct FolderFacts {
    pub is_in_data_folder: bool,
    /// A confined plugin can write there.
    pub may_be_prepared: bool,
}

impl Context<'_> {
    pub(crate) fn is_link_guarded(&self) -> bool {
        self.host.plugins.is_link_guarded(self.principal(), self.host.now())
    }

    pub(crate) fn prompts_folder(&mut self, _: &MayPrompt<'_>, named: &Path) -> Result<PathBuf, Error> {
        self.folder_named(named)
    }

    /// Where an agent starts if the caller names no folder. With no placement, the user is going to choose.
    pub(crate) fn usual_folder(
        &mut self,
        _: &MayPrompt<'_>,
        placement: Option<&Placement>,
    ) -> Result<Option<PathBuf>, Error> {
        match placement {
            Some(placement) => {
                Ok(Some(self.callers_folder()?.unwrap_or_else(|| launch::folder_beside(self.host, placement))))
            }
            None => Ok(self.callers_folder().unwrap_or_default()),
        }
    }

    pub(crate) fn route_to_pane(&self, _: &MayPrompt<'_>, pane: PaneId) -> Option<Route> {
        self.host.desk.pane(pane).map(|_| Route::Existing(pane))
    }

    pub(crate) fn route_to_workspace(
        &self,
        _: &MayPrompt<'_>,
        workspace: WorkspaceId,
        prompt: &mut Prompt,
    ) -> Option<Route> {
        prompts::route_to_workspace(self.host, workspace, prompt)
    }

    pub(crate) fn tab_beside_caller(&self) -> Placement {
        launch::tab_beside(self.host, self.pane_named(None).ok())
    }

    /// A tab in the workspace that is kept for this caller's name and origin.
    pub(crate) fn tab_in_own_workspace(&self) -> Placement {
        let who = self.principal().who();
        let claim = Some((who.name, who.origin));
        match self.host.mux().workspaces().find(|workspace| workspace.claim() == claim.as_ref()) {
            Some(own) => Placement::Tab(own.id()),
            None => Placement::Workspace(NewWorkspace {
                name: Some(self.host.plugins.label(self.principal())),
                claim,
                size: None,
            }),
        }
    }

    pub(super) fn resolve(&mut self, paths: Vec<PathBuf>) -> Result<Vec<Option<Resolved>>, Stop> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        Ok(if let Found::Paths(found) = self.look_up(256, || Job::Resolve(paths))? { found } else { Vec::new() })
    }

    /// From here on the prompt has its folder's real path, or a symlink could lead elsewhere between the checks and
    /// the start.
    pub(crate) fn settle_folder(&mut self, _: &MayPrompt<'_>, prompt: &mut Prompt) -> Result<FolderFacts, Stop> {
        let Some(folder) = prompt.folder.clone() else { return Ok(FolderFacts::default()) };
        let mut paths = vec![folder];
        if let Principal::Plugin(id) = self.principal()
            && let Ok(plugin) = self.host.plugins.get(id)
        {
            paths.push(plugin.installed().data_dir.clone());
            paths.extend(plugin.installed().confined_writes(&self.host.settings.home));
        }
        let mut resolved = self.resolve(paths)?.into_iter();
        prompt.settle_folder(resolved.next().flatten());
        let holds_folder = |root: Option<Resolved>| {
            root.zip(prompt.folder.as_ref()).is_some_and(|(root, folder)| folder.starts_with(root.path()))
        };
        let is_in_data_folder = holds_folder(resolved.next().flatten());
        Ok(FolderFacts { is_in_data_folder, may_be_prepared: resolved.any(holds_folder) })
    }

    /// Opens Send to…. The call does not wait for the answer.
    pub(crate) fn ask_to_send(&mut self, _: &MayPrompt<'_>, prompt: Prompt) -> Result<(), Stop> {
        let sender = (self.principal().clone(), self.caller()?);
        Ok(prompts::ask_to_send(self.host, prompt, Some(sender))?)
    }

    /// The call is answered once the prompt has gone as far as it will.
    pub(crate) fn send_prompt(
        &mut self,
        _: &MayPrompt<'_>,
        prompt: Prompt,
        route: Route,
        notes: Vec<String>,
    ) -> Outcome {
        let sending = Sending::new(prompt, route, self.principal().clone(), self.call().caller());
        let stop = self.pause(Pause::Typing);
        prompts::send(self.host, sending.for_call(self.id, notes));
        Err(stop)
    }

    pub(crate) fn list_agents(&mut self, proof: &MayPrompt<'_>) -> Outcome {
        self.look_up_json(proof, 4, || Job::ListAgents)
    }

    pub(crate) fn use_storage(&mut self, proof: &Proof<'_, to::Store>) -> Outcome {
        let operation = Operation::parse(self.row.name(), self.params)?;
        let data_dir =
            self.host.plugins.get(&self.principal().who().name).map_err(Error::internal)?.installed().data_dir.clone();
        self.look_up_json(proof, 256, || Job::Storage { data_dir, operation })
    }

    pub(crate) fn fetch(&mut self, proof: &Proof<'_, to::Fetch>) -> Outcome {
        let permissions = self.host.consent.broker().permissions_of(self.principal()).unwrap_or_default();
        let fetch = Fetch::parse(self.params, permissions, !self.principal().is_local())?;
        if !self.is_request() {
            return Ok(Value::Null);
        }
        self.look_up_json(proof, 4, || Job::Fetch(Box::new(fetch)))
    }

    /// The plugin's running instance, started if need be.
    pub(super) fn running(&mut self, plugin: &PluginKey) -> Result<CallerId, String> {
        match plugin {
            PluginKey::Installed(id) => installed::start(self.host, id, StartedBy::User),
            PluginKey::InBand(_) => self.host.plugins.run_of(plugin).ok_or("the plugin has gone".into()),
        }
    }

    /// The call is answered with what the plugin answers.
    pub(crate) fn call_tool(&mut self, _: &Proof<'_, to::UseTools>, name: &str, arguments: Value) -> Outcome {
        let found = self.host.plugins.find_tool(name, &self.host.consent);
        let (plugin, principal, tool) = found.ok_or(Error::invalid("name: no such tool"))?;
        let provider = self.running(&plugin).map_err(Error::unavailable)?;
        let id = self.host.plugins.begin_tool_call(provider, self.id, &mut self.host.agenda)?;
        self.host.agenda.emit(AuditRecord::allowed(principal.who(), "tool called").using(Capability::McpTools).into());
        let stop = self.pause(Pause::Work);
        let params = json!({"name": tool, "arguments": arguments, "context": describe::empty_context()});
        ways::send(self.host, provider, Message::request(id, "tools/call", params));
        Err(stop)
    }
}
