use postern_testkit::output::{replies, rows, terminal};
use postern_vt::{Event, Point, Size, Terminal};

fn fuzzball(output: impl AsRef<[u8]>) -> Vec<Vec<u8>> {
    let body = |event| if let Event::Fuzzball(body) = event { Some(body) } else { None };
    terminal(20, 2, output).take_events().into_iter().filter_map(body).collect()
}

#[test]
fn a_fuzzball_message_needs_its_own_terminator() {
    assert_eq!(fuzzball("\x1bP=Fzpq;name=é\x1b\\"), ["pq;name=é".as_bytes()]);
    for cut in ["\x18", "\x1a", "\x1b[m", "\x1b", "\x1b_x"] {
        assert!(fuzzball(format!("\x1bP=Fzpq;id=1{cut}\x1b\\")).is_empty(), "{cut:?}");
    }
    assert_eq!(fuzzball("\x1bP=Fzpq;id=1\x1bP=Fzpb;id=2\x1b\\"), [b"pb;id=2"]);
}

#[test]
fn a_fuzzball_message_is_at_most_66560_bytes() {
    let message = |len: usize| format!("\x1bP=Fzpq;{}\x1b\\", "x".repeat(len - 10));
    assert_eq!(message(66_560).len(), 66_560);
    assert_eq!(fuzzball(message(66_560)).len(), 1);
    assert_eq!(fuzzball(message(66_561)).len(), 0);
}

#[test]
fn an_endless_string_is_dropped_and_text_resumes() {
    for (start, end) in [("\x1b]0;", "\x07"), ("\x1b]52;c;", "\x1b\\"), ("\x1bPq", "\x1b\\"), ("\x1b_", "\x1b\\")] {
        let mut terminal = terminal(20, 2, start);
        (0..600).for_each(|_| terminal.feed(&[b'x'; 4096]));
        terminal.feed(format!("{end}after").as_bytes());
        assert_eq!((terminal.text(0).as_str(), terminal.take_events()), ("after", vec![]), "{start:?}");
    }
}

#[test]
fn clusters_take_one_or_two_columns() {
    for (text, width) in [("e\u{301}", 1), ("👍🏽", 2), ("👩‍👩‍👧‍👦", 2), ("❤\u{fe0f}", 2), ("🇩🇪", 2), ("🇩🇪🇫🇷", 4), ("漢", 2)]
    {
        let terminal = terminal(20, 2, text);
        assert_eq!((terminal.cursor().x, terminal.text(0).as_str()), (width, text));
    }
    assert_eq!(rows(&terminal(3, 2, "ab❤\u{fe0f}c")), ["ab", "❤\u{fe0f}c"]);
}

#[test]
fn marks_and_repeats_are_bounded() {
    assert!(terminal(20, 2, format!("e{}\x1b[65535b", "\u{301}".repeat(5000))).text(0).len() <= 64);
    assert_eq!(terminal(20, 2, "x\x1b[65535b").text(usize::MAX).len(), 41);
}

#[test]
fn lines_leaving_a_region_at_the_top_enter_history() {
    let at_top = terminal(9, 4, "\x1b[4Hbar\x1b[1;2ra\r\nb\r\nc\r\nd");
    assert_eq!(at_top.text(usize::MAX), "a\nb\nc\nd\n\nbar");
    let below_top = terminal(9, 4, "top\x1b[2;3r\x1b[2Ha\r\nb\r\nc\r\nd");
    assert_eq!(below_top.text(usize::MAX), "top\nc\nd");
}

#[test]
fn history_holds_exactly_its_limit() {
    let mut terminal = Terminal::new(Size::new(9, 2), 300);
    (0..1000).for_each(|n| terminal.feed(format!("\r\n{n}").as_bytes()));
    let expected: Vec<String> = (698..1000).map(|n| n.to_string()).collect();
    assert_eq!(terminal.text(usize::MAX), expected.join("\n"));
    assert_eq!((terminal.scrollback().rows(), terminal.scrollback().row(0).text().as_str()), (302, "698"));
}

#[test]
fn a_synchronized_update_shows_only_whole_frames() {
    let mut terminal = terminal(9, 1, "one\x1b[?2026h\rtw");
    assert_eq!(rows(&terminal), ["one"]);
    terminal.feed(b"o\x1b[?2026l\x1b[?2026h\rth");
    assert_eq!(rows(&terminal), ["two"]);
    terminal.end_synchronized_update();
    assert_eq!(rows(&terminal), ["tho"]);
}

#[test]
fn notices_are_told_from_progress() {
    let output = "\x1b]9;4;1;50\x07\x1b]9;4;0\x07\x1b]9;a;b\x07\x1b]777;notify;T;B\x1b\\\
                  \x1b]99;i=1:d=0;Hi\x1b\\\x1b]99;i=1:p=body:e=1;dGhlcmU=\x1b\\\x1b]99;p=?;\x1b\\\x1b]52;c;?\x07";
    assert_eq!(
        terminal(9, 1, output).take_events(),
        ["a;b", "T: B", "Hi: there"].map(|text| Event::Notice(text.into()))
    );
}

const QUERIES: &str = "\x1b[c\x1b[>c\x1b[>q\x1b[5n\x1b[6n\x1b[?6n\x1b[?u\x1b[?4m\x1b[?2026$p\x1b[4$p\x1b[18t\x1b[?996n\
                       \x1b]10;?\x07\x1b]11;?\x1b\\\x1b]4;1;?\x07\x1bP$qm\x1b\\\x1bP+q524742\x1b\\";

#[test]
fn the_usual_queries_are_answered() {
    let expected = concat!(
        "\x1b[?62;22;52c\x1b[>1;10;0c\x1bP>|postern ",
        env!("CARGO_PKG_VERSION"),
        "\x1b\\\x1b[0n\x1b[1;3R\x1b[?1;3R\x1b[?0u\x1b[>4;0m\x1b[?2026;2$y\x1b[4;2$y\x1b[8;2;20t\x1b[?997;1n",
        "\x1b]10;rgb:e5e5/e5e5/e5e5\x07\x1b]11;rgb:0000/0000/0000\x1b\\\x1b]4;1;rgb:cdcd/0000/0000\x07",
        "\x1bP1$r0;1;4:3m\x1b\\\x1bP1+r524742=382F382F38\x1b\\"
    );
    assert_eq!(replies(&mut terminal(20, 2, format!("ab\x1b[1;4:3m{QUERIES}"))), expected);
}

#[test]
fn no_answer_is_a_question_or_repeats_text() {
    let answers = replies(&mut terminal(20, 2, QUERIES));
    assert_eq!(replies(&mut terminal(20, 2, answers)), "");
    let output = "\x1b]0;MARK\x07\x1b[21t\x1b[20t\x1bP$qMARK\x1b\\\x1bP+q4D41524B\x1b\\\x1b]4;MARK;?\x07\x05";
    assert_eq!(replies(&mut terminal(20, 2, output)), "\x1bP0$r\x1b\\\x1bP0+r\x1b\\");
}

#[test]
fn keyboard_modes_stack_per_screen_and_stay_bounded() {
    let mut terminal = terminal(9, 1, format!("{}\x1b[>5u\x1b[?1049h", "\x1b[>1u".repeat(5000)));
    assert_eq!(terminal.modes().kitty_flags, 0);
    terminal.feed(b"\x1b[?1049l");
    assert_eq!(terminal.modes().kitty_flags, 5);
    terminal.feed(b"\x1b[<16u");
    assert_eq!(terminal.modes().kitty_flags, 0);
}

#[test]
fn search_crosses_wraps_and_ignores_case_until_a_capital_is_typed() {
    let scrollback = terminal(6, 2, "漢字Needle\r\nÉté\r\nneedle\r\n").scrollback();
    let at = |row, col| Point { row, col };
    assert_eq!(scrollback.find("needle", at(4, 0), true), Some((at(3, 0), at(3, 5))));
    assert_eq!(scrollback.find("needle", at(3, 0), true), Some((at(0, 4), at(1, 3))));
    assert_eq!(scrollback.find("Needle", at(2, 0), false), Some((at(0, 4), at(1, 3))));
    assert_eq!(scrollback.find("été", at(0, 0), false), Some((at(2, 0), at(2, 2))));
    assert_eq!(scrollback.find("nope", at(0, 0), false), None);
    assert_eq!(scrollback.text(at(0, 2), at(2, 1)), "字Needle\nÉt");
}

#[test]
fn growing_after_a_clear_does_not_bring_history_back() {
    let mut terminal = terminal(9, 3, "a\r\nb\r\nc\r\nd\x1b[H\x1b[2J$ ");
    terminal.resize(Size::new(12, 5));
    assert_eq!(rows(&terminal), ["$", "", "", "", ""]);
    assert_eq!(terminal.text(usize::MAX), "a\nb\nc\nd\n$");
}

#[test]
fn every_character_comes_back_from_history() {
    let all: Vec<char> = ('\u{a0}'..='\u{323af}').chain(['\u{f0000}', '\u{10fffd}']).collect();
    for line in all.chunks(40).map(|line| line.iter().flat_map(|ch| ['x', *ch]).collect::<String>()) {
        let mut terminal = terminal(130, 1, &line);
        let shown = terminal.row(0).clone();
        terminal.feed(b"\n");
        assert!(terminal.scrollback().row(0).looks_like(&shown), "{line:?}");
    }
}

#[test]
fn a_row_keeps_16_kib_of_links_and_all_its_text() {
    let links: String = (0..9).map(|n| format!("\x1b]8;;{}\x07{n}", n.to_string().repeat(4096))).collect();
    let scrollback = terminal(20, 1, links + "\n").scrollback();
    let linked: Vec<bool> = (0..9).map(|x| scrollback.row(0).link(x).is_some()).collect();
    assert_eq!(
        (scrollback.row(0).text().as_str(), linked),
        ("012345678", [[true; 4].as_slice(), &[false; 5]].concat())
    );
}

#[test]
fn a_link_in_many_colours_is_stored_once_and_costs_no_history() {
    let line = format!("{}\r\n", "\x1b[31ma\x1b[32mb".repeat(50));
    let scrollback = terminal(100, 1, format!("\x1b]8;;{}\x07{}", "y".repeat(2000), line.repeat(1000))).scrollback();
    assert_eq!(scrollback.rows(), 1001);
    assert_eq!(scrollback.row(0).link(99).map(|link| link.len()), Some(2000));
}

#[test]
fn history_that_is_wrapped_narrower_gives_up_links_rather_than_grow() {
    let mut terminal = terminal(200, 2, format!("\x1b]8;;{}\x07{}", "y".repeat(3900), "x".repeat(100_000)));
    terminal.resize(Size { cols: 20, rows: 2 });
    let scrollback = terminal.scrollback();
    assert_eq!(scrollback.rows(), 5000);
    assert!(scrollback.row(0).link(0).is_some() && scrollback.row(4000).link(0).is_none());
}
