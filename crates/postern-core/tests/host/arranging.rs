//! Several views, and who may move their focus.

use crate::SHELL;
use postern_testkit::sim::Sim;
use postern_trust::PaneId;
use postern_vt::Size;
use serde_json::json;

fn size_of(sim: &Sim, pane: PaneId) -> Size {
    sim.host.mux().pane(pane).unwrap().terminal().size()
}

#[test]
fn two_views_have_their_own_tabs_sizes_notices_and_panels() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    let first = sim.view();
    let second = sim.attach(Size::new(50, 10));
    let other = sim.open("tab new");
    assert_eq!([SHELL, other].map(|pane| size_of(&sim, pane)), [Size::new(80, 23), Size::new(50, 10)]);
    sim.run("pane break");
    sim.invoke("plugin/panel", json!({"plugin": "probe"}));
    let screens = sim.host.screens();
    assert_eq!([first, second].map(|view| screens.notice(view).is_some()), [false, true]);
    assert_eq!([first, second].map(|view| screens.panel(view)), [None, Some(plugin)]);
    sim.host.use_view(first);
    assert_eq!(sim.focused(), SHELL);
    sim.host.detach(second);
    assert_eq!(size_of(&sim, other), Size::new(80, 23));
    assert_eq!(sim.events(plugin, "panel/close").len(), 1);
}

#[test]
fn a_program_that_the_user_is_not_with_moves_no_keys() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &["arrange", "run"]);
    let hidden = sim.open("workspace new hidden");
    let beside = sim.open("workspace new here");
    let here = sim.open("pane split");
    for (method, params) in [
        ("pane/focus", json!({"paneId": beside})),
        ("pane/focus", json!({"paneId": hidden})),
        ("pane/zoom", json!({"paneId": beside})),
        ("pane/swap", json!({"paneId": here, "otherId": hidden})),
        ("tab/rotate", json!({"paneId": here})),
        ("pane/break", json!({"paneId": here})),
        ("pane/join", json!({"paneId": here, "to": beside})),
        ("tab/move", json!({"paneId": here, "workspace": "far"})),
        ("pane/split", json!({"paneId": here})),
        ("workspace/switch", json!({"name": "main"})),
        ("client/show", json!({"page": "plugins"})),
        ("client/detach", json!({})),
    ] {
        sim.inband(SHELL, &token, method, params);
        let view = sim.view();
        assert_eq!((sim.focused(), sim.host.take_requests(view)), (here, Vec::new()), "{method}");
    }
}

#[test]
fn a_command_from_outside_takes_no_client_to_another_workspace_unless_told_to() {
    let mut sim = Sim::default();
    let opened = sim.as_owner("tab/new", json!({"workspace": "far"})).unwrap();
    sim.as_owner("pane/focus", opened.clone()).unwrap();
    assert_eq!(sim.focused(), SHELL);
    sim.as_owner("workspace/switch", json!({"name": "far"})).unwrap();
    assert_eq!(json!(sim.focused()), opened["paneId"]);
}

#[test]
fn no_program_brings_the_users_keys_into_a_synchronized_tab() {
    let mut sim = Sim::default();
    sim.set_program(SHELL, "ssh host");
    let token = sim.token(SHELL, "probe", &["arrange", "run"]);
    let chosen = sim.open("pane split");
    sim.inband(SHELL, &token, "pane/split", json!({}));
    sim.run("tab synchronize");
    let typed_in = |sim: &Sim| sim.host.mux().tab_of(sim.focused()).unwrap().panes_typed_in();
    assert_eq!(typed_in(&sim), [chosen, SHELL]);
    let private = sim.open("tab new");
    assert!(sim.inband(SHELL, &token, "pane/join", json!({"paneId": private, "to": chosen}))["error"].is_null());
    assert_eq!(typed_in(&sim), [private]);
}

#[test]
fn a_program_does_not_choose_where_the_user_comes_back_to() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &["arrange"]);
    let left_at = sim.open("pane split");
    sim.run("workspace new away");
    for method in ["pane/focus", "pane/zoom", "client/closePanel"] {
        assert_eq!(sim.inband(SHELL, &token, method, json!({}))["error"]["code"], -32002, "{method}");
    }
    assert_eq!(sim.open("workspace switch main"), left_at);
}
