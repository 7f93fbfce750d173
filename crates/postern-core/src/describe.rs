//! What callers are told about the workspace. Every result and event is built here, from what the caller holds.

use crate::{Desk, PaneInfo, Screens, Settings, VERSION};
use postern_mux::{Rect, Tab, View, Workspace};
use postern_trust::{Capability, Caps, PaneId};
use serde_json::{Value, json};

const LANGUAGE: &str = "en";

const UI_FEATURES: &str = "flow popover card grid tabs table keyValue stat progress callout select checkbox code \
    gridWidths listTree tabClose monoInput completions tabsAdd listSelected flowReorder flowInsert buttonMenu image graph";

pub(crate) fn host(settings: &Settings) -> Value {
    json!({
        "version": VERSION, "apiVersion": postern_plugin::API_VERSION, "language": LANGUAGE,
        "utcOffsetMinutes": settings.utc_offset_minutes, "uiFeatures": UI_FEATURES.split(' ').collect::<Vec<_>>(),
    })
}

/// A pane as the plugin protocol has it.
pub(crate) fn pane(pane: PaneInfo<'_>, held: Caps) -> Value {
    let mut value = json!({
        "id": pane.id(), "kind": pane.kind(), "tool": pane.tool(), "status": pane.status().name(),
        "running": pane.exit_code().is_none(),
    });
    if held.has(Capability::WorkspaceRead) {
        value["title"] = pane.title().into();
        value["cwd"] = pane.folder().to_string_lossy().into();
    }
    if held.has(Capability::SessionRead) {
        value["sessionId"] = pane.session_id().into();
    }
    value
}

fn workspace(desk: &Desk, workspace: &Workspace, held: Caps) -> Value {
    let is_active = active_tab(desk).is_some_and(|tab| tab.workspace() == workspace.id());
    let mut value = json!({"id": workspace.id().0, "active": is_active});
    if held.has(Capability::WorkspaceRead) {
        value["name"] = workspace.name().into();
        value["cwd"] = workspace.folder().to_string_lossy().into();
    }
    value
}

fn active_tab(desk: &Desk) -> Option<&Tab> {
    desk.mux.tab_shown_in(desk.mux.active_view().id()).ok()
}

/// The focused workspace and pane.
pub(crate) fn context(desk: &Desk, held: Caps) -> Value {
    let focused = desk.mux.active_pane();
    json!({
        "workspace": focused.and_then(|id| desk.mux.workspace_of(id).ok()).map(|one| workspace(desk, one, held)),
        "pane": focused.and_then(|id| desk.pane(id)).map(|one| pane(one, held)),
        "language": LANGUAGE,
    })
}

pub(crate) fn empty_context() -> Value {
    json!({"workspace": null, "pane": null, "language": LANGUAGE})
}

/// Every workspace, with its panes and tabs. It is for a holder of `workspace.read`, as are the next two.
pub(crate) fn workspaces(desk: &Desk, held: Caps) -> Value {
    let mux = &desk.mux;
    let describe = |one: &Workspace| {
        let shown = active_tab(desk).filter(|tab| tab.workspace() == one.id()).map_or(one.current_tab(), Tab::id);
        let describe_tab = |tab: &Tab| json!({"number": mux.tab_number(tab), "name": desk.tab_name(tab), "active": tab.id() == shown, "paneIds": tab.panes()});
        let mut value = workspace(desk, one, held);
        value["panes"] =
            mux.panes_in(one).into_iter().filter_map(|id| desk.pane(id)).map(|one| pane(one, held)).collect();
        value["tabs"] = mux.tabs_in(one).map(describe_tab).collect();
        value
    };
    mux.workspaces().map(describe).collect()
}

fn each_tab(desk: &Desk) -> impl Iterator<Item = (&Workspace, &Tab)> {
    desk.mux.workspaces().flat_map(|workspace| desk.mux.tabs_in(workspace).map(move |tab| (workspace, tab)))
}

pub(crate) fn tabs(desk: &Desk) -> Value {
    let focused = active_tab(desk).map(Tab::id);
    let describe = |(workspace, tab): (&Workspace, &Tab)| {
        json!({
            "id": tab.id(), "workspace": workspace.name(), "number": desk.mux.tab_number(tab), "name": desk.tab_name(tab),
            "panes": tab.panes(), "focused": Some(tab.id()) == focused, "width": tab.size().cols, "height": tab.size().rows,
            "zoomed": tab.is_zoomed(), "synchronized": tab.is_synchronized(),
        })
    };
    each_tab(desk).map(describe).collect()
}

/// A command line may hold a secret, so it is given only for a pane that the caller may read.
pub(crate) fn panes(desk: &Desk, held: Caps, may_read: impl Fn(PaneId) -> bool) -> Value {
    let mut panes = Vec::new();
    for (workspace, tab) in each_tab(desk) {
        for (id, Rect { x, y, width, height }) in tab.areas() {
            let Some(info) = desk.pane(id) else { continue };
            let leader = info.foreground().processes.leader();
            let mut value = pane(info, held);
            for (name, number) in [("x", x), ("y", y), ("width", width), ("height", height)] {
                value[name] = number.into();
            }
            value["workspace"] = workspace.name().into();
            value["tab"] = desk.mux.tab_number(tab).into();
            value["focused"] = (desk.mux.active_pane() == Some(id)).into();
            value["zoomed"] = (tab.is_zoomed() && tab.focus() == id).into();
            value["pid"] = leader.map(|leader| leader.id.pid).into();
            value["process"] = info.program_name().into();
            value["exitCode"] = info.exit_code().into();
            value["confined"] = info.confinement().is_some().into();
            value["project"] = info.confinement().and_then(|held| held.project.clone()).into();
            if may_read(id) {
                value["command"] = leader.map(|leader| leader.args.clone()).into();
            }
            panes.push(value);
        }
    }
    panes.into()
}

pub(crate) fn clients(desk: &Desk, screens: &Screens) -> Value {
    let mux = &desk.mux;
    let describe = |view: &View| {
        let client = screens.client(view.id())?;
        let tab = mux.tab_shown_in(view.id()).ok()?;
        Some(json!({
            "id": view.id(), "tty": client.tty, "pid": client.pid, "term": client.term,
            "workspace": mux.workspace(tab.workspace()).ok()?.name(), "tab": mux.tab_number(tab), "paneId": tab.focus(),
            "width": view.size().cols, "height": view.size().rows, "active": view.id() == mux.active_view().id(),
        }))
    };
    let mut views: Vec<&View> = mux.views().iter().collect();
    views.sort_by_key(|view| view.id());
    views.into_iter().filter_map(describe).collect()
}
