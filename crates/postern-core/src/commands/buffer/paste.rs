//! `buffer paste`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_trust::{Need, to};
use serde::{Deserialize, Serialize};

/// Type a paste buffer into a pane
///
/// It takes leave to read the buffers too.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paste {
    /// By default the newest
    name: Option<String>,
    /// The pane; by default this one, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Paste {
    const RESULT: &str = "{paneId, submitted}";
    const ACTIONS: &[Action] =
        &[Action::new("paste", "Paste the last copy", &["]"], "buffer paste").listed_first().tmux(&["paste-buffer"])];

    fn needs(usual: Need, _: &serde_json::Value) -> Vec<Need> {
        vec![usual, Need::Holding(postern_trust::Capability::PanesRead)]
    }

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Type>(self.pane_id)?;
        let proof = context.allow::<to::ReadBuffers>()?;
        let text = context.buffer(&proof, self.name.as_deref())?;
        if context.is_by_hand() && self.pane_id.is_none() {
            let user = context.allow::<to::Administer>()?;
            context.paste_by_hand(&user, text);
            return DONE;
        }
        context.type_in(&pane, text, Vec::new(), false)
    }
}
