//! `tools/call`

use crate::command::{Command, Context, Outcome};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ARGUMENT_BYTES: usize = 256 << 10;

/// Call a tool that a plugin offers
///
/// On the socket only.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallTool {
    name: String,
    arguments: Option<Value>,
}

impl Command for CallTool {
    const RESULT: &str = "{content, isError?}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::UseTools>()?;
        if !context.is_on_socket() {
            return Err(Error::unavailable("tools are for agents, through postern mcp").into());
        }
        let arguments = self.arguments.unwrap_or(json!({}));
        if !arguments.is_object() || arguments.to_string().len() > ARGUMENT_BYTES {
            return Err(Error::invalid("arguments: expected an object of at most 256 KiB").into());
        }
        context.call_tool(&proof, &self.name, arguments)
    }
}
