use crate::SHELL;
use postern_core::{CallerId, Peer, SocketRole, Verdict};
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Consent, PluginChange};
use postern_testkit::sim::{Sim, process};
use postern_trust::{Answer, Capability, GrantChange, GrantKey, PaneId, ProcessId};
use serde_json::{Value, json};

#[test]
fn unknown_and_unsupported_methods_are_told_apart() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["files"]}));
    for method in ["files/read", "media/svgToPng", "browser/open", "terminal/setProxy", "workspace/instances"] {
        assert_eq!(sim.call(plugin, method, json!({}))["error"]["code"], -32002);
    }
    assert_eq!(sim.call(plugin, "no/such", json!({}))["error"]["code"], -32601);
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
        let (sibling, elsewhere) = (sim.open("pane split --right"), sim.open("tab new"));
        sim.set_program(SHELL, program);
        let token = sim.token(SHELL, "probe", &["screen.read", "shell.type"]);
        for (pane, reached) in [(SHELL, true), (sibling, reaches_sibling), (elsewhere, false), (PaneId(99), false)] {
            for (method, params) in
                [("pane/read", json!({"paneId": pane})), ("terminal/send", json!({"paneId": pane, "text": "x"}))]
            {
                let response = sim.inband(SHELL, &token, method, params);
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
        sim.run("workspace rename secret-name");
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
    sim.change_plugin(PluginChange::Revoke { id: "probe".into(), caps });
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
        assert!(sim.restart("probe").is_err());
    }
}

#[test]
fn with_no_sandbox_only_full_access_runs_a_plugin() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.host.configure(|settings| settings.sandbox_problem = Some("no Landlock".into()));
    assert!(sim.restart("probe").unwrap_err().contains("cannot be confined (no Landlock)"));
    sim.installed[0].consent.as_mut().unwrap().full_access = true;
    sim.host.load_plugins(Ok(sim.installed.clone()));
    assert_eq!(sim.restart("probe"), Ok(()));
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
    sim.decide(Answer::Once);
    assert_eq!(sim.response(first)["result"], json!({"text": ""}));
    let again = guest(&mut sim);
    assert!(sim.socket(again, "pane/read", json!({}))["result"].is_object());
    let other_program = sim.guest(SHELL, process(10, "agent"));
    let no_pane = sim.host.connect(Peer::Unplaced(ProcessId::default(), "in no pane"), SocketRole::Command);
    for (caller, method) in [(again, "terminal/send"), (other_program, "pane/read"), (no_pane, "pane/read")] {
        assert_eq!(sim.socket(caller, method, json!({})), Value::Null);
        sim.answer(Verdict::Refuse);
        assert_eq!((sim.response(caller)["error"]["code"].take(), sim.dialogs().len()), (json!(-32001), 0));
    }
}

#[test]
fn an_owners_command_from_a_pane_waits_for_the_user() {
    let mut sim = Sim::default();
    sim.change_grants(GrantChange::Never(GrantKey::local("evil")));
    let (caller, lift) = (guest(&mut sim), GrantChange::Revoke(GrantKey::local("evil"), None));
    for (verdict, left) in [(Verdict::Refuse, 1), (Verdict::Confirm, 0)] {
        assert_eq!(sim.socket(caller, "grants/change", json!({"change": lift})), Value::Null);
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
    assert_eq!(sim.host.screens().activity(), Some("probe read pane 1"));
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
    sim.change_plugin(PluginChange::Enable { id: "probe".into(), enabled: false });
    sim.host.load_plugins(Ok(sim.installed.clone()));
    assert_eq!(sim.state_of("probe"), "disabled");
}

#[test]
fn never_is_for_the_name_whichever_key_it_is_given() {
    let mut sim = Sim::default();
    sim.change_grants(GrantChange::Never(GrantKey::try_from("ssh:me@far:22/pest".to_owned()).unwrap()));
    assert!(sim.fuzzball(SHELL, "ph;id=1,name=pest")[0].contains("denied by the user"));
    assert_eq!(sim.saved.grants.keys().collect::<Vec<_>>(), [&GrantKey::local("pest")]);
}

#[test]
fn a_link_from_a_pane_takes_the_screen_only_when_confirmed() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.plugin("off", json!({}));
    sim.change_plugin(PluginChange::Enable { id: "off".into(), enabled: false });
    let caller = guest(&mut sim);
    let is_confirmed = |sim: &mut Sim, route: &str| {
        let waits = sim.socket(caller, "link/open", json!({"link": format!("postern://{route}")})).is_null();
        waits.then(|| (sim.answer(Verdict::Confirm), sim.response(caller))).is_some()
    };
    let routes = ["plugins", "open/probe", "plugin/off/x", "plugin/probe/x"];
    assert_eq!(routes.map(|route| is_confirmed(&mut sim, route)), [true, true, true, false]);
    sim.change_grants(GrantChange::Never(GrantKey::local("cli")));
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
        (
            sim.desktop.iter().filter(|deed| deed.starts_with("open")).count(),
            sim.host.screens().notices(sim.view()).count()
        ),
        (1, 1)
    );
    sim.pass(700);
    let long = format!("https://example.test/?body=a b{}", "c".repeat(8000));
    sim.call(plugin, "host/openUrl", json!({"url": long}));
    assert_eq!(sim.desktop.last(), Some(&format!("open {}", long.replace(' ', "%20"))));
}
