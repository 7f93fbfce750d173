//! `client list`

use crate::command::{Command, Context, Outcome, Output};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// List the terminals that are attached
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{id, tty, pid, term, workspace, tab, paneId, width, height, active}]";
    const OUTPUT: Output = Output::Table {
        columns: &["id", "tty", "workspace", "tab", "width", "height", "active"],
        if_empty: "No client is attached.",
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        Ok(context.list_clients(&proof))
    }
}
