//! Keys as tmux writes them: `C-b`, `M-Left`, `%`.

use super::{Code, Key, Mods};
use serde::Deserialize;
use std::fmt;

const NAMES: [(&str, Code); 23] = [
    ("Space", Code::Char(' ')),
    ("Enter", Code::Enter),
    ("Tab", Code::Tab),
    ("Backspace", Code::Backspace),
    ("Escape", Code::Escape),
    ("Up", Code::Up),
    ("Down", Code::Down),
    ("Left", Code::Left),
    ("Right", Code::Right),
    ("Home", Code::Home),
    ("End", Code::End),
    ("Insert", Code::Insert),
    ("Delete", Code::Delete),
    ("PageUp", Code::PageUp),
    ("PageDown", Code::PageDown),
    // tmux's other spellings.
    ("BSpace", Code::Backspace),
    ("Esc", Code::Escape),
    ("IC", Code::Insert),
    ("DC", Code::Delete),
    ("PPage", Code::PageUp),
    ("NPage", Code::PageDown),
    ("PgUp", Code::PageUp),
    ("PgDn", Code::PageDown),
];
const MODIFIERS: [(&str, &str, Mods); 3] =
    [("C", "Ctrl", Mods::CTRL), ("M", "Alt", Mods::ALT), ("S", "Shift", Mods::SHIFT)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Chord(Code, Mods);

impl From<Chord> for Key {
    fn from(Chord(code, mods): Chord) -> Self {
        let key = if let Code::Char(ch) = code { Self::typing(ch) } else { Self::new(code, Mods::NONE) };
        Self { mods: key.mods.with(mods), ..key }
    }
}

impl From<&Key> for Chord {
    fn from(key: &Key) -> Self {
        let (code, mods) = key.chord();
        Self(code, mods)
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a key: write it like \"C-a\", \"M-Left\", \"F5\" or \"%\"");
        let (mut rest, mut mods) = (text.as_str(), Mods::NONE);
        while let Some((name, after)) =
            rest.split_once(['-', '+']).filter(|(name, after)| !name.is_empty() && !after.is_empty())
        {
            let known = MODIFIERS
                .iter()
                .find(|(short, long, _)| [short, long].iter().any(|known| known.eq_ignore_ascii_case(name)));
            (rest, mods) = (after, mods.with(known.ok_or_else(wrong)?.2));
        }
        let function =
            rest.strip_prefix('F').and_then(|number| number.parse().ok()).filter(|number| (1..=12).contains(number));
        let named = NAMES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(rest))
            .map(|(_, code)| *code)
            .or(function.map(Code::F));
        match (named, rest.parse::<char>()) {
            (Some(code), _) => Ok(Self(code, mods)),
            (None, Ok(ch)) if mods.has(Mods::SHIFT) => {
                Ok(Self(Code::Char(ch.to_ascii_uppercase()), mods.without(Mods::SHIFT)))
            }
            (None, Ok(ch)) if mods.has(Mods::CTRL) => Ok(Self(Code::Char(ch.to_ascii_lowercase()), mods)),
            (None, Ok(ch)) => Ok(Self(Code::Char(ch), mods)),
            (None, Err(_)) => Err(wrong()),
        }
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        MODIFIERS
            .iter()
            .filter(|(.., mods)| self.1.has(*mods))
            .try_for_each(|(short, ..)| write!(formatter, "{short}-"))?;
        match (NAMES.iter().find(|(_, code)| *code == self.0), self.0) {
            (Some((name, _)), _) => formatter.write_str(name),
            (None, Code::F(number)) => write!(formatter, "F{number}"),
            (None, Code::Char(ch)) => write!(formatter, "{ch}"),
            (None, other) => write!(formatter, "{other:?}"),
        }
    }
}
