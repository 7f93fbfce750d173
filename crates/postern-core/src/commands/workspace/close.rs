//! `workspace close`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, Wanted};
use serde::{Deserialize, Serialize};

/// Close a workspace, and end the programs in it
///
/// The user confirms it unless the caller opened them all.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Close {
    /// By default this one
    #[arg(allow_hyphen_values = true)]
    name: Option<String>,
}

impl Command for Close {
    const ACTIONS: &[Action] = &[Action::new("close-workspace", "Close workspace", &[], "workspace close {workspace}")
        .tmux(&["kill-session"])
        .asking(Asks::ToCloseWorkspace)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let panes = context.workspace(self.name.as_deref())?;
        let name = format!("{}, with ", context.workspace_named(self.name.as_deref())?.name());
        context.close(&panes, Wanted("close a workspace and end the programs in it", name))?;
        DONE
    }
}
