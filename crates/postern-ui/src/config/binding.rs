//! What a key is bound to: an action, or a command line, alone or as in `{ action = "focus-left", repeat = true }`.

use postern_core::{Action, Invocation, actions};
use postern_vt::input::Key;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Binding {
    target: Target,
    repeat: Option<bool>,
}

#[derive(Clone, Debug)]
enum Target {
    Unbound,
    Action(&'static Action),
    Command(Invocation),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected an action, or { action = \"…\", repeat = true }")]
enum Written {
    Name(String),
    Table { action: String, repeat: Option<bool> },
}

impl Binding {
    pub fn to(action: &'static Action) -> Self {
        Self { target: Target::Action(action), repeat: None }
    }

    pub fn is_bound(&self) -> bool {
        !matches!(self.target, Target::Unbound)
    }

    pub fn action(&self) -> Option<&'static Action> {
        if let Target::Action(action) = self.target { Some(action) } else { None }
    }

    pub fn command(&self) -> Option<&Invocation> {
        if let Target::Command(invocation) = &self.target { Some(invocation) } else { None }
    }

    /// Whether `key` can be pressed again without the prefix. One that types something would be taken from the
    /// user's next word, so it repeats only if the binding says so.
    pub fn repeats(&self, key: &Key) -> bool {
        self.repeat.unwrap_or_else(|| key.text().is_none() && self.action().is_some_and(|action| action.repeats))
    }
}

impl TryFrom<Written> for Binding {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (text, repeat) = match written {
            Written::Name(name) => (name, None),
            Written::Table { action, repeat } => (action, repeat),
        };
        let words = Invocation::words(&text).map_err(|problem| format!("{text:?}: {problem}"))?;
        let target = match actions().find(|action| action.name == text) {
            Some(action) => Target::Action(action),
            None if text == "none" => Target::Unbound,
            None if Invocation::row_of(&words).is_none() => {
                return Err(format!("{text:?} is not an action or a command; the help screen lists the actions"));
            }
            None => Target::Command(Invocation::parse(&words).map_err(|problem| format!("{text:?}: {problem}"))?),
        };
        Ok(Self { target, repeat })
    }
}
