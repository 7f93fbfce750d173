//! `tab rename`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Name a tab
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rename {
    /// An empty name lets it go by its program again
    #[arg(allow_hyphen_values = true)]
    name: String,
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Rename {
    const ACTIONS: &[Action] = &[Action::new("rename-tab", "Rename tab", &[","], "tab rename --pane {pane} {answer}")
        .tmux(&["rename-window", "renamew"])
        .asking(Asks::TabName)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        context.rename_tab(&tab, &self.name)?;
        DONE
    }
}
