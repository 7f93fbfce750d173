//! A key event, and the tables that tie named keys to their sequences.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    /// The key's unshifted character.
    Char(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Right,
    Left,
    Begin,
    Home,
    End,
    Insert,
    Delete,
    PageUp,
    PageDown,
    /// F1 to F12.
    F(u8),
    /// A key that only the kitty protocol names, by its number there: keypad, media and modifier keys.
    Extra(u32),
}

/// Keys sent as `CSI 1;mods LETTER` or `SS3 LETTER`.
pub(super) const LETTER_KEYS: [(Code, u8); 11] = [
    (Code::Up, b'A'),
    (Code::Down, b'B'),
    (Code::Right, b'C'),
    (Code::Left, b'D'),
    (Code::Begin, b'E'),
    (Code::End, b'F'),
    (Code::Home, b'H'),
    (Code::F(1), b'P'),
    (Code::F(2), b'Q'),
    (Code::F(3), b'R'),
    (Code::F(4), b'S'),
];

/// Keys sent as `CSI NUMBER;mods ~`.
pub(super) const TILDE_KEYS: [(Code, u32); 28] = [
    (Code::Home, 1),
    (Code::Insert, 2),
    (Code::Delete, 3),
    (Code::End, 4),
    (Code::PageUp, 5),
    (Code::PageDown, 6),
    (Code::Home, 7),
    (Code::End, 8),
    (Code::F(1), 11),
    (Code::F(2), 12),
    (Code::F(3), 13),
    (Code::F(4), 14),
    (Code::F(5), 15),
    (Code::F(6), 17),
    (Code::F(7), 18),
    (Code::F(8), 19),
    (Code::F(9), 20),
    (Code::F(10), 21),
    (Code::F(11), 23),
    (Code::F(12), 24),
    // F13 to F20.
    (Code::Extra(57376), 25),
    (Code::Extra(57377), 26),
    (Code::Extra(57378), 28),
    (Code::Extra(57379), 29),
    (Code::Extra(57380), 31),
    (Code::Extra(57381), 32),
    (Code::Extra(57382), 33),
    (Code::Extra(57383), 34),
];

/// Keys that are a control character when unmodified.
pub(super) const CONTROL_KEYS: [(Code, u8); 4] =
    [(Code::Enter, b'\r'), (Code::Tab, b'\t'), (Code::Backspace, 0x7f), (Code::Escape, 0x1b)];

const FIRST_KEYPAD_KEY: u32 = 57399;
const KEYPAD_CHARS: &[u8] = b"0123456789./*-+\r=,";
const KEYPAD_MOVES: [Code; 11] = [
    Code::Left,
    Code::Right,
    Code::Up,
    Code::Down,
    Code::PageUp,
    Code::PageDown,
    Code::Home,
    Code::End,
    Code::Insert,
    Code::Delete,
    Code::Begin,
];

impl Code {
    pub(super) fn from_number(number: u32) -> Option<Self> {
        match CONTROL_KEYS.iter().find(|(_, byte)| u32::from(*byte) == number) {
            Some((code, _)) => Some(*code),
            None if number == 8 => Some(Self::Backspace),
            None if (57344..=57454).contains(&number) => Some(Self::Extra(number)),
            None => char::from_u32(number).filter(|ch| number == 0 || !ch.is_control()).map(Self::Char),
        }
    }

    /// The ordinary key that a keypad key stands for; any other key unchanged.
    pub fn without_keypad(self) -> Self {
        let Self::Extra(number @ FIRST_KEYPAD_KEY..) = self else { return self };
        let index = (number - FIRST_KEYPAD_KEY) as usize;
        match KEYPAD_CHARS.get(index) {
            Some(&byte) => Self::from_number(byte.into()),
            None => KEYPAD_MOVES.get(index - KEYPAD_CHARS.len()).copied(),
        }
        .unwrap_or(self)
    }

    /// Shift, Control and the like, and the lock keys.
    pub fn is_modifier(self) -> bool {
        matches!(self, Self::Extra(57358..=57360 | 57441..=57454))
    }
}

/// Modifier bits as xterm and kitty number them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mods(pub u8);

impl Mods {
    pub const NONE: Self = Self(0);
    pub const SHIFT: Self = Self(1);
    pub const ALT: Self = Self(2);
    pub const CTRL: Self = Self(4);
    const CAPS_LOCK: Self = Self(64);
    pub(super) const LOCKS: Self = Self(64 | 128);

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Press = 1,
    Repeat,
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: Code,
    pub mods: Mods,
    pub phase: Phase,
    pub(super) shifted: Option<char>,
    /// The key in this place on a US layout.
    pub(super) base: Option<char>,
    pub(super) reported_text: String,
    /// Its Alt came as an ESC before it, so it may really have been Escape and then the key, typed fast.
    pub(super) after_escape: bool,
}

impl Key {
    pub fn new(code: Code, mods: Mods) -> Self {
        Self {
            code,
            mods,
            phase: Phase::Press,
            shifted: None,
            base: None,
            reported_text: String::new(),
            after_escape: false,
        }
    }

    /// The key that types `ch`.
    pub fn typing(ch: char) -> Self {
        if ch.is_ascii_uppercase() {
            Self { shifted: Some(ch), ..Self::new(Code::Char(ch.to_ascii_lowercase()), Mods::SHIFT) }
        } else {
            Self::new(Code::Char(ch), Mods::NONE)
        }
    }

    /// The key's character with Shift and Caps Lock applied.
    pub(super) fn character(&self) -> Option<char> {
        let Code::Char(ch @ '\u{1}'..) = self.code.without_keypad() else { return None };
        let upper = ch.to_uppercase().next().unwrap_or(ch);
        Some(match (self.mods.has(Mods::SHIFT), self.mods.has(Mods::CAPS_LOCK) && !self.mods.has(Mods::CTRL)) {
            (true, _) => self.shifted.unwrap_or(upper),
            (false, true) => upper,
            (false, false) => ch,
        })
    }

    /// The text that this key types, if it types any.
    pub fn text(&self) -> Option<String> {
        if !self.reported_text.is_empty() {
            return Some(self.reported_text.clone());
        }
        let plain = self.mods.without(Mods::LOCKS).without(Mods::SHIFT) == Mods::NONE;
        self.character().filter(|_| plain).map(String::from)
    }

    /// The key as bindings name it, the same in every encoding: Shift is folded into a character.
    pub fn chord(&self) -> (Code, Mods) {
        let mods = self.mods.without(Mods::LOCKS);
        match (self.character(), self.base) {
            (Some(ch), Some(base)) if mods.has(Mods::CTRL) && !ch.is_ascii() => (Code::Char(base), mods),
            (Some(ch), _) => (Code::Char(ch), mods.without(Mods::SHIFT)),
            (None, _) => (self.code.without_keypad(), mods),
        }
    }
}
