//! What only Postern has, each against the nearest thing that it cannot beat.

use crate::inputs::Inputs;
use crate::report::Report;
use crate::session::{Setup, Subject};
use crate::{helper, median, milliseconds};
use postern_core::Stream;
use postern_testkit::{inband, sim::Sim};
use postern_ui::{Features, Ui};
use serde_json::{Value, json};

/// Installs this executable as a plugin that starts with the server.
pub fn install(setup: &Setup, id: &str, full_access: bool) {
    let tools: Vec<Value> =
        (0..3).map(|number| json!({"name": format!("tool{number}"), "description": "Does nothing."})).collect();
    let commands: Vec<Value> =
        (0..10).map(|number| json!({"id": format!("c{number}"), "title": format!("Command {number}")})).collect();
    let manifest = json!({
        "id": id, "name": id, "version": "1", "runtime": "executable", "main": "main", "apiVersion": 5, "activationEvents": ["onStartup"],
        "permissions": ["mcp.tools"], "contributes": {"commands": commands, "tools": tools},
    });
    setup.world.write("plugin/postern-plugin.json", manifest.to_string());
    if !setup.world.path("plugin/main").exists() {
        std::fs::copy(std::env::current_exe().unwrap(), setup.world.path("plugin/main")).unwrap();
    }
    setup.run([
        if full_access { "plugin install plugin --yes --full-access" } else { "plugin install plugin --yes" },
        "",
        "",
    ]);
}

/// Saves an Always for the helper, under `key` and beside this many other grants.
pub fn grant(setup: &Setup, key: &str, others: usize) {
    let program = key.starts_with("fuzzball").then(|| std::env::current_exe().unwrap());
    let always = json!({"always": [{"program": program, "caps": ["scrollback.read", "session.read"]}]});
    let keys = (0..others).map(|number| format!("fuzzball:other{number}")).chain([key.into()]);
    let grants: serde_json::Map<String, Value> = keys.map(|key| (key, always.clone())).collect();
    setup.world.write(setup.world.home().join("grants.json"), json!({"version": 1, "grants": grants}).to_string());
}

pub fn call(count: usize, method: &str, params: Value) -> String {
    format!("call {count} {}", inband::request(method, params))
}

pub fn run(inputs: &Inputs, report: &mut Report) {
    let setup = Setup::new(Subject::Postern);
    grant(&setup, "fuzzball:bench", 0);
    let mut session = setup.start();
    let (position, called) = (session.ask(0, "position"), session.ask(0, &call(300, "context/get", json!({}))));
    report.against("In-band call", called, ("a cursor-position query", position), Some(2.0 * position));
    session.cat(&inputs.file("history 10000"));
    let by_socket = median(21, || milliseconds(|| session.setup.run(["pane read --history", "", ""])));
    let read = session.ask(0, &call(21, "pane/read", json!({"history": true})));
    report.against("Reading 10,000 lines of history in-band", read, ("`pane read --history`", by_socket), None);
    let [full, confined] = [true, false].map(|full_access| {
        install(&session.setup, "bench", full_access);
        median(21, || {
            session.setup.run(["plugin disable bench", "", ""]);
            session.tty.idle(100, false);
            milliseconds(|| (session.setup.run(["plugin enable bench", "", ""]), session.tty.sees("@@@@")))
        })
    });
    report.against(
        "Enabling a confined plugin, to its first call",
        confined,
        ("with full access", full),
        Some(full + 5.0),
    );
    session.setup.run(["plugin run bench c0", "", ""]);
    session.tty.idle(2500, false);
    let called = session.setup.world.logs("bench", " ms").rsplit(' ').nth(1).unwrap().parse().unwrap();
    let pipe = helper::bare_pipe();
    report.against("Installed plugin's call", called, ("a bare pipe round trip", pipe), Some(3.0 * pipe));
    report.against("A 2,000-element panel: parse, lay out and draw", panel(), ("its slot", 50.0), Some(5.0));
}

/// From the plugin's line to the bytes for the terminal.
fn panel() -> f64 {
    let mut sim = Sim::default();
    let (plugin, mut round) = (sim.plugin("bench", json!({})), 0);
    let mut ui = Ui::new(
        sim.view(),
        postern_vt::Size::new(200, 50),
        Features::guess("xterm-256color", ""),
        Default::default(),
        false,
    );
    sim.invoke("plugin/panel", serde_json::json!({"plugin": "bench"}));
    median(51, || {
        round += 1;
        let card = |number| {
            let row = [
                json!({"type": "text", "text": format!("Step {number} of round {round}, with a line that wraps")}),
                json!({"type": "button", "id": format!("b{number}"), "label": "Run"}),
            ];
            let list =
                json!({"type": "list", "id": "l", "items": [{"id": "a", "title": "An item", "detail": "2 min"}]});
            json!({"type": "card", "title": "A card", "children": [{"type": "row", "children": row}, list]})
        };
        let children: Vec<Value> = (0..333).map(card).chain([json!({"type": "divider"})]).collect();
        let line =
            inband::request("ui/setPanel", json!({"tree": {"type": "column", "children": children}})).to_string();
        sim.pass(50);
        let time = milliseconds(|| {
            sim.host.plugin_line(plugin, Stream::Output, line.as_bytes());
            ui.sync(&mut sim.host);
            ui.draw(&sim.host, false, &mut Vec::new());
        });
        assert!(sim.response(plugin).get("result").is_some());
        time
    })
}
