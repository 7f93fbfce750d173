//! `pane title`

use crate::command::{Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Give a pane a title, in place of those that its program sets
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Title {
    /// An empty one gives the program's titles back
    #[arg(allow_hyphen_values = true)]
    title: String,
    /// The pane; by default this one, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Title {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        context.set_title(&pane, &self.title)?;
        DONE
    }
}
