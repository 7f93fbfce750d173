//! `pane send`

use crate::command::{Command, Context, Input, Outcome, PaneRef, Tool};
use crate::typing;
use postern_plugin::rpc::Error;
use postern_trust::to;
use postern_vt::input::{Chord, Key};
use serde::{Deserialize, Serialize};

const KEY_LIMIT: usize = 1000;

/// Type text into a pane, then press any keys, then Enter if asked
///
/// It answers when all is typed, and is refused while the pane is blocked. Another host cannot press keys.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Send {
    /// The pane
    #[arg(value_name = "ID", required = true)]
    pane_id: Option<PaneRef>,
    /// The text to type
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Press a key, such as C-c, Escape or Up; may be repeated
    #[arg(long = "key", value_name = "KEY", value_parser = |name: &str| Chord::try_from(name.to_owned()).map(|_| name.to_owned()))]
    keys: Vec<String>,
    /// Press Enter last
    #[arg(long = "enter")]
    submit: bool,
}

impl Command for Send {
    const RESULT: &str = "{paneId, submitted}";
    const INPUT: Input = Input::Text { or_else: &["keys", "submit"] };
    const TOOL: Tool = Tool::Named {
        name: "type_in_pane",
        description: "Type text into a pane, then press any keys (such as C-c, Escape or Up), then with submit press Enter.",
        defaults: "{}",
        required: &["paneId"],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Type>(self.pane_id)?;
        if self.keys.len() > KEY_LIMIT {
            return Err(Error::invalid("keys: expected at most 1000").into());
        }
        let keys: Result<Vec<Key>, _> =
            self.keys.into_iter().map(|name| Chord::try_from(name).map(Key::from)).collect();
        let keys = keys.or(Err(Error::invalid("keys: expected names such as C-c, Escape or Up")))?;
        let given = self.text.unwrap_or_default();
        let has_only_keys = given.is_empty() && (self.submit || !keys.is_empty());
        if typing::clean(&given).is_empty() && !has_only_keys {
            return Err(
                Error::invalid("text: expected something to type; control characters go by name, as keys").into()
            );
        }
        context.type_in(&pane, given, keys, self.submit)
    }
}
