//! Who is told of changes as they happen, and in what words.

use crate::agenda::{Agenda, Timer};
use crate::{CallerId, Desk, Status, describe};
use postern_mux::{Event, WorkspaceId};
use postern_plugin::rpc::Message;
use postern_trust::{Capability, Caps, PaneId, Time};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};

/// How many panes that it has prompted one plugin hears of.
const PROMPTED_LIMIT: usize = 32;
/// A spinner in a title changes the list of workspaces many times a second.
const LIST_INTERVAL: Time = Time::from_millis(200);

/// Each event, its fields, and what it means.
#[rustfmt::skip]
pub static EVENTS: &[(&str, &str, &str)] = &[
    ("pane.opened", "paneId, tabId", "A pane was opened"),
    ("pane.closed", "paneId", "A pane was closed"),
    ("pane.exited", "paneId, exitCode", "Its program ended"),
    ("pane.respawned", "paneId", "It was given a new program"),
    ("pane.moved", "paneId, tabId", "It went to another tab"),
    ("pane.resized", "paneId, width, height", "Its size changed"),
    ("pane.focused", "paneId, tabId", "It became its tab's focused pane"),
    ("pane.title", "paneId, title", "Its title changed"),
    ("pane.cwd", "paneId, cwd", "Its program went to another folder"),
    ("pane.confined", "paneId, confined", "A confined program has taken the pane, or given it back"),
    ("pane.status", "paneId, status, tool, process", "Its status or its foreground program changed"),
    ("pane.bell", "paneId", "It rang the bell"),
    ("pane.notice", "paneId, text?", "It gave a notice. The text is for those who may read the pane"),
    ("tab.opened", "tabId, workspaceId", "A tab was opened"),
    ("tab.closed", "tabId", "A tab was closed"),
    ("tab.renamed", "tabId, paneId, name", "It was given a name"),
    ("tab.moved", "tabId, workspaceId, number", "It has another number or workspace"),
    ("tab.layout", "tabId, paneId, zoomed, synchronized", "Its layout changed"),
    ("tab.selected", "tabId, workspaceId, paneId", "It became its workspace's current tab"),
    ("workspace.opened", "workspaceId, name", "A workspace was opened"),
    ("workspace.closed", "workspaceId", "A workspace was closed"),
    ("workspace.renamed", "workspaceId, name", "It was given another name"),
    ("client.attached", "clientId", "A client attached"),
    ("client.detached", "clientId", "A client detached"),
    ("client.focused", "clientId, paneId", "What is typed in that client now goes to this pane"),
    ("buffers.changed", "", "A paste buffer was set or deleted"),
    ("server.stopped", "", "The server is ending"),
    ("watch.ended", "", "The permission was taken away, so no more events come"),
];

/// A pane that a plugin's prompt reached.
struct Prompted {
    pane: PaneId,
    /// The plugin's own title for it.
    title: Option<String>,
    told: Option<Status>,
}

#[derive(Default)]
struct WorkspaceWatch {
    told: Value,
    is_due: bool,
}

#[derive(Default)]
struct Subscriber {
    /// The context that it was last told. Only a plugin is told one.
    context: Option<Value>,
    prompted: Vec<Prompted>,
    workspaces: Option<WorkspaceWatch>,
    watches_events: bool,
    /// It is an MCP server, and hears when the tools on offer change.
    watches_tools: bool,
}

#[derive(Default)]
pub(crate) struct Subscribers {
    all: BTreeMap<CallerId, Subscriber>,
    /// Each pane's status and program, as last announced.
    announced: HashMap<PaneId, (Status, String)>,
}

impl Subscribers {
    pub fn remove(&mut self, caller: CallerId) {
        self.all.remove(&caller);
    }

    /// From now on it is told when the context is another than this.
    pub fn watch_context(&mut self, caller: CallerId, context: Value) {
        self.all.entry(caller).or_default().context = Some(context);
    }

    pub fn watch_events(&mut self, caller: CallerId, watches: bool) {
        self.all.entry(caller).or_default().watches_events = watches;
    }

    pub fn watch_workspaces(&mut self, caller: CallerId, watches: bool) {
        self.all.entry(caller).or_default().workspaces = watches.then(WorkspaceWatch::default);
    }

    /// The list of workspaces may have changed, so a caller that watches it is told shortly.
    pub fn plan_workspaces(&mut self, caller: CallerId, agenda: &mut Agenda) {
        if let Some(watch) = self.all.get_mut(&caller).and_then(|subscriber| subscriber.workspaces.as_mut())
            && !std::mem::replace(&mut watch.is_due, true)
        {
            agenda.after(LIST_INTERVAL, Timer::AnnounceWorkspaces(caller));
        }
    }

    pub fn workspaces_for(&mut self, caller: CallerId, held: Caps, desk: &Desk) -> Option<Message> {
        let watch = self.all.get_mut(&caller)?.workspaces.as_mut()?;
        watch.is_due = false;
        let workspaces = describe::workspaces(desk, held);
        if !held.has(Capability::WorkspaceRead) || watch.told == workspaces {
            return None;
        }
        watch.told = workspaces;
        Some(Message::notification("workspace/changed", json!({"workspaces": watch.told})))
    }

    pub fn watch_tools(&mut self, caller: CallerId) {
        self.all.entry(caller).or_default().watches_tools = true;
    }

    pub fn watch_prompted(&mut self, caller: CallerId, pane: PaneId, title: Option<String>) {
        let Some(subscriber) = self.all.get_mut(&caller) else { return };
        subscriber.prompted.retain(|other| other.pane != pane);
        if subscriber.prompted.len() < PROMPTED_LIMIT {
            subscriber.prompted.push(Prompted { pane, title, told: None });
        }
    }

    fn those(&self, is_chosen: impl Fn(&Subscriber) -> bool) -> Vec<CallerId> {
        self.all.iter().filter(|(_, subscriber)| is_chosen(subscriber)).map(|(id, _)| *id).collect()
    }

    pub fn of_context(&self) -> Vec<CallerId> {
        self.those(|subscriber| subscriber.context.is_some())
    }

    pub fn of_events(&self) -> Vec<CallerId> {
        self.those(|subscriber| subscriber.watches_events)
    }

    pub fn of_tools(&self) -> Vec<CallerId> {
        self.those(|subscriber| subscriber.watches_tools)
    }

    /// What a plugin has yet to be told. It hears of a change only if it may see it, so timing tells it nothing more.
    pub fn news_for(&mut self, caller: CallerId, held: Caps, desk: &Desk) -> Vec<Message> {
        let Some(subscriber) = self.all.get_mut(&caller) else { return Vec::new() };
        let mut messages = Vec::new();
        let context = describe::context(desk, held);
        if subscriber.context.as_ref() != Some(&context) {
            messages.push(Message::notification("context/changed", json!({"context": context})));
            subscriber.context = Some(context);
        }
        if !held.has(Capability::WorkspaceRead) {
            return messages;
        }
        for prompted in &mut subscriber.prompted {
            let news = match desk.pane(prompted.pane) {
                None => json!({"paneId": prompted.pane, "status": "closed", "running": false}),
                Some(pane) if prompted.told.replace(pane.status()) == Some(pane.status()) => continue,
                Some(pane) => json!({
                    "paneId": prompted.pane, "status": pane.status().name(), "running": pane.exit_code().is_none(),
                    "agent": pane.kind(), "title": prompted.title.as_deref().unwrap_or(pane.title()),
                    "cwd": pane.folder().to_string_lossy(),
                }),
            };
            messages.push(Message::notification("pane/status", news));
        }
        subscriber.prompted.retain(|prompted| desk.pane(prompted.pane).is_some());
        messages
    }

    /// The event for a pane whose status or program is not the one last announced.
    pub fn status_event(&mut self, id: PaneId, desk: &Desk) -> Option<Value> {
        let Some(pane) = desk.pane(id) else {
            self.announced.remove(&id);
            return None;
        };
        let now = (pane.status(), pane.program_name().to_owned());
        if self.announced.insert(id, now.clone()) == Some(now) {
            return None;
        }
        Some(
            json!({"event": "pane.status", "paneId": id, "status": pane.status().name(), "tool": pane.tool(), "process": pane.program_name()}),
        )
    }
}

/// The mux's event in a caller's words, if it is one that callers are told of.
pub(crate) fn public_event(event: &Event, desk: &Desk) -> Option<Value> {
    let mux = &desk.mux;
    let name_of = |id: WorkspaceId| mux.workspace(id).ok().map(|workspace| workspace.name());
    Some(match *event {
        Event::PaneOpened(pane, tab) => json!({"event": "pane.opened", "paneId": pane, "tabId": tab}),
        Event::PaneClosed(pane) => json!({"event": "pane.closed", "paneId": pane}),
        Event::PaneExited(pane, code) => json!({"event": "pane.exited", "paneId": pane, "exitCode": code}),
        Event::PaneRestarted(pane) => json!({"event": "pane.respawned", "paneId": pane}),
        Event::PaneMoved(pane, tab) => json!({"event": "pane.moved", "paneId": pane, "tabId": tab}),
        Event::PaneResized(pane, size) => {
            json!({"event": "pane.resized", "paneId": pane, "width": size.cols, "height": size.rows})
        }
        Event::TabFocused(tab, pane) => json!({"event": "pane.focused", "paneId": pane, "tabId": tab}),
        Event::PaneTitled(pane) => json!({"event": "pane.title", "paneId": pane, "title": desk.pane(pane)?.title()}),
        Event::PaneConfined(pane) => {
            json!({"event": "pane.confined", "paneId": pane, "confined": desk.pane(pane)?.confinement().is_some()})
        }
        Event::PaneChangedFolder(pane) => {
            json!({"event": "pane.cwd", "paneId": pane, "cwd": mux.pane(pane).ok()?.folder().to_string_lossy()})
        }
        Event::TabOpened(tab, workspace) => json!({"event": "tab.opened", "tabId": tab, "workspaceId": workspace.0}),
        Event::TabClosed(tab) => json!({"event": "tab.closed", "tabId": tab}),
        Event::TabRenamed(id) => {
            let tab = mux.tab(id).ok()?;
            json!({"event": "tab.renamed", "tabId": id, "paneId": tab.focus(), "name": desk.tab_name(tab)})
        }
        Event::TabMoved(id, workspace) => {
            json!({"event": "tab.moved", "tabId": id, "workspaceId": workspace.0, "number": mux.tab_number(mux.tab(id).ok()?)})
        }
        Event::TabArranged(id) => {
            let tab = mux.tab(id).ok()?;
            json!({"event": "tab.layout", "tabId": id, "paneId": tab.focus(), "zoomed": tab.is_zoomed(), "synchronized": tab.is_synchronized()})
        }
        Event::WorkspaceSelected(workspace, id) => {
            json!({"event": "tab.selected", "tabId": id, "workspaceId": workspace.0, "paneId": mux.tab(id).ok()?.focus()})
        }
        Event::WorkspaceOpened(id) => json!({"event": "workspace.opened", "workspaceId": id.0, "name": name_of(id)}),
        Event::WorkspaceClosed(id) => json!({"event": "workspace.closed", "workspaceId": id.0}),
        Event::WorkspaceRenamed(id) => json!({"event": "workspace.renamed", "workspaceId": id.0, "name": name_of(id)}),
        Event::ViewAttached(view) => json!({"event": "client.attached", "clientId": view}),
        Event::ViewDetached(view) => json!({"event": "client.detached", "clientId": view}),
        Event::ViewFocused(view, pane) if mux.view(view).ok()?.is_attached() => {
            json!({"event": "client.focused", "clientId": view, "paneId": pane})
        }
        Event::BuffersChanged => json!({"event": "buffers.changed"}),
        Event::ViewFocused(..)
        | Event::PaneMarked(_)
        | Event::ViewUsed(_)
        | Event::KeyboardMoved { .. }
        | Event::LossesForgotten => return None,
    })
}
