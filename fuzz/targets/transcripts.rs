//! Any lines, as either agent's transcript and as its screen.
#![no_main]

use postern_core::{Agent, Transcript};
use std::time::Duration;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let screen = String::from_utf8_lossy(bytes);
    Transcript::is_unused_codex(&screen);
    for agent in Agent::ALL {
        let mut transcript = Transcript::new(agent);
        bytes.split(|byte| *byte == b'\n').for_each(|line| transcript.push_line(line));
        transcript.evidence_in(&screen);
        transcript.lacks_turn(Duration::ZERO);
        assert!(transcript.to_json(2, Some(&screen))["turns"].as_array().unwrap().len() <= 2);
    }
});
