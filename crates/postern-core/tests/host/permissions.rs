use crate::SHELL;
use postern_core::{CallerId, Command, Direction, METHODS, OwnerRequest, Peer, SocketRole, Verdict};
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Consent, PluginChange};
use postern_testkit::sim::{Sim, process};
use postern_trust::{Answer, Capability, GrantChange, GrantKey, PaneId, ProcessId};
use serde_json::{Value, json};

/// Every method, the permission that opens it on pane 2, which holds an agent in another tab, and valid parameters.
/// `None` needs nothing; `"installed"` is what only an installed plugin has.
fn table() -> Vec<(&'static str, Option<&'static str>, Value)> {
    vec![
        ("context/get", None, json!({})),
        ("host/info", None, json!({})),
        ("host/timer", None, json!({"ms": 100})),
        ("plugin/register", Some("ui"), json!({})),
        ("storage/get", Some("installed"), json!({"key": "k"})),
        ("storage/set", Some("installed"), json!({"key": "k", "value": 1})),
        ("storage/keys", Some("installed"), json!({})),
        ("net/fetch", Some("net.request"), json!({"url": "http://example.test/"})),
        ("ui/notify", Some("notify"), json!({"message": "m"})),
        ("ui/setPanel", Some("ui"), json!({"tree": {"type": "divider"}})),
        ("ui/showPanel", Some("ui"), json!({})),
        ("ui/setBadge", Some("ui"), json!({"text": "1"})),
        ("host/openUrl", Some("ui"), json!({"url": "https://example.test/"})),
        ("host/copy", Some("ui"), json!({"text": "t"})),
        ("host/revealPath", Some("workspace.read"), json!({"path": "/tmp"})),
        ("workspace/list", Some("workspace.read"), json!({})),
        ("workspace/watch", Some("workspace.read"), json!({})),
        ("pane/read", Some("panes.read"), json!({"paneId": 2})),
        ("terminal/send", Some("terminal.write"), json!({"paneId": 2, "text": "t"})),
        ("pane/wait", Some("workspace.read"), json!({"paneId": 2, "status": "idle"})),
        ("pane/open", Some("run"), json!({})),
        ("pane/close", Some("run"), json!({"paneId": 99})),
        ("prompt/inject", Some("prompt.inject"), json!({"text": "t", "target": "pane", "paneId": 2})),
        ("agent/list", Some("prompt.inject"), json!({})),
        ("terminal/close", Some("prompt.inject"), json!({"paneId": 99})),
        ("session/get", Some("session.read"), json!({"paneId": 2})),
        ("tools/call", Some("mcp.tools"), json!({"name": "none"})),
    ]
}

const ONLY_IN_A_HELLO: [&str; 10] = [
    "screen.read",
    "scrollback.read",
    "shell.type",
    "files.read",
    "files.write",
    "models.download",
    "remote.read",
    "agent.use",
    "prefs.write",
    "net.fetch",
];

/// The error that a permitted call still gets, by the method's own rule.
fn own_error(method: &str, installed: bool) -> Value {
    match method {
        "pane/close" | "terminal/close" => json!(-32602),
        "tools/call" => json!(-32002),
        "plugin/register" if installed => json!(-32002),
        _ => Value::Null,
    }
}

fn try_call(installed: bool, caps: &[&str], method: &str, params: &Value) -> Value {
    let mut sim = Sim::default();
    let agent = sim.agent("claude");
    let mut response = if installed {
        let tools = json!({"tools": if caps.contains(&"mcp.tools") { json!([{"name": "t", "description": "d"}]) } else { json!([]) }});
        let plugin = sim.plugin("probe", json!({"permissions": caps, "contributes": tools}));
        let response = sim.call(plugin, method, params.clone());
        sim.pass(300);
        if response.is_null() { sim.response(plugin) } else { response }
    } else {
        let token = sim.token(SHELL, "probe", caps);
        let response = sim.inband(SHELL, &token, method, params.clone());
        sim.pass(300);
        if response == "" {
            postern_testkit::inband::payload(&postern_testkit::inband::bodies(&sim.typed(SHELL)))
        } else {
            response
        }
    };
    if response["error"]["code"] == -32001 {
        assert_eq!(
            (sim.typed(agent).as_str(), sim.spawned.len(), sim.host.dialogs().len()),
            ("", 2, 0),
            "{method} acted"
        );
    }
    assert!(response.get("result").is_some() != response.get("error").is_some(), "{method}: {response}");
    response["error"].take()
}

#[test]
fn every_method_opens_with_its_permission_and_no_other() {
    let listed: Vec<&str> = table().iter().map(|row| row.0).collect();
    assert_eq!(listed, METHODS.iter().map(|method| method.name).collect::<Vec<_>>(), "give each method a row here");
    for (method, needed, params) in table() {
        for installed in [true, false] {
            let declarable = |name: &&str| !installed || !ONLY_IN_A_HELLO.contains(name);
            let free = needed.is_none() || installed && matches!(needed, Some("installed" | "ui" | "notify"));
            let opens = |name: &&str| Some(*name) == needed || method == "plugin/register" && *name == "mcp.tools";
            let others: Vec<&str> =
                Capability::all().map(Capability::name).filter(declarable).filter(|name| !opens(name)).collect();
            if !free {
                let error = try_call(installed, &others, method, &params);
                assert_eq!(error["code"], -32001, "{method}, installed: {installed}");
                assert!(error["message"].as_str().unwrap().contains(needed.unwrap()), "{method}: {error}");
            }
            if free || needed != Some("installed") {
                let error = try_call(installed, Vec::from_iter(needed.filter(|_| !free)).as_slice(), method, &params);
                assert_eq!(error["code"], own_error(method, installed), "{method}, installed: {installed}: {error}");
            }
        }
    }
}

#[test]
fn unknown_and_unsupported_methods_are_told_apart() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["files"]}));
    for method in ["files/read", "media/svgToPng", "browser/open", "terminal/setProxy", "workspace/instances"] {
        assert_eq!(sim.call(plugin, method, json!({}))["error"]["code"], -32002);
    }
    assert_eq!(sim.call(plugin, "owner", json!("Stop"))["error"]["code"], -32601);
    assert_eq!(
        sim.call(plugin, "terminal/send", json!({"text": 5}))["error"]["code"],
        -32001,
        "permission comes before parameters"
    );
}

#[test]
fn its_own_tab_is_the_tab_locally_and_one_pane_from_another_host() {
    for (program, reaches_sibling) in [("bash", true), ("ssh host", false), ("tmux", false)] {
        let mut sim = Sim::default();
        let (sibling, elsewhere) = (sim.open(Command::Split(Direction::Right)), sim.open(Command::NewTab));
        sim.set_program(SHELL, program);
        let token = sim.token(SHELL, "probe", &["screen.read", "shell.type"]);
        for (pane, reached) in [(SHELL, true), (sibling, reaches_sibling), (elsewhere, false), (PaneId(99), false)] {
            for method in ["pane/read", "terminal/send"] {
                let response = sim.inband(SHELL, &token, method, json!({"paneId": pane, "text": "x"}));
                assert_eq!(
                    response["error"]["code"],
                    if reached { Value::Null } else { json!(-32001) },
                    "{program} {method} {pane:?}"
                );
            }
        }
        let error = sim.inband(SHELL, &token, "pane/read", json!({"history": true}))["error"].take();
        assert_eq!(error["message"], "this call needs the permission scrollback.read");
    }
}

#[test]
fn context_results_and_events_hold_only_what_was_granted() {
    for (permissions, folders, sessions) in
        [(vec![], false, false), (vec!["workspace.read"], true, false), (vec!["session.read"], false, true)]
    {
        let mut sim = Sim::default();
        let plugin =
            sim.plugin("probe", json!({"permissions": ([permissions.clone(), vec!["prompt.inject"]].concat())}));
        let agent = sim.agent("claude");
        sim.host.run(Command::RenameWorkspace("secret-name".into()));
        sim.output(agent, "\x1b]0;secret-title\x07\x1b]7501;state=working\x07");
        let mut seen = vec![sim.call(plugin, "prompt/inject", json!({"text": "t", "target": "active"}))];
        seen.extend(["context/get", "workspace/list", "session/get"].map(|method| sim.call(plugin, method, json!({}))));
        sim.gesture("probe");
        sim.link("postern://plugin/probe").unwrap();
        sim.link("postern://open/probe").unwrap();
        seen.extend(sim.received(plugin));
        let all = json!(seen).to_string();
        for (secret, shown) in [
            ("secret-folder", folders),
            ("secret-title", folders),
            ("secret-name", folders),
            ("pane/status", folders),
            ("secret-session", sessions),
        ] {
            assert_eq!(all.contains(secret), shown, "{secret} with {permissions:?}");
        }
        if permissions.is_empty() {
            let pane = json!({"id": 2, "kind": "claude", "tool": "claude", "status": "working", "running": true});
            assert_eq!(
                seen[1]["result"],
                json!({"workspace": {"id": 1, "active": true}, "pane": pane, "language": "en"})
            );
            sim.output(agent, "\x1b]0;another\x07");
            assert_eq!(sim.received(plugin), [] as [Value; 0], "not even that a title changed");
        }
    }
}

#[test]
fn delayed_work_checks_again() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["terminal.write", "workspace.read"]}));
    sim.set_program(SHELL, "python3");
    assert_eq!(sim.call(plugin, "pane/wait", json!({"status": "idle"})), Value::Null);
    sim.call(plugin, "terminal/send", json!({"text": "ls", "submit": true}));
    let caps = [Capability::TerminalWrite, Capability::WorkspaceRead].into_iter().collect();
    sim.host.change_plugin(PluginChange::Revoke { id: "probe".into(), caps }, |_, _| {});
    sim.pass(1000);
    assert_eq!(sim.typed(SHELL), "ls");
    assert_eq!(sim.response(plugin)["error"]["code"], -32001);
    sim.set_program(SHELL, "claude");
    assert_eq!(sim.response(plugin)["error"]["code"], -32001);
}

#[test]
fn a_plugin_runs_only_while_its_consent_covers_its_manifest() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    for added in [json!({"permissions": ["run"]}), json!({"sandbox": {"network": true}})] {
        let mut other = Sim::default();
        other.plugin("probe", added);
        sim.installed[0].manifest = other.installed[0].manifest.clone();
        sim.host.rescan_plugins();
        sim.settle();
        assert_eq!(sim.state_of("probe"), "not accepted");
        assert!(sim.host.restart_plugin("probe").is_err());
    }
}

#[test]
fn with_no_sandbox_only_full_access_runs_a_plugin() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.host.configure(|settings| settings.sandbox_problem = Some("no Landlock".into()));
    assert!(sim.host.restart_plugin("probe").unwrap_err().contains("cannot be confined (no Landlock)"));
    sim.installed[0].consent.as_mut().unwrap().full_access = true;
    sim.host.load_plugins(Ok(sim.installed.clone()));
    assert_eq!(sim.host.restart_plugin("probe"), Ok(()));
}

#[test]
fn opening_and_copying_act_at_once_only_within_ten_seconds_of_the_user() {
    for (wait, at_once) in [(9999, true), (10_000, false)] {
        let mut sim = Sim::default();
        let plugin = sim.plugin("probe", json!({}));
        sim.gesture("probe");
        sim.pass(wait);
        sim.call(plugin, "host/copy", json!({"text": "hi"}));
        sim.call(plugin, "host/openUrl", json!({"url": "https://example.test/"}));
        assert_eq!(sim.call(plugin, "host/openUrl", json!({"url": "https://example.test/"}))["error"]["code"], -32002);
        sim.desktop.retain(|deed| !deed.starts_with("alert"));
        if !at_once {
            assert!(sim.desktop.is_empty());
            sim.answer(Verdict::Confirm);
            sim.answer(Verdict::Confirm);
        }
        assert_eq!(sim.desktop, ["copy aGk=", "open https://example.test/"]);
    }
}

/// A command of a script's, in the first pane.
fn guest(sim: &mut Sim) -> CallerId {
    sim.guest(SHELL, process(9, "sh tool.sh"))
}

#[test]
fn a_socket_caller_gets_one_popup_for_each_thing_that_it_needs() {
    let mut sim = Sim::default();
    let first = guest(&mut sim);
    assert_eq!(sim.socket(first, "pane/read", json!({})), Value::Null);
    sim.answer(Verdict::Answer(Answer::Once));
    assert_eq!(sim.response(first)["result"], json!({"text": ""}));
    let again = guest(&mut sim);
    assert!(sim.socket(again, "pane/read", json!({}))["result"].is_object());
    let other_program = sim.guest(SHELL, process(10, "agent"));
    let no_pane = sim.host.connect(Peer::Unplaced(ProcessId::default(), "in no pane"), SocketRole::Command);
    for (caller, method) in [(again, "terminal/send"), (other_program, "pane/read"), (no_pane, "pane/read")] {
        assert_eq!(sim.socket(caller, method, json!({"text": "x"})), Value::Null);
        sim.answer(Verdict::Refuse);
        assert_eq!((sim.response(caller)["error"]["code"].take(), sim.host.dialogs().len()), (json!(-32001), 0));
    }
}

#[test]
fn an_owners_command_from_a_pane_waits_for_the_user() {
    let mut sim = Sim::default();
    sim.host.change_grants(GrantChange::Never(GrantKey::local("evil")), |_, _| {});
    let (caller, lift) =
        (guest(&mut sim), OwnerRequest::ChangeGrants(GrantChange::Revoke(GrantKey::local("evil"), None)));
    for (verdict, left) in [(Verdict::Refuse, 1), (Verdict::Confirm, 0)] {
        assert_eq!(sim.socket(caller, "owner", json!(lift)), Value::Null);
        sim.answer(verdict);
        assert_eq!((sim.saved.grants.len(), sim.response(caller)["error"].is_null()), (left, left == 0));
    }
}

#[test]
fn the_audit_has_each_decision_and_call_and_no_content() {
    let mut sim = Sim::default();
    sim.output(SHELL, "CONTENT");
    let token = sim.token(SHELL, "probe", &["screen.read"]);
    sim.inband(SHELL, &token, "pane/read", json!({}));
    assert_eq!(sim.host.activity(), Some("probe read pane 1"));
    sim.inband(SHELL, &token, "terminal/send", json!({"text": "CONTENT"}));
    let record = |action, capability, allowed| json!({"who": "probe", "origin": "local", "action": action, "capabilities": [capability], "pane": 1, "allowed": allowed});
    let expected = [
        record("request: once", "screen.read", true),
        record("pane/read", "screen.read", true),
        record("terminal/send", "shell.type", false),
    ];
    assert_eq!(json!(sim.audit), json!(expected));
}

#[test]
fn parameters_by_position_are_refused() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &["screen.read", "run"]);
    for (method, params) in [("pane/read", json!([true])), ("pane/open", json!([null, null, null, null]))] {
        assert_eq!(sim.inband(SHELL, &token, method, params)["error"]["message"], "params: expected an object");
    }
}

#[test]
fn leave_for_webassembly_covers_no_process_and_no_sandbox() {
    let parse =
        |fields: &str| Manifest::parse(&format!(r#"{{"id":"aa","name":"A","version":"1","main":"m.wasm",{fields}}}"#));
    let consent = Consent::new(&parse(r#""runtime":"wasm""#).unwrap(), false);
    assert!(!consent.covers(&parse(r#""runtime":"python""#).unwrap()));
    assert!(parse(r#""runtime":"wasm","sandbox":{"network":true}"#).unwrap_err().starts_with("sandbox: "));
}

#[test]
fn a_rescan_that_ends_late_gives_back_nothing_that_was_taken_away() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.host.change_plugin(PluginChange::Enable { id: "probe".into(), enabled: false }, |_, _| {});
    sim.host.load_plugins(Ok(sim.installed.clone()));
    assert_eq!(sim.state_of("probe"), "disabled");
}

#[test]
fn never_is_for_the_name_whichever_key_it_is_given() {
    let mut sim = Sim::default();
    sim.host.change_grants(GrantChange::Never(GrantKey::try_from("ssh:me@far:22/pest".to_owned()).unwrap()), |_, _| {});
    assert!(sim.fuzzball(SHELL, "ph;id=1,name=pest")[0].contains("denied by the user"));
    assert_eq!(sim.saved.grants.keys().collect::<Vec<_>>(), [&GrantKey::local("pest")]);
}

#[test]
fn a_link_from_a_pane_takes_the_screen_only_when_confirmed() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.plugin("off", json!({}));
    sim.host.change_plugin(PluginChange::Enable { id: "off".into(), enabled: false }, |_, _| {});
    let caller = guest(&mut sim);
    let is_confirmed = |sim: &mut Sim, route: &str| {
        let waits =
            sim.socket(caller, "owner", json!(OwnerRequest::Open { link: format!("postern://{route}") })).is_null();
        waits.then(|| (sim.answer(Verdict::Confirm), sim.response(caller))).is_some()
    };
    let routes = ["plugins", "open/probe", "plugin/off/x", "plugin/probe/x"];
    assert_eq!(routes.map(|route| is_confirmed(&mut sim, route)), [true, true, true, false]);
    sim.host.change_grants(GrantChange::Never(GrantKey::local("cli")), |_, _| {});
    assert!(is_confirmed(&mut sim, "plugin/probe/x"));
}

#[test]
fn one_click_opens_one_folder_and_leaves_few_notices() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["workspace.read"]}));
    sim.gesture("probe");
    for _ in 0..20 {
        sim.call(plugin, "host/revealPath", json!({"path": "/tmp"}));
        sim.call(plugin, "host/copy", json!({"text": "hi"}));
    }
    assert_eq!(
        (sim.desktop.iter().filter(|deed| deed.starts_with("open")).count(), sim.host.notices().count()),
        (1, 1)
    );
    sim.pass(700);
    let long = format!("https://example.test/?body=a b{}", "c".repeat(8000));
    sim.call(plugin, "host/openUrl", json!({"url": long}));
    assert_eq!(sim.desktop.last(), Some(&format!("open {}", long.replace(' ', "%20"))));
}
