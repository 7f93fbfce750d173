//! What the user's terminal sends decodes alike however it is cut, and can be encoded for any program.
#![no_main]

use postern_testkit::output::terminal;
use postern_vt::input::{Decoder, Input, encode_key, encode_mouse, encode_paste};

fn decode(bytes: &[u8], step: usize) -> Vec<Input> {
    let (mut decoder, mut inputs) = (Decoder::default(), Vec::new());
    bytes.chunks(step).for_each(|piece| decoder.feed(piece, &mut inputs));
    decoder.give_up(&mut inputs);
    inputs
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let inputs = decode(bytes, usize::MAX);
    assert_eq!(inputs, decode(bytes, 1));
    for asked in ["\x1b[?1003;1005h", "\x1b[>31u\x1b[?1002;1006h", "\x1b[>4;2m\x1b=\x1b[?1;9h"] {
        let program = terminal(2, 2, format!("{asked}\x1b[?2004h"));
        for input in &inputs {
            match input {
                Input::Key(key) => drop(encode_key(key, program.modes())),
                Input::Mouse(mouse) => drop(encode_mouse(*mouse, program.modes())),
                Input::Paste(text) => {
                    let pasted = encode_paste(text, program.modes());
                    assert_eq!(pasted.windows(6).filter(|window| window == b"\x1b[201~").count(), 1);
                }
                _ => {}
            }
        }
    }
});
