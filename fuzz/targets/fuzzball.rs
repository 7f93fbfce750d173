//! Each line is a message from a pane whose user allows everything. No reply may hold a line end.
#![no_main]

use postern_testkit::sim::Sim;
use postern_trust::{Answer, PaneId};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut sim, pane) = (Sim::default(), PaneId(1));
    let token = sim.token(pane, "a", &["notify", "ui"]);
    for body in String::from_utf8_lossy(bytes).lines() {
        let mut written = sim.output(pane, &format!("\x1bP=Fz{}\x1b\\", body.replace("TOKEN", &token)));
        if !sim.dialogs().is_empty() {
            sim.decide(Answer::Once);
        }
        sim.pass(4000);
        written += &sim.typed(pane);
        assert!(!written.contains(['\r', '\n']), "{written:?}");
    }
});
