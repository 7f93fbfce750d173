//! `tab synchronize`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef, Switch};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Send what the user types to all of a tab's panes, or stop that
///
/// The user confirms turning it on.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Synchronize {
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
    #[command(flatten)]
    #[serde(flatten)]
    switch: Switch,
}

impl Command for Synchronize {
    const ACTIONS: &[Action] =
        &[Action::new("synchronize", "Type in all of this tab's panes, on or off", &[], "tab synchronize")
            .tmux(&["setw synchronize-panes"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        let is_synchronized = context.outline().tab(tab.id())?.is_synchronized();
        context.set_synchronized(&tab, self.switch.applied_to(is_synchronized)?)?;
        DONE
    }
}
