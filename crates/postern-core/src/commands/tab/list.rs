//! `tab list`

use crate::command::{Command, Context, Outcome, Output};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// List every workspace's tabs, with their panes
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{id, workspace, number, name, panes, focused, width, height, zoomed, synchronized}]";
    const OUTPUT: Output =
        Output::Table { columns: &["workspace", "number", "name", "panes", "focused"], if_empty: "There are no tabs." };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        Ok(context.list_tabs(&proof))
    }
}
