//! No link, and no address that a plugin fetches or is redirected to, may panic or type in a pane.
#![no_main]

use postern_plugin::fetch::Fetch;
use postern_testkit::sim::Sim;
use postern_trust::PaneId;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut sim = Sim::default();
    sim.plugin("demo", json!({}));
    let _ = sim.link(text);
    sim.pass(5000);
    assert_eq!(sim.typed(PaneId(1)), "");
    let (url, location) = text.split_once(' ').unwrap_or((text, ""));
    if let Ok(mut fetch) = Fetch::parse(&json!({"url": url}), postern_trust::Caps::ALL.into(), true) {
        let _ = fetch.redirect(302, location);
    }
});
