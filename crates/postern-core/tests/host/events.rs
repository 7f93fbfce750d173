//! Following what happens, and waiting for it.

use crate::SHELL;
use postern_core::{EVENTS, Exit};
use postern_plugin::registry::PluginChange;
use postern_testkit::sim::Sim;
use postern_trust::Capability;
use postern_vt::Size;
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn each_documented_event_is_sent_with_its_fields() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["workspace.read", "panes.read"]}));
    sim.call(plugin, "events/watch", json!({}));
    let lines = "pane split --keep --confined -- make; pane break; tab rename t; tab move --number 5; pane split; pane title t; \
        workspace new w; workspace rename x; workspace close; buffer set b; pane respawn 2";
    for line in lines.split("; ") {
        sim.run(line);
    }
    sim.system.borrow_mut().folders.insert(101, Some("/elsewhere".into()));
    sim.output(SHELL, "\x07\x1b]9;hello\x07");
    sim.host.pane_exited(postern_trust::PaneId(2), Exit::Code(3));
    let view = sim.attach(Size::new(40, 10));
    sim.host.detach(view);
    sim.pass(100);
    sim.change_plugin(PluginChange::Revoke { id: "probe".into(), caps: Capability::WorkspaceRead.into() });
    sim.run("tab new");
    let events = sim.events(plugin, "event");
    for (name, fields, _) in EVENTS.iter().filter(|known| known.0 != "server.stopped") {
        let event = events.iter().find(|event| event["event"] == *name).unwrap_or_else(|| panic!("no {name}"));
        let documented: BTreeSet<&str> =
            fields.split([',', ' ', '?']).filter(|field| !field.is_empty()).chain(["event"]).collect();
        assert_eq!(event.as_object().unwrap().keys().map(String::as_str).collect::<BTreeSet<_>>(), documented);
    }
    assert!(events.iter().all(|event| EVENTS.iter().any(|known| event["event"] == known.0)));
    assert_eq!(events.last(), Some(&json!({"event": "watch.ended"})));
}

#[test]
fn a_notices_text_is_only_for_those_who_may_read_its_pane() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["workspace.read"]}));
    sim.call(plugin, "events/watch", json!({}));
    sim.output(SHELL, "\x1b]9;secret\x07");
    assert_eq!(sim.events(plugin, "event"), [json!({"event": "pane.notice", "paneId": 1})]);
    let listed = sim.call(plugin, "pane/list", json!({}));
    assert_eq!((&listed["result"][0]["process"], listed["result"][0].get("command")), (&json!("bash"), None));
}

#[test]
fn a_wait_finds_text_that_scrolls_past_and_not_text_that_had_gone() {
    let mut sim = Sim::default();
    let filler = "line\r\n".repeat(500);
    sim.output(SHELL, &format!("ready\r\n{filler}"));
    let owner = sim.owner();
    assert!(sim.socket(owner, "pane/wait", json!({"text": "ready"})).is_null());
    sim.output(SHELL, &format!("{filler}{}rea", "x".repeat(78)));
    assert!(sim.response(owner).is_null());
    sim.output(SHELL, &format!("dy\r\n{filler}"));
    assert_eq!(sim.response(owner)["result"], json!({"paneId": 1, "found": true, "timedOut": false}));
    sim.socket(owner, "pane/wait", json!({"text": "never", "timeoutMs": 50}));
    sim.pass(50);
    assert_eq!(sim.response(owner)["result"], json!({"paneId": 1, "found": false, "timedOut": true}));
}

#[test]
fn a_commands_notices_wait_their_turn() {
    let mut sim = Sim::default();
    let caller = sim.guest(SHELL, postern_testkit::sim::process(9, "sh tool.sh"));
    sim.socket(caller, "ui/notify", json!({"message": "a"}));
    sim.decide(postern_trust::Answer::Once);
    sim.response(caller);
    assert!(sim.socket(caller, "ui/notify", json!({"message": "b"})).is_null());
    sim.pass(700);
    assert_eq!(sim.host.screens().notices(sim.view()).collect::<Vec<_>>(), ["cli (pane 1): a", "cli (pane 1): b"]);
}
