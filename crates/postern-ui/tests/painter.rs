//! What Postern draws, fed to another emulator, equals Postern's own screen.

use postern_testkit::oracle::Oracle;
use postern_testkit::output::{seeded, style, terminal};
use postern_ui::{Features, Frame, Painter};
use postern_vt::{Size, Terminal};
use proptest::prelude::*;

const SIZE: Size = Size { cols: 24, rows: 8 };

/// Everything but emoji sequences, which the other emulator does not join.
fn output() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        5 => "[a-z ]{1,30}",
        2 => "(漢|字|é|e\u{301}|😀|→|─){1,6}",
        4 => "(\r\n[a-z]{0,9}){1,4}",
        2 => style(),
        3 => "\x1b\\[[0-9]{0,2}(;[0-9]{0,2})?[@A-MPSTXr]",
        1 => "\x1b(M|\\[\\?1049[hl]|\\[\\?25[hl]|\\]8;;(http://[ab])?\x07)",
    ];
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

fn paint(painter: &mut Painter, frame: &mut Frame, source: &Terminal) -> Vec<u8> {
    (0..source.size().rows).for_each(|y| frame.row_mut(y).clone_from(source.row(y.into())));
    frame.cursor = source.cursor();
    let mut bytes = Vec::new();
    painter.paint(frame, &mut bytes);
    bytes
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_frame_is_drawn_exactly(steps in prop::collection::vec(output(), 1..20)) {
        let (mut source, mut oracle) = (terminal(SIZE.cols, SIZE.rows - 1, ""), Oracle::new(SIZE.cols.into(), SIZE.rows.into()));
        let (mut painter, mut frame) = (Painter::new(Features::guess("alacritty", "")), Frame::new(SIZE));
        frame.row_mut(SIZE.rows - 1).clone_from(terminal(SIZE.cols, 1, "\x1b[7m status").row(0));
        oracle.feed(b"\x1b[?7l");
        for step in steps {
            source.feed(step.as_bytes());
            oracle.feed(&paint(&mut painter, &mut frame, &source));
            (0..SIZE.rows).for_each(|y| oracle.assert_row(y.into(), frame.row(y)));
            if frame.cursor.visible {
                oracle.assert_cursor(frame.cursor.x, frame.cursor.y);
            }
        }
    }
}

#[test]
fn typing_and_scrolling_cost_only_their_own_bytes() {
    let mut source = terminal(SIZE.cols, SIZE.rows - 1, "a\r\nb\r\nc\r\nd\r\ne\r\nf\r\n");
    let (mut painter, mut frame) = (Painter::new(Features::guess("xterm", "")), Frame::new(SIZE));
    frame.row_mut(SIZE.rows - 1).clone_from(terminal(SIZE.cols, 1, "status").row(0));
    for (round, output) in ["", "first\r\n", "some text\r\n", "two\r\nlines\r\n", "x", "y", "\x08"].iter().enumerate() {
        source.feed(output.as_bytes());
        let bytes = paint(&mut painter, &mut frame, &source);
        assert!(round < 2 || bytes == output.as_bytes(), "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_border_stays_aligned_where_the_terminal_draws_a_cluster_wider() {
    let (mut painter, mut frame) = (Painter::new(Features::guess("xterm", "")), Frame::new(SIZE));
    let mut oracle = Oracle::new(SIZE.cols.into(), SIZE.rows.into());
    oracle.feed(&paint(&mut painter, &mut frame, &terminal(SIZE.cols, 1, "👩‍👩‍👧 ❤\u{fe0f} a│b"))).assert_cursor(9, 0);
    assert_eq!(oracle.character(7, 0), '│');
}

#[test]
fn only_st_has_its_keypad_put_in_application_mode() {
    let needs = |term| Features::guess(term, "").needs_keypad_mode;
    assert_eq!(["st", "st-256color", "screen", "xterm-256color"].map(needs), [true, true, false, false]);
}
