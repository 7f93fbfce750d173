//! What a key is bound to: `"focus-left"`, or `{ action = "focus-left", repeat = true }`.

use super::{ACTIONS, Action, ActionRow};
use postern_core::Command;
use postern_vt::input::Key;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Binding {
    /// `None` for a key that has been unbound.
    action: Option<&'static ActionRow>,
    repeat: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected an action, or { action = \"…\", repeat = true }")]
enum Written {
    Name(String),
    Table { action: String, repeat: Option<bool> },
}

impl Binding {
    pub fn to(action: &'static ActionRow) -> Self {
        Self { action: Some(action), repeat: None }
    }

    pub fn action(&self) -> Option<&'static ActionRow> {
        self.action
    }

    /// Whether `key` can be pressed again without the prefix. One that types something would be taken from the
    /// user's next word, so it repeats only if the binding says so.
    pub fn repeats(&self, key: &Key) -> bool {
        let moves = |row: &ActionRow| matches!(row.action, Action::Run(Command::Resize(..) | Command::Focus(_)));
        self.repeat.unwrap_or_else(|| key.text().is_none() && self.action.is_some_and(moves))
    }
}

impl TryFrom<Written> for Binding {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (name, repeat) = match written {
            Written::Name(name) => (name, None),
            Written::Table { action, repeat } => (action, repeat),
        };
        match ACTIONS.iter().find(|row| row.name == name) {
            None if name != "none" => Err(format!("{name:?} is not an action; the help screen lists them")),
            action => Ok(Self { action, repeat }),
        }
    }
}
