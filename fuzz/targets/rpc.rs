//! A line from a plugin that holds every permission; and the same bytes as a panel, a manifest and parameters.
#![no_main]

use postern_core::{Stream, rows};
use postern_plugin::manifest::Manifest;
use postern_testkit::user::User;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, json @ ..] = bytes else { return };
    let _ = Manifest::parse(&String::from_utf8_lossy(json));
    let mut user = User::new(30 + u16::from(choice % 64), 12);
    let permissions = ["prompt.inject", "terminal.write", "session.read", "workspace.read", "net.request", "run"];
    let plugin = user.sim.plugin("demo", json!({"permissions": permissions}));
    user.sim.host.plugin_line(plugin, Stream::Output, json);
    let Ok(value) = serde_json::from_slice::<Value>(json) else { return };
    user.sim.call(plugin, rows()[usize::from(*choice) % rows().len()].name(), value.clone());
    if user.sim.call(plugin, "ui/setPanel", json!({"tree": value}))["error"].is_null() {
        user.sim.invoke("plugin/panel", serde_json::json!({"plugin": "demo"}));
        user.types("\x02g\r\tx\r");
    }
    user.waits(300);
});
