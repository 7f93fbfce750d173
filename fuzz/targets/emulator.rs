//! Output, cut and resized anywhere, leaves a sound grid and history. The byte 0xff starts a resize.
#![no_main]

use postern_testkit::output::{assert_sound, terminal};
use postern_vt::{Point, Size};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut terminal = terminal(12, 5, "");
    terminal.set_history_limit(150);
    for (index, piece) in bytes.split(|byte| *byte == 0xff).enumerate() {
        match piece {
            [cols, rows, output @ ..] if index > 0 => {
                terminal.resize(Size::new(u16::from(cols % 24), u16::from(rows % 8)));
                terminal.compress_history();
                terminal.feed(output);
            }
            output => terminal.feed(output),
        }
    }
    assert_sound(&terminal);
    assert!(!terminal.text(usize::MAX).contains(|ch: char| ch.is_control() && ch != '\n'));
    terminal.scrollback().find("a漢", Point::default(), false);
});
