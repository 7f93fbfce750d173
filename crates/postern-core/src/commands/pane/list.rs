//! `pane list`

use crate::command::{Command, Context, Outcome, Output};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// List every pane
///
/// A pane's `command` is given only if the caller may read that pane.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{id, workspace, tab, x, y, width, height, focused, zoomed, title, cwd, pid, process, command?, kind, tool, status, running, exitCode}]";
    const OUTPUT: Output =
        Output::Table { columns: &["id", "tool", "status", "cwd", "title"], if_empty: "There are no panes." };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        Ok(context.list_panes(&proof))
    }
}
