use postern_testkit::output::{any_output, assert_sound, seeded, terminal};
use postern_vt::{Point, Row, Size, Terminal};
use proptest::prelude::*;

fn same(a: &Row, b: &Row, cols: usize) -> bool {
    a.wrapped == b.wrapped && (0..cols).all(|x| a.same_at(b, x))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn output_may_be_cut_at_any_byte(output in any_output(), step in 1..5usize) {
        let mut whole = terminal(12, 5, &output);
        let mut cut = terminal(12, 5, "");
        output.chunks(step).for_each(|piece| cut.feed(piece));
        prop_assert_eq!(whole.text(usize::MAX), cut.text(usize::MAX));
        prop_assert_eq!(whole.cursor(), cut.cursor());
        prop_assert_eq!(whole.take_events(), cut.take_events());
        prop_assert!((0..5).all(|y| same(whole.row(y), cut.row(y), 12)));
    }

    #[test]
    fn no_output_or_size_breaks_the_grid(steps in prop::collection::vec((any_output(), 1..15u16, 1..7u16), 1..5)) {
        let mut terminal = terminal(10, 4, "");
        for (output, cols, rows) in steps {
            terminal.feed(&output);
            assert_sound(&terminal);
            terminal.resize(Size::new(cols, rows));
            assert_sound(&terminal);
        }
    }

    #[test]
    fn packing_keeps_every_cell(output in any_output()) {
        let mut terminal = terminal(12, 5, &output);
        terminal.end_synchronized_update();
        let scrollback = terminal.scrollback();
        for y in 0..5 {
            let unpacked = scrollback.row(scrollback.rows() - 5 + y);
            prop_assert!(same(&unpacked, terminal.row(y), 12), "{:?} {:?}", unpacked, terminal.row(y));
        }
    }

    #[test]
    fn a_row_that_changed_says_so(first in any_output(), second in any_output()) {
        let mut terminal = terminal(12, 5, &first);
        let (before, version): (Vec<Row>, _) = ((0..5).map(|y| terminal.row(y).clone()).collect(), terminal.version());
        terminal.feed(&second);
        for (y, row) in before.iter().enumerate() {
            prop_assert!(terminal.row_changed_since(y, version) || same(row, terminal.row(y), 12));
        }
    }

    #[test]
    fn resizing_keeps_every_line(
        lines in prop::collection::vec("([a-z ]{0,30}|漢|👩‍🚀){0,3}x", 1..200),
        sizes in prop::collection::vec((2..40u16, 1..12u16), 1..6),
    ) {
        let mut terminal = Terminal::new(Size::new(20, 6), 100_000);
        terminal.feed(lines.join("\r\n").as_bytes());
        let mut expected = lines.join("\n");
        for (cols, rows) in sizes {
            terminal.resize(Size::new(cols, rows));
            while terminal.compress_history() {}
            terminal.feed(b"+");
            expected.push('+');
            prop_assert_eq!(&terminal.text(usize::MAX), &expected);
            let all = terminal.scrollback().text(Point::default(), Point { row: usize::MAX / 2, col: 0 });
            prop_assert_eq!(all.trim_end(), &expected);
        }
    }
}
