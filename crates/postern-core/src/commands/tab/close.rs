//! `tab close`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, PaneRef, Wanted};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Close a tab, and end the programs in it
///
/// The user confirms it unless the caller opened them all.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Close {
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

impl Command for Close {
    const ACTIONS: &[Action] = &[Action::new("close-tab", "Close tab", &["&"], "tab close --pane {pane}")
        .tmux(&["kill-window", "killw"])
        .asking(Asks::ToCloseTab)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let named = context.pane::<to::Arrange>(self.pane_id)?;
        let ids = context.outline().tab_of(named.id())?.panes();
        let panes =
            ids.into_iter().map(|id| context.found_pane::<to::Arrange>(Ok(id))).collect::<Result<Vec<_>, _>>()?;
        context.close(&panes, Wanted("close a tab and end the programs in it", String::new()))?;
        DONE
    }
}
