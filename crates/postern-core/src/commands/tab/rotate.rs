//! `tab rotate`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Move each pane of a tab to the place of the one before it
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rotate {
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Rotate {
    const ACTIONS: &[Action] =
        &[Action::new("rotate-panes", "Rotate panes", &["C-o"], "tab rotate").tmux(&["rotate-window"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        let successor = context.outline().tab(tab.id())?.pane_after(tab.focus().id(), 1);
        let successor = context.found_pane(Ok(successor))?;
        context.rotate(&tab)?;
        // For the user the focus keeps its place on the screen. For anyone else it keeps its pane.
        if context.is_by_hand() { context.focus(&successor) } else { DONE }
    }
}
