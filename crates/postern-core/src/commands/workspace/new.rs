//! `workspace new`

use crate::command::{Action, Asks, Command, Context, Opening, Outcome, Output, Start};
use postern_mux::{NewWorkspace, Placement};
use postern_trust::{Capability, to};
use serde::{Deserialize, Serialize};

/// Open a workspace, and print its first pane's id
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct New {
    /// By default it is numbered
    name: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    start: Start,
}

impl Command for New {
    const RESULT: &str = "{paneId, note?}";
    const OUTPUT: Output = Output::Field("paneId");
    const ACTIONS: &[Action] = &[Action::new("new-workspace", "New workspace", &["N"], "workspace new {answer}")
        .tmux(&["new-session"])
        .asking(Asks::NewWorkspaceName)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        context.will_also_want(Capability::WorkspaceRead);
        let proof = context.allow::<to::Run>()?;
        let placement = Placement::Workspace(NewWorkspace { name: self.name, ..NewWorkspace::default() });
        context.open(&proof, Opening { placement, tab_name: None, start: self.start })
    }
}
