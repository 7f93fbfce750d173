use postern_testkit::output::{seeded, terminal};
use postern_vt::input::{Code, Decoder, Input, Mods, PASTE_LIMIT, Report, encode_key, encode_mouse, encode_paste};
use proptest::prelude::*;

fn decode(bytes: &[u8], step: usize) -> Vec<Input> {
    let (mut decoder, mut inputs) = (Decoder::default(), Vec::new());
    bytes.chunks(step).for_each(|piece| decoder.feed(piece, &mut inputs));
    decoder.give_up(&mut inputs);
    inputs
}

/// What a program that set `modes` reads when the user's terminal sends `sent`.
fn through(modes: &str, sent: &str) -> String {
    let modes = *terminal(9, 1, modes).modes();
    let encode = |input| match input {
        Input::Key(key) => encode_key(&key, &modes),
        Input::Mouse(mouse) => encode_mouse(mouse, &modes),
        Input::Paste(text) => encode_paste(&text, &modes),
        _ => Vec::new(),
    };
    String::from_utf8(decode(sent.as_bytes(), 1).into_iter().flat_map(encode).collect()).unwrap()
}

#[test]
fn modified_keys_arrive_in_the_encoding_that_was_asked_for() {
    // Each row: what kitty sends, what modifyOtherKeys sends, and the legacy form.
    let keys = [
        ("\x1b[13;2u", "\x1b[27;2;13~", "\r"),
        ("\x1b[13;5u", "\x1b[27;5;13~", "\r"),
        ("\x1b[99;5u", "\x1b[27;5;99~", "\x03"),
        ("\x1b[97;3u", "\x1b[27;3;97~", "\x1ba"),
        ("\x1b[97;4u", "\x1b[27;4;65~", "\x1bA"),
        ("\x1b[32;5u", "\x1b[27;5;32~", "\0"),
        ("\x1b[127;5u", "\x1b[27;5;127~", "\x08"),
        ("\x1b[9;2u", "\x1b[Z", "\x1b[Z"),
        ("\x1b[1;5A", "\x1b[1;5A", "\x1b[1;5A"),
        ("\x1b[13;2~", "\x1b[1;2R", "\x1b[1;2R"),
        ("\x1b[3;3~", "\x1b[3;3~", "\x1b[3;3~"),
    ];
    for (kitty, xterm, legacy) in keys {
        for sent in [kitty, xterm] {
            assert_eq!(through("\x1b[>1u", sent), kitty);
            assert_eq!(through("\x1b[>4;2m", sent), xterm);
            assert_eq!(through("", sent), legacy);
        }
    }
    assert_eq!(through("\x1b[>4;1m", "\x03\x1b[13;2u"), "\x03\x1b[27;2;13~");
    assert_eq!(through("", "\x1b[1089::99;5u\x1b[49:33;4u\x1b[57414u\x1b[57400;129u"), "\x03\x1b!\r1");
}

#[test]
fn legacy_keys_pass_unchanged() {
    let controls: String = (0..=127u8).filter(|byte| *byte != 0x1b).map(char::from).collect();
    let keys =
        format!("{controls}é漢\x1bx\x1b\r\x1b\x7f\x1b[A\x1b[H\x1bOP\x1b[15~\x1b[6~\x1b[25~\x1bOsome\x1bOhello\x1b");
    assert_eq!(through("", &keys), keys);
    assert_eq!((through("\x1b[>4;2m", "\x1b:"), through("\x1b[>1u", "\x1bx")), ("\x1b:".into(), "\x1b[120;3u".into()));
    assert_eq!(through("", "\x1b[7$x"), "\x1b[1;2Hx");
    assert_eq!(through("", &format!("\x1b[0;;{}u", ["28450"; 19].join(":"))), "漢".repeat(19));
    assert_eq!(through("\x1b[?1h", "\x1b[A\x1b[1~"), "\x1bOA\x1bOH");
}

#[test]
fn a_release_never_doubles_a_key() {
    let typed = "a\x1b[97;1:3u\r\x1b[13;1:3u\x1b[57441;2u";
    assert_eq!(through("", typed), "a\r");
    assert_eq!(through("\x1b[>1u", typed), "a\r");
    assert_eq!(through("\x1b[>3u", typed), "a\x1b[97;1:3u\r");
    assert_eq!(through("\x1b[>31u", "A\x1b[97:65;2:3u\r"), "\x1b[97:65;2;65u\x1b[97:65;2:3u\x1b[13u");
}

#[test]
fn a_binding_matches_in_every_encoding() {
    for (sent, chord) in [
        (
            &["\x02", "\x1b[98;5u", "\x1b[27;5;98~", "\x1b[98;69u", "\x1b[1080::98;5u"][..],
            (Code::Char('b'), Mods::CTRL),
        ),
        (&["%", "\x1b[53:37;2u", "\x1b[27;2;37~"], (Code::Char('%'), Mods::NONE)),
        (&["P", "\x1b[112:80;2u", "\x1b[27;2;80~"], (Code::Char('P'), Mods::NONE)),
    ] {
        for sent in sent {
            assert!(matches!(&decode(sent.as_bytes(), 9)[..], [Input::Key(key)] if key.chord() == chord), "{sent:?}");
        }
    }
}

#[test]
fn every_mouse_mode_hears_what_it_asked_for() {
    let sent = "\x1b[<0;2;3M\x1b[<32;3;3M\x1b[<0;3;3m\x1b[<35;4;3M";
    assert_eq!(through("", sent), "");
    assert_eq!(through("\x1b[?9h", sent), "\x1b[M \"#");
    assert_eq!(through("\x1b[?1000h", sent), "\x1b[M \"#\x1b[M###");
    assert_eq!(through("\x1b[?1002;1015h", sent), "\x1b[32;2;3M\x1b[64;3;3M\x1b[35;3;3M");
    assert_eq!(through("\x1b[?1003;1006h", sent), sent);
    assert_eq!(through("\x1b[?1000;1005h", "\x1b[<80;201;1M"), "\x1b[Mpé!");
}

#[test]
fn the_terminals_own_replies_are_never_keys() {
    let replies = "\x1b]11;rgb:ffff/8080/0000\x1b\\\x1b[?1u\x1b[12;40R\x1b[1;1R\x1bP>|xterm\x1b\\\x1b[>1;2c\x1b[8;9;9t\
                   \x1b_Gi=1;OK\x1b\\\x1b]52;c;eA==\x07\x1b[0n\x1b[?997;1n\x1b[?62c";
    let expected = [Report::Background([255, 128, 0]), Report::Attributes].map(Input::Report);
    assert_eq!(decode(replies.as_bytes(), 1), expected);
}

#[test]
fn a_paste_is_whole_bounded_and_cannot_end_its_brackets() {
    let paste = |len| decode(format!("\x1b[200~{}\x1b[201~", "x".repeat(len)).as_bytes(), 4093);
    assert!(matches!(&paste(PASTE_LIMIT)[..], [Input::Paste(text)] if text.len() == PASTE_LIMIT));
    assert_eq!(paste(PASTE_LIMIT + 1), [Input::PasteTooLarge]);
    let modes = *terminal(9, 1, "\x1b[?2004h").modes();
    assert_eq!(encode_paste("a\x1b[201~\u{9b}\rb", &modes), b"\x1b[200~a[201~\rb\x1b[201~");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn input_may_be_cut_at_any_byte(sent in "(\x1b|\x1b\\[|\x1b\\]|\x1b\\[20[01]~|[0-9;:<?]|[uMm~AOP\\\\\x07]|é){0,30}") {
        prop_assert_eq!(decode(sent.as_bytes(), 1), decode(sent.as_bytes(), 1000));
    }
}

#[test]
fn rxvts_modified_keys_arrive_in_xterms_form() {
    assert_eq!(through("", "\x1b[a\x1b[5^\x1b[3$\x1bOdef"), "\x1b[1;2A\x1b[5;5~\x1b[3;2~\x1bOdef");
    let mut in_rxvt = Vec::new();
    Decoder::for_terminal("rxvt-unicode").feed(b"\x1bOd", &mut in_rxvt);
    assert_eq!(in_rxvt, decode(b"\x1b[1;5D", 1));
}
