//! `agent/list`

use crate::command::{Command, Context, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Which of Claude Code and Codex are installed
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{id, name, models}]";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Prompt>()?;
        context.list_agents(&proof)
    }
}
