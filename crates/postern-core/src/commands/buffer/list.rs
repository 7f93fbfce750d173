//! `buffer list`

use crate::command::{Command, Context, Outcome, Output};
use postern_mux::Buffer;
use postern_trust::{cut, to};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// List the paste buffers, newest first
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {}

impl Command for List {
    const RESULT: &str = "[{name, bytes, start}]";
    const OUTPUT: Output = Output::Table { columns: &["name", "bytes", "start"], if_empty: "There are no buffers." };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::ReadBuffers>()?;
        let describe = |buffer: &Buffer| json!({"name": buffer.name(), "bytes": buffer.text().len(), "start": cut(buffer.text(), 50)});
        Ok(context.buffers(&proof).iter().map(describe).collect())
    }
}
