//! `workspace rename`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome};
use serde::{Deserialize, Serialize};

/// Give a workspace another name
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rename {
    #[arg(allow_hyphen_values = true)]
    name: String,
    /// The workspace; by default this one
    #[arg(long, short, value_name = "NAME", allow_hyphen_values = true)]
    workspace: Option<String>,
}

impl Command for Rename {
    const ACTIONS: &[Action] = &[Action::new(
        "rename-workspace",
        "Rename workspace",
        &["$"],
        "workspace rename --workspace {workspace} {answer}",
    )
    .tmux(&["rename-session"])
    .asking(Asks::WorkspaceName)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let panes = context.workspace(self.workspace.as_deref())?;
        context.rename_workspace(&panes, &self.name)?;
        DONE
    }
}
