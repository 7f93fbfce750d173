//! Every row of the command table, from every way in, with its permission and without.

use crate::SHELL;
use postern_core::{Invocation, Question, Row, Verdict, actions, find_row, rows};
use postern_testkit::inband;
use postern_testkit::sim::{Sim, process};
use postern_trust::{Answer, Capability, Caps, Need};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const FORBIDDEN: i64 = -32001;
const UNAVAILABLE: i64 = -32002;

/// Each method, the permissions that open it, and parameters that aim it outside the caller's own tab.
/// A permission with `|` is either of two. `installed` and `user` are not for anyone to be given.
#[rustfmt::skip]
fn table() -> Vec<(&'static str, &'static str, Value)> {
    let revoke = json!({"Revoke": ["fuzzball:nobody", null]});
    vec![
        ("client/show", "arrange", json!({"page": "help"})),
        ("client/attention", "arrange", json!({})),
        ("client/detach", "arrange", json!({})),
        ("client/list", "workspace.read", json!({})),
        ("client/redraw", "arrange", json!({})),
        ("client/closePanel", "arrange", json!({})),
        ("client/sendPrefix", "user", json!({})),
        ("tab/new", "run", json!({})),
        ("tab/list", "workspace.read", json!({})),
        ("tab/rename", "arrange", json!({"paneId": 2, "name": "n"})),
        ("tab/close", "arrange", json!({"paneId": 2})),
        ("tab/move", "arrange", json!({"paneId": 2, "number": 7})),
        ("tab/layout", "arrange", json!({"paneId": 2, "layout": "down"})),
        ("tab/rotate", "arrange", json!({"paneId": 2})),
        ("tab/synchronize", "arrange", json!({"paneId": 2})),
        ("tab/moveBorder", "arrange", json!({"paneId": 2, "border": 0, "to": 10})),
        ("tab/select", "arrange", json!({"number": 1})),
        ("pane/split", "run", json!({"paneId": 2})),
        ("pane/open", "run", json!({})),
        ("pane/confine", "run", json!({})),
        ("pane/list", "workspace.read", json!({})),
        ("pane/read", "panes.read", json!({"paneId": 2})),
        ("terminal/send", "terminal.write", json!({"paneId": 2, "text": "t"})),
        ("pane/wait", "workspace.read", json!({"paneId": 2, "status": "idle"})),
        ("pane/focus", "arrange", json!({"paneId": 2})),
        ("pane/zoom", "arrange", json!({"paneId": 2})),
        ("pane/close", "run", json!({"paneId": 2, "ask": true})),
        ("terminal/close", "prompt.inject", json!({"paneId": 99})),
        ("pane/swap", "arrange", json!({"paneId": 2, "otherId": 3})),
        ("pane/break", "arrange", json!({"paneId": 2})),
        ("pane/join", "arrange", json!({"paneId": 2, "to": 4})),
        ("pane/resize", "arrange", json!({"paneId": 2, "width": 20})),
        ("pane/title", "arrange", json!({"paneId": 2, "title": "t"})),
        ("pane/respawn", "run", json!({"paneId": 2})),
        ("pane/clearHistory", "terminal.write", json!({"paneId": 2})),
        ("workspace/new", "run", json!({})),
        ("workspace/list", "workspace.read", json!({})),
        ("workspace/switch", "arrange|run", json!({"name": "other"})),
        ("workspace/rename", "arrange", json!({"workspace": "other", "name": "n"})),
        ("workspace/close", "arrange", json!({"name": "other"})),
        ("workspace/watch", "workspace.read", json!({})),
        ("buffer/set", "terminal.write", json!({"text": "t"})),
        ("buffer/show", "panes.read", json!({})),
        ("buffer/list", "panes.read", json!({})),
        ("buffer/delete", "terminal.write", json!({})),
        ("buffer/paste", "terminal.write panes.read", json!({"paneId": 2})),
        ("events/watch", "workspace.read", json!({})),
        ("ui/notify", "notify", json!({"message": "m"})),
        ("prompt/inject", "prompt.inject", json!({"text": "t", "target": "pane", "paneId": 2})),
        ("agent/list", "prompt.inject", json!({})),
        ("session/get", "session.read", json!({"paneId": 2})),
        ("tools/call", "mcp.tools", json!({"name": "none"})),
        ("context/get", "", json!({})),
        ("host/info", "", json!({})),
        ("host/timer", "", json!({"ms": 100})),
        ("plugin/register", "ui|mcp.tools", json!({})),
        ("storage/get", "installed", json!({"key": "k"})),
        ("storage/set", "installed", json!({"key": "k", "value": 1})),
        ("storage/keys", "installed", json!({})),
        ("net/fetch", "net.request", json!({"url": "http://example.test/"})),
        ("ui/setPanel", "ui", json!({"tree": {"type": "divider"}})),
        ("ui/showPanel", "ui", json!({})),
        ("ui/setBadge", "ui", json!({"text": "1"})),
        ("host/openUrl", "ui", json!({"url": "https://example.test/"})),
        ("host/copy", "ui", json!({"text": "t"})),
        ("host/revealPath", "workspace.read", json!({"path": "/tmp"})),
        ("server/stop", "user", json!({})),
        ("link/open", "user", json!({"link": "postern://open/other"})),
        ("grants/list", "user in a pane", json!({})),
        ("grants/change", "user", json!({"change": revoke})),
        ("plugin/list", "user in a pane", json!({})),
        ("plugin/change", "user", json!({"change": {"Enable": {"id": "other", "enabled": false}}})),
        ("plugin/run", "user", json!({"plugin": "other", "command": "go"})),
        ("plugin/panel", "user", json!({"plugin": "other"})),
        ("plugin/restart", "user", json!({"plugin": "other"})),
        ("plugin/log", "user", json!({"plugin": "other"})),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Installed,
    InBand,
    /// A command in a pane, for which the user is asked as it needs things.
    Socket,
    /// The same, after `ask` under a name.
    NamedSocket,
    Outside,
}

/// The caller is in pane 1, with the user. Another tab has an agent in pane 2 and a shell; another workspace has pane 4.
fn scene() -> Sim {
    let mut sim = Sim::default();
    sim.plugin("other", json!({}));
    let agent = sim.agent("claude");
    for line in ["pane split --right", "pane focus 2", "workspace new other", "buffer set kept", "pane focus 1"] {
        sim.run(line);
    }
    sim.typed(agent);
    sim
}

/// All that a refused call must leave as it was.
fn state(sim: &mut Sim) -> Value {
    let lists = ["pane/list", "tab/list", "workspace/list", "client/list", "buffer/list"]
        .map(|list| sim.as_owner(list, json!({})));
    let typed = sim.typed(postern_trust::PaneId(2));
    let view = sim.view();
    let requests = sim.host.take_requests(view).len();
    let shown = (sim.panel().is_some(), sim.host.plugins().badges().count(), sim.host.screens().notices(view).count());
    json!([
        lists,
        typed,
        requests,
        shown,
        sim.spawned.len(),
        sim.has_exited,
        sim.state_of("other"),
        sim.dialogs().len()
    ])
}

fn declarable(caps: Caps) -> Vec<&'static str> {
    let own_tab = [Capability::ScreenRead, Capability::ScrollbackRead, Capability::ShellType];
    caps.iter().filter(|one| one.is_enforced() && !own_tab.contains(one)).map(Capability::name).collect()
}

/// The user grants what is in `given`, and confirms if `confirms`. Returns the error, and whether anything changed.
fn try_call(way: Way, given: Caps, confirms: bool, method: &str, params: &Value) -> (Value, bool) {
    let mut sim = scene();
    let mut token = String::new();
    let caller = match way {
        Way::Installed => {
            let tools =
                if given.has(Capability::McpTools) { json!([{"name": "t", "description": "d"}]) } else { json!([]) };
            let contributes = json!({"tools": tools, "commands": [{"id": "go", "title": "Go"}]});
            let plugin = sim.plugin("probe", json!({"permissions": declarable(given), "contributes": contributes}));
            sim.gesture("probe");
            plugin
        }
        Way::Outside => sim.owner(),
        _ => sim.guest(SHELL, process(9, "sh tool.sh")),
    };
    if way == Way::InBand {
        token = sim.token(SHELL, "probe", &given.names());
    } else if way == Way::NamedSocket {
        sim.socket(caller, "ask", json!({"name": "probe", "caps": given, "wantsPower": true, "hasTerminal": true}));
        sim.decide(Answer::Once);
        sim.response(caller);
    }
    // Its popup asks to see the workspace as well.
    let given = if method == "workspace/new" { given.with(Capability::WorkspaceRead.into()) } else { given };
    let before = state(&mut sim);
    let mut response = match way {
        Way::Installed => sim.call(caller, method, params.clone()),
        Way::InBand => sim.inband(SHELL, &token, method, params.clone()),
        _ => sim.socket(caller, method, params.clone()),
    };
    while let Some(dialog) = sim.dialogs().first() {
        match dialog.question() {
            Question::Approval { request, .. } if given.covers(request.caps.everywhere()) => sim.decide(Answer::Once),
            Question::Confirm { .. } if confirms => sim.answer(Verdict::Confirm),
            _ => sim.answer(Verdict::Refuse),
        }
    }
    sim.pass(300);
    if !response.is_object() {
        response =
            if way == Way::InBand { inband::payload(&inband::bodies(&sim.typed(SHELL))) } else { sim.response(caller) };
    }
    assert!(response.get("result").is_some() != response.get("error").is_some(), "{method} by {way:?}: {response}");
    (response["error"]["code"].take(), state(&mut sim) != before)
}

/// The error that a permitted call still gets, by the method's own rule.
fn own_error(method: &str, way: Way) -> Value {
    let is_socket = !matches!(way, Way::Installed | Way::InBand);
    match method {
        "terminal/close" => json!(-32602),
        "tools/call" => json!(if is_socket { -32602 } else { UNAVAILABLE }),
        "plugin/register" if way != Way::InBand => json!(UNAVAILABLE),
        "workspace/watch" if is_socket => json!(UNAVAILABLE),
        _ => Value::Null,
    }
}

fn caps(names: &str) -> Caps {
    names.split(['|', ' ']).filter_map(Capability::parse).map(|(capability, _)| capability).collect()
}

fn check_way(way: Way) {
    let listed: BTreeSet<&str> = table().iter().map(|row| row.0).collect();
    assert_eq!(listed, rows().iter().map(Row::name).collect(), "give each command a row here");
    for (method, needed, params) in table() {
        let allowed = |given, confirms| {
            assert_eq!(try_call(way, given, confirms, method, &params).0, own_error(method, way), "{method} by {way:?}")
        };
        let refused = |given, confirms| {
            assert_eq!(
                try_call(way, given, confirms, method, &params),
                (json!(FORBIDDEN), false),
                "{method} by {way:?}"
            )
        };
        match (needed, way) {
            ("installed", Way::Installed) | ("user in a pane", Way::Socket | Way::NamedSocket) => {
                allowed(Caps::NONE, false)
            }
            ("installed", _) => refused(Caps::ALL, true),
            (_, Way::Outside) | ("", _) => allowed(Caps::NONE, way == Way::Outside && needed == "ui"),
            ("user" | "user in a pane", Way::Installed | Way::InBand) => refused(Caps::ALL, true),
            ("user", _) => {
                refused(Caps::ALL, false);
                allowed(Caps::NONE, true);
            }
            ("ui" | "notify" | "ui|mcp.tools", Way::Installed) => allowed(Caps::NONE, true),
            _ => {
                for one in needed.split(' ') {
                    refused(Caps::ALL.without(caps(one)), true);
                }
                allowed(caps(needed.split('|').next().unwrap()), true);
            }
        }
    }
}

#[test]
fn an_installed_plugin_has_each_command_with_its_permission_and_no_other() {
    check_way(Way::Installed);
}

#[test]
fn an_in_band_plugin_has_each_command_with_its_permission_and_no_other() {
    check_way(Way::InBand);
}

#[test]
fn a_command_in_a_pane_has_each_command_with_its_permission_and_no_other() {
    check_way(Way::Socket);
    check_way(Way::NamedSocket);
}

#[test]
fn the_user_has_each_command_from_outside() {
    check_way(Way::Outside);
}

#[test]
fn each_row_names_what_it_needs() {
    for (method, needed, params) in table() {
        let needs = find_row(method).unwrap().needs(&params);
        let named = needs.iter().fold(Caps::NONE, |all, need| all.with(need.reach().anywhere));
        assert_eq!(named, caps(needed), "{method}");
        assert_eq!(needs == [Need::Ownership], needed.starts_with("user"), "{method}");
    }
}

#[test]
fn the_users_hand_has_each_command_that_has_words() {
    for (method, _, params) in table().into_iter().filter(|row| find_row(row.0).unwrap().words().is_some()) {
        let mut sim = scene();
        sim.invoke(method, params);
        sim.pass(300);
        let complaint = sim
            .notice()
            .filter(|notice| notice.tone != postern_plugin::tree::Tone::Info)
            .map(|notice| notice.text.as_str());
        assert_eq!(complaint, (method == "events/watch").then_some("that is for a plugin or a script"), "{method}");
        assert!(sim.dialogs().is_empty(), "{method}");
    }
}

#[test]
fn every_definition_is_sound_and_every_action_is_a_command() {
    postern_core::command_line(clap::Command::new("postern"), |_, command| command).debug_assert();
    for row in rows() {
        row.command().debug_assert();
        assert!(row.summary().len() > 10, "{} has no help", row.name());
    }
    for action in actions() {
        let line = action.line.replace("{pane}", "1").replace("{workspace}", "main").replace("{answer}", "2");
        assert!(Invocation::parse(&Invocation::words(&line).unwrap()).is_ok(), "{line}");
    }
    let mut keys: Vec<&str> = actions().flat_map(|action| action.keys.iter().copied().chain([action.name])).collect();
    keys.sort_unstable();
    assert!(keys.windows(2).all(|pair| pair[0] != pair[1]), "a key or a name is used twice");
}

#[test]
fn a_misspelt_parameter_is_refused_and_not_passed_over() {
    let mut sim = scene();
    let refusal = sim.as_owner("terminal/send", json!({"pane_id": 2, "text": "rm x", "submit": true}));
    assert_eq!(refusal, Err("params: expected only paneId, text, keys, submit".into()));
    assert!(sim.as_owner("pane/open", json!({"dir": "sub"})).is_err());
    assert_eq!((sim.typed(SHELL).as_str(), sim.spawned.len()), ("", 4));
}
