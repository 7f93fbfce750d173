//! Keys, mouse events and pastes in the form that a program asked for.

use super::key::{CONTROL_KEYS, LETTER_KEYS, TILDE_KEYS};
use super::{Code, Key, Mods, Mouse, MouseAction, Phase};
use crate::{Modes, MouseEncoding, MouseMode};

// The kitty keyboard protocol's flags.
const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 2;
const ALTERNATE_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const ASSOCIATED_TEXT: u8 = 16;

/// Empty when the program should not hear of this event.
pub fn encode_key(key: &Key, modes: &Modes) -> Vec<u8> {
    let wants = |flag: u8| modes.kitty_flags & flag != 0;
    let released = key.phase == Phase::Release;
    if released && !wants(EVENT_TYPES) || key.code.is_modifier() && !wants(ALL_KEYS) {
        return Vec::new();
    }
    if !wants(ALL_KEYS) {
        // These three stay as they were, so that `reset` can still be typed after a crash.
        let unmodified = key.mods.without(Mods::LOCKS) == Mods::NONE;
        let kept = unmodified && matches!(key.code, Code::Enter | Code::Tab | Code::Backspace);
        match key.text() {
            _ if kept && released => return Vec::new(),
            _ if released => {}
            Some(text) => return text.into_bytes(),
            None if kept || !wants(DISAMBIGUATE) => return legacy(key, modes),
            None => {}
        }
    }
    kitty(key, modes.kitty_flags).into_bytes()
}

fn find<T: Copy>(table: &[(Code, T)], code: Code) -> Option<T> {
    table.iter().find(|(known, _)| *known == code).map(|(_, value)| *value)
}

fn kitty(key: &Key, flags: u8) -> String {
    // F3's letter form would read as a cursor position report.
    let letter = find(&LETTER_KEYS, key.code).filter(|_| key.code != Code::F(3));
    let (number, last) = match (key.code, letter, find(&TILDE_KEYS, key.code)) {
        (_, Some(letter), _) => (1, char::from(letter)),
        (Code::Extra(number), ..) => (number, 'u'),
        (_, _, Some(number)) => (number, '~'),
        (Code::Char(ch), ..) => (ch.into(), 'u'),
        (code, ..) => (find(&CONTROL_KEYS, code).unwrap_or(0).into(), 'u'),
    };
    let mut name = number.to_string();
    let shifted = key.shifted.filter(|ch| key.mods.has(Mods::SHIFT) && u32::from(*ch) != number);
    if flags & ALTERNATE_KEYS != 0 && (shifted.is_some() || key.base.is_some()) {
        name += &shifted.map_or(":".into(), |ch| format!(":{}", u32::from(ch)));
        name += &key.base.map_or(String::new(), |ch| format!(":{}", u32::from(ch)));
    }
    let mods = match key.phase {
        Phase::Repeat | Phase::Release if flags & EVENT_TYPES != 0 => {
            format!("{}:{}", u16::from(key.mods.0) + 1, key.phase as u8)
        }
        _ if key.mods == Mods::NONE => String::new(),
        _ => (u16::from(key.mods.0) + 1).to_string(),
    };
    let text = key.text().filter(|_| flags & ASSOCIATED_TEXT != 0 && key.phase != Phase::Release).unwrap_or_default();
    let text: Vec<String> = text.chars().map(|ch| u32::from(ch).to_string()).collect();
    let params = format!("{name};{mods};{}", text.join(":"));
    let params = params.trim_end_matches(';');
    format!("\x1b[{}{last}", if params == "1" && letter.is_some() { "" } else { params })
}

/// xterm's encodings, with modifyOtherKeys if the program turned it on.
fn legacy(key: &Key, modes: &Modes) -> Vec<u8> {
    let (code, mods) = (key.code.without_keypad(), key.mods.without(Mods::LOCKS));
    let modifier = u16::from(mods.0) + 1;
    // vim would insert a character for the modifyOtherKeys form of what was Escape and then a command.
    let modes = &Modes { modify_other_keys: if key.after_escape { 0 } else { modes.modify_other_keys }, ..*modes };
    let sequence = match (find(&LETTER_KEYS, code).map(char::from), find(&TILDE_KEYS, code)) {
        (Some(letter), _) if mods != Mods::NONE => format!("\x1b[1;{modifier}{letter}"),
        (Some(letter), _) if modes.application_cursor || matches!(code, Code::F(_)) => format!("\x1bO{letter}"),
        (Some(letter), _) => format!("\x1b[{letter}"),
        (None, Some(number)) if mods != Mods::NONE => format!("\x1b[{number};{modifier}~"),
        (None, Some(number)) => format!("\x1b[{number}~"),
        (None, None) if (code, mods) == (Code::Tab, Mods::SHIFT) => "\x1b[Z".into(),
        (None, None) => {
            let named = find(&CONTROL_KEYS, code).map(char::from);
            let Some(ch) = named.or(key.character()) else { return Vec::new() };
            let (Code::Char(typed), _) = key.chord() else { return character(ch, ch, mods, modes) };
            return character(ch, typed, mods, modes);
        }
    };
    sequence.into_bytes()
}

/// `latin` is the character that Control acts on, which differs from `ch` on layouts without Latin letters.
fn character(ch: char, latin: char, mods: Mods, modes: &Modes) -> Vec<u8> {
    let control = match latin {
        'a'..='z' | '@'..='_' => Some(latin as u8 & 0x1f),
        ' ' | '2' | '`' => Some(0),
        '3'..='7' => Some(latin as u8 - b'3' + 0x1b),
        '~' => Some(0x1e),
        '/' | '-' => Some(0x1f),
        '8' | '?' => Some(0x7f),
        '\x7f' => Some(8),
        _ => None,
    }
    .filter(|_| mods.has(Mods::CTRL));
    let loses_a_modifier = mods.has(Mods::CTRL) && control.is_none() || mods.has(Mods::SHIFT) && ch.is_control();
    if mods != Mods::NONE && (modes.modify_other_keys == 2 || modes.modify_other_keys == 1 && loses_a_modifier) {
        return format!("\x1b[27;{};{}~", u16::from(mods.0) + 1, u32::from(ch)).into_bytes();
    }
    // Super, Hyper and Meta have no legacy form; typing the bare character would be wrong.
    if mods.0 > 7 {
        return Vec::new();
    }
    let mut text = String::from(if mods.has(Mods::ALT) { "\x1b" } else { "" });
    text.push(control.map_or(ch, char::from));
    if ch == '\r' && modes.newline {
        text.push('\n');
    }
    text.into_bytes()
}

/// `mouse` has the pane's coordinates. Empty when the program should not hear of this event.
pub fn encode_mouse(mouse: Mouse, modes: &Modes) -> Vec<u8> {
    let needs = match mouse.action {
        MouseAction::Press => MouseMode::Presses,
        MouseAction::Release => MouseMode::Clicks,
        MouseAction::Move if mouse.button == Mouse::NO_BUTTON => MouseMode::Motion,
        MouseAction::Move => MouseMode::Drags,
    };
    if modes.mouse < needs {
        return Vec::new();
    }
    let released = mouse.action == MouseAction::Release;
    let button = if released && modes.mouse_encoding != MouseEncoding::Sgr { Mouse::NO_BUTTON } else { mouse.button };
    let mods = if modes.mouse == MouseMode::Presses { 0 } else { (mouse.mods.0 & 7) << 2 };
    let bits = u32::from(button | mods) + if mouse.action == MouseAction::Move { 32 } else { 0 };
    let (x, y) = (u32::from(mouse.x) + 1, u32::from(mouse.y) + 1);
    let offset = [bits + 32, x + 32, y + 32];
    match modes.mouse_encoding {
        MouseEncoding::Sgr => format!("\x1b[<{bits};{x};{y}{}", if released { 'm' } else { 'M' }).into_bytes(),
        MouseEncoding::Decimal => format!("\x1b[{};{x};{y}M", bits + 32).into_bytes(),
        MouseEncoding::Utf8 => {
            "\x1b[M".chars().chain(offset.into_iter().filter_map(char::from_u32)).collect::<String>().into()
        }
        MouseEncoding::Bytes if offset.iter().any(|value| *value > 255) => Vec::new(),
        MouseEncoding::Bytes => [*b"\x1b[M", offset.map(|value| value as u8)].concat(),
    }
}

/// Control characters other than tab and line ends are removed, so a paste cannot end its own brackets.
pub fn encode_paste(text: &str, modes: &Modes) -> Vec<u8> {
    let clean = text.replace(|ch: char| ch.is_control() && !matches!(ch, '\t' | '\n' | '\r'), "");
    if modes.bracketed_paste { format!("\x1b[200~{clean}\x1b[201~").into_bytes() } else { clean.into_bytes() }
}
