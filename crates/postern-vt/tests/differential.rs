//! Postern's emulator against `alacritty_terminal`, on generated streams and on recordings of real programs.
//!
//! `docs/terminal.md` lists the deliberate differences, which the generator stays clear of.
#![allow(clippy::disallowed_methods)]

use postern_testkit::oracle::Oracle;
use postern_testkit::output::{seeded, style, terminal};
use proptest::prelude::*;

fn agreed_output() -> impl Strategy<Value = String> {
    // `CSI n G` before an edit settles a pending wrap, on which the two differ.
    let piece = prop_oneof![
        6 => "[a-z0-9 ]{1,30}",
        1 => "\ré\u{301}\u{323}ü",
        3 => "(\r\n|\r|\x1b\\[[0-9]G(\n|\x08|\t|\x1bD|\x1bM|\x1bE|\x1bH|\x1b\\[[03]g))",
        3 => style(),
        3 => "\x1b\\[[0-9]{0,2}(;[0-9]{0,2}H|[CDGd`])",
        3 => "\x1b\\[1?[0-9]G\x1b\\[([0-9]?[@X]|[01]?P|[012]?K|2J)",
        1 => "\x1b\\[[3-9];[0-9]H\x1b\\[[01]J",
        2 => "\r\x1b\\[[0-9]?[LMST]",
        1 => "\x1b\\[r\x1b\\[[0-9];[0-9]H\x1b\\[[0-9][ABEF]",
        1 => "\x1b\\[[1-3];[4-9]r",
        1 => "\r\x1b\\[4h[A-Z]{1,5}\x1b\\[4l",
        1 => "\r\x1b\\[\\?7l[A-Z]{1,30}\x1b\\[\\?7h\r",
        1 => "\x1b\\(0[a-x]{1,5}\x1b\\(B",
        1 => "x\x1b\\[[0-9]b",
        1 => "\r\x1b7\x1b\\[3;4H[a-z]{3}\x1b\\[31m\x1b8",
        1 => "\x1b\\[m\r\x1b\\[\\?1049h\x1b\\[H[a-z]{3}\x1b\\[\\?1049l",
        1 => "\x1b\\]8;;http://[ab]\x07[a-z]{1,9}\x1b\\]8;;\x07",
    ];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn generated_streams_agree(output in agreed_output()) {
        Oracle::new(20, 8).feed(output.as_bytes()).assert_shows(&terminal(20, 8, &output));
    }

    #[test]
    fn wide_text_wraps_alike(output in "([a-z]{1,5}|[漢字かな😀]{1,5}|\r\n){0,60}") {
        Oracle::new(11, 5).feed(output.as_bytes()).assert_shows(&terminal(11, 5, &output));
    }
}

/// The recordings are what `scripts/record.py` saved from each program in an 80×24 PTY.
#[test]
fn recordings_of_real_programs_agree_at_every_step() {
    for name in ["vim", "less", "top", "tmux", "bash"] {
        let recording = std::fs::read(format!("{}/tests/recordings/{name}.vt", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(recording.len() > 1000, "{name}");
        let (mut ours, mut oracle) = (terminal(80, 24, ""), Oracle::new(80, 24));
        for piece in recording.split_inclusive(|byte| matches!(byte, b'\n' | b'H' | b'K')) {
            ours.feed(piece);
            oracle.feed(piece).assert_shows(&ours);
        }
    }
}
