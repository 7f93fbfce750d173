//! `tab/moveBorder`

use crate::command::{Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Move a border between panes to a column or row, as dragging it does
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MoveBorder {
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// Its place among the tab's borders, from 0
    border: usize,
    to: u16,
}

impl Command for MoveBorder {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        context.move_border(&tab, self.border, self.to)?;
        DONE
    }
}
