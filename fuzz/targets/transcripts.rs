//! Any lines, as either agent's transcript.
#![no_main]

use postern_core::{Agent, Transcript};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for agent in Agent::ALL {
        let mut transcript = Transcript::new(agent);
        bytes.split(|byte| *byte == b'\n').for_each(|line| transcript.push_line(line));
        transcript.evidence_in("some text on the screen");
        assert!(transcript.to_json(2)["turns"].as_array().unwrap().len() <= 2);
    }
});
