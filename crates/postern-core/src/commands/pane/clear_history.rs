//! `pane clear-history`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Forget what has scrolled off a pane
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClearHistory {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for ClearHistory {
    const ACTIONS: &[Action] = &[Action::new("clear-history", "Clear this pane's history", &[], "pane clear-history")];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Type>(self.pane_id)?;
        context.clear_history(&pane)?;
        DONE
    }
}
