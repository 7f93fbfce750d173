//! Generated output, and a seeded runner for properties.

use postern_vt::{Event, Shape, Size, Terminal};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub fn terminal(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> Terminal {
    let mut terminal = Terminal::new(Size::new(cols, rows), 1000);
    terminal.feed(output.as_ref());
    terminal
}

pub fn rows(terminal: &Terminal) -> Vec<String> {
    (0..terminal.size().rows).map(|y| terminal.row(y.into()).text()).collect()
}

pub fn replies(terminal: &mut Terminal) -> String {
    let reply = |event| if let Event::Reply(bytes) = event { String::from_utf8(bytes).ok() } else { None };
    terminal.take_events().into_iter().filter_map(reply).collect()
}

pub fn style() -> impl Strategy<Value = String> {
    prop_oneof![
        "\x1b\\[(0|1|2|3|4|7|8|9|22|23|24|27|28|29|39|49|59|4:[0-5]|[349][0-7]|10[0-7])m",
        "\x1b\\[[345]8;5;1?[1-9]?[0-9]m",
        "\x1b\\[[345]8(;2;1?[0-9];[0-9];2[0-4][0-9]|:2::9:8:7)m",
    ]
}

/// Anything that the emulator knows, and some noise.
pub fn any_output() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        4 => "[a-z ]{1,15}",
        3 => "(漢|字|é|e\u{301}|👍|👍🏽|👩‍🚀|❤\u{fe0f}|🇩🇪|\u{200d}|\u{fe0f}|\u{301}){1,6}",
        3 => "(\r\n|\r|\n|\x08|\t|\x0e|\x0f|\x18)",
        2 => style(),
        4 => "\x1b\\[[0-9]{0,2}(;[0-9]{0,2})?[@A-MPSTXZbdfghlrsu`]",
        2 => "\x1b\\[\\?(3|6|7|25|47|1047|1048|1049|2026)[hl]",
        1 => "\x1b([78DEHMc]|#8|\\([0B]|\\)0|\\[!p|\\[4[hl])",
        1 => "\x1b\\]8;;(http://[ab])?(\x07|\x1b\\\\)",
        1 => "\x1b(P=Fzph;id=1|P\\$qm|\\]0;té|_x|\\[\\?u|\\[6n)(\x1b\\\\|\x07|\x1b)?",
    ];
    let piece = prop_oneof![20 => piece.prop_map(String::into_bytes), 1 => prop::collection::vec(any::<u8>(), 1..4)];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

/// The cursor is on the screen, no row is too long, and no wide glyph is in halves.
pub fn assert_sound(terminal: &Terminal) {
    let (size, cursor) = (terminal.size(), terminal.cursor());
    assert!(cursor.x < size.cols && cursor.y < size.rows);
    let scrollback = terminal.scrollback();
    for row in (0..scrollback.rows()).map(|y| scrollback.row(y)) {
        assert!(row.cells().len() <= usize::from(size.cols), "{row:?}");
        assert_ne!(row.cell(0).shape(), Shape::Tail);
        for x in 0..size.cols.into() {
            assert_eq!(row.cell(x).shape() == Shape::Wide, row.cell(x + 1).shape() == Shape::Tail, "{row:?}");
        }
    }
}
