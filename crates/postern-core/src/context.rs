//! What plugins are told about the workspace. Every result and event is built here, through one filter.

use crate::{CallerId, Host, Pane, Tab, Workspace};
use postern_plugin::rpc::Message;
use postern_trust::{Capability, Caps};
use serde_json::{Value, json};

pub(crate) const LANGUAGE: &str = "en";

pub(crate) fn pane_json(pane: &Pane, held: Caps) -> Value {
    let mut value = json!({
        "id": pane.place.pane, "kind": pane.kind(), "tool": pane.tool(), "status": pane.status().name(),
        "running": pane.exit_code().is_none(),
    });
    if held.has(Capability::WorkspaceRead) {
        value["title"] = pane.title().into();
        value["cwd"] = pane.folder().to_string_lossy().into();
    }
    if held.has(Capability::SessionRead) {
        value["sessionId"] = pane.session_id.clone().into();
    }
    value
}

impl Host {
    pub(crate) fn workspace_json(&self, workspace: &Workspace, held: Caps) -> Value {
        let mut value = json!({"id": workspace.id.0, "active": self.front() == Some(workspace.id)});
        if held.has(Capability::WorkspaceRead) {
            value["name"] = workspace.name.clone().into();
            value["cwd"] = workspace.folder.to_string_lossy().into();
        }
        value
    }

    /// Every workspace, with its panes and tabs.
    pub(crate) fn workspaces_json(&self, held: Caps) -> Value {
        let describe = |workspace: &Workspace| {
            let tab_json = |tab: &Tab| {
                let active = tab.id == workspace.tab().id;
                json!({"number": self.tab_number(tab), "name": self.tab_name(tab), "active": active, "paneIds": tab.panes()})
            };
            let mut value = self.workspace_json(workspace, held);
            let panes = workspace.panes().filter_map(|pane| self.pane(pane));
            value["panes"] = panes.map(|pane| pane_json(pane, held)).collect();
            value["tabs"] = workspace.tabs.iter().map(tab_json).collect();
            value
        };
        self.workspaces().iter().map(describe).collect()
    }

    pub(crate) fn context(&self, held: Caps) -> Value {
        json!({
            "workspace": self.front_workspace().map(|workspace| self.workspace_json(workspace, held)),
            "pane": self.focused_pane().and_then(|pane| self.pane(pane)).map(|pane| pane_json(pane, held)),
            "language": LANGUAGE,
        })
    }

    pub(crate) fn empty_context() -> Value {
        json!({"workspace": null, "pane": null, "language": LANGUAGE})
    }

    /// Sends a notification whose parameters include the context.
    pub(crate) fn send_event(&mut self, caller: CallerId, method: &str, mut params: Value) {
        params["context"] = self.context(self.caps(caller));
        self.send(caller, Message::notification(method, params));
    }

    /// A plugin hears of a change only if it may see it, so that timing tells it nothing more.
    pub(crate) fn announce_changes(&mut self) {
        for id in self.callers.keys().copied().collect::<Vec<_>>() {
            if self.is_on_socket(id) {
                continue;
            }
            let held = self.caps(id);
            let context = self.context(held);
            if let Some(caller) = self.callers.get_mut(&id).filter(|caller| caller.context != context) {
                caller.context = context;
                self.send_event(id, "context/changed", json!({}));
            }
            if held.has(Capability::WorkspaceRead) {
                self.announce_statuses(id);
                self.announce_workspaces_soon(id);
            }
        }
        self.answer_waiters();
    }

    fn announce_statuses(&mut self, id: CallerId) {
        let Some(caller) = self.callers.get_mut(&id) else { return };
        let mut events = Vec::new();
        caller.watched.retain_mut(|(pane_id, title, told)| {
            let Some(pane) = self.panes.get(pane_id) else {
                events.push(json!({"paneId": pane_id, "status": "closed", "running": false}));
                return false;
            };
            if std::mem::replace(told, pane.status().name()) != *told {
                events.push(json!({
                    "paneId": pane_id, "status": told, "running": pane.exit_code().is_none(), "agent": pane.kind(),
                    "title": title.as_deref().unwrap_or(pane.title()), "cwd": pane.folder().to_string_lossy(),
                }));
            }
            true
        });
        events.into_iter().for_each(|event| self.send(id, Message::notification("pane/status", event)));
    }
}
