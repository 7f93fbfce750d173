//! The meaning of one whole sequence from the user's terminal.

use super::key::{LETTER_KEYS, TILDE_KEYS};
use super::{Code, Input, Key, Mods, Mouse, MouseAction, Phase, Report};

pub(super) fn csi(params: &[u8], last: u8) -> Option<Input> {
    let text = str::from_utf8(params).ok()?;
    let number = |field: usize, part: usize| -> Option<u32> {
        text.trim_start_matches('<').split(';').nth(field)?.split(':').nth(part)?.parse().ok()
    };
    let mut key = match (params.first(), last) {
        (Some(b'<'), b'M' | b'm') => return mouse(number(0, 0)?, number(1, 0)?, number(2, 0)?, last == b'm'),
        (Some(b'?'), b'c') => return Some(Input::Report(Report::Attributes)),
        _ if matches!(text, "?2026;1$" | "?2026;2$") => return Some(Input::Report(Report::SynchronizedOutput)),
        (Some(b'<'..=b'?'), _) => return None,
        (None, b'I' | b'O') => return Some(Input::Focus(last == b'I')),
        (None, b'Z') => Key::new(Code::Tab, Mods::SHIFT),
        // modifyOtherKeys names the character after Shift.
        (_, b'~') if number(0, 0) == Some(27) => match Code::from_number(number(2, 0)?)? {
            Code::Char(ch) => Key { shifted: Some(ch), ..Key::typing(ch) },
            code => Key::new(code, Mods::NONE),
        },
        (_, b'~') => Key::new(TILDE_KEYS.iter().find(|(_, known)| Some(*known) == number(0, 0))?.0, Mods::NONE),
        // rxvt's Control.
        (_, b'^') => return csi(&[params, b";5"].concat(), b'~'),
        (_, b'u') => {
            let printable = |number| char::from_u32(number).filter(|ch| !ch.is_control());
            let character = |field, part| number(field, part).and_then(printable);
            Key {
                shifted: character(0, 1),
                base: character(0, 2),
                reported_text: text
                    .split(';')
                    .nth(2)
                    .unwrap_or_default()
                    .split(':')
                    .filter_map(|part| printable(part.parse().ok()?))
                    .collect(),
                ..Key::new(Code::from_number(number(0, 0)?)?, Mods::NONE)
            }
        }
        // A cursor position report ends like F3. We never ask for one, and no key has a first parameter above 1.
        _ if number(0, 0).unwrap_or(1) != 1
            || last == b'R' && number(1, 0).is_none_or(|mods| !(2..=8).contains(&mods)) =>
        {
            return None;
        }
        _ => letter_key(last)?,
    };
    key.mods = key.mods.with(Mods(number(1, 0).unwrap_or(1).saturating_sub(1) as u8));
    key.phase = match number(1, 1) {
        Some(2) => Phase::Repeat,
        Some(3) => Phase::Release,
        _ => Phase::Press,
    };
    Some(Input::Key(key))
}

pub(super) fn letter_key(letter: u8) -> Option<Key> {
    LETTER_KEYS.iter().find(|(_, known)| *known == letter).map(|(code, _)| Key::new(*code, Mods::NONE))
}

pub(super) fn byte_mouse(button: u8, x: u8, y: u8) -> Option<Input> {
    let [button, x, y] = [button, x, y].map(|byte| u32::from(byte.saturating_sub(32)));
    let released = button & !0b1_1100 == 3;
    mouse(if released { button & !3 } else { button }, x, y, released)
}

fn mouse(bits: u32, x: u32, y: u32, released: bool) -> Option<Input> {
    let bits = u8::try_from(bits).ok()?;
    let action = match (released, bits & 32 != 0) {
        (true, _) => MouseAction::Release,
        (false, true) => MouseAction::Move,
        (false, false) => MouseAction::Press,
    };
    let [x, y] = [x, y].map(|position| position.clamp(1, 10_000) as u16 - 1);
    Some(Input::Mouse(Mouse { action, button: bits & 0b1100_0011, mods: Mods(bits >> 2 & 7), x, y }))
}

/// An OSC, DCS or APC string, from the byte after ESC to before the terminator.
pub(super) fn string(body: &[u8]) -> Option<Input> {
    let body = str::from_utf8(body).ok()?;
    let color = |prefix: &str| {
        let mut parts = body.strip_prefix(prefix)?.split('/');
        let mut next = || {
            let digits = parts.next().filter(|digits| (1..=4).contains(&digits.len()))?;
            Some((u32::from_str_radix(digits, 16).ok()? * 255 / ((1 << (4 * digits.len())) - 1)) as u8)
        };
        Some([next()?, next()?, next()?])
    };
    // The answer to DECRQSS shows which parts of our trial style the terminal took.
    let style = body.strip_prefix("P1$r").unwrap_or("");
    let report = if style.contains("1:2:3") || style.contains("1;2;3") {
        Some(Report::Truecolor)
    } else if style.contains("4:3") {
        Some(Report::StyledUnderlines)
    } else {
        color("]10;rgb:").map(Report::Foreground).or_else(|| color("]11;rgb:").map(Report::Background))
    };
    report.map(Input::Report)
}
