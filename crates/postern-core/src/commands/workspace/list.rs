//! `workspace list`

use crate::command::{Command, Context, Outcome, Output, Tool};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// List the workspaces
///
/// Each has its panes, and its tabs as `{number, name, active, paneIds}`.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{id, active, name, cwd, panes, tabs}]";
    const OUTPUT: Output = Output::Table { columns: &["name", "active", "cwd"], if_empty: "There are no workspaces." };
    const TOOL: Tool = Tool::Named {
        name: "list_panes",
        description: "List workspaces and their panes, with each pane's id, program, status and folder.",
        defaults: "{}",
        required: &[],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        Ok(context.list_workspaces(&proof))
    }
}
