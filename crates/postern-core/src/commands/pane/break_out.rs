//! `pane break`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Move a pane to a tab of its own
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Break {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Break {
    const ACTIONS: &[Action] =
        &[Action::new("break-pane", "Move pane to a new tab", &["!"], "pane break").tmux(&["break-pane", "breakp"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        context.break_out(&pane)?;
        DONE
    }
}
