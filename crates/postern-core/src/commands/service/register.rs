//! `plugin/register`

use crate::callers::Way;
use crate::command::{Command, Context, DONE, Outcome};
use postern_plugin::rpc::{self, Error};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Offer what a manifest's `contributes` would
///
/// In-band only. Commands and a panel need `ui`, and tools need `mcp.tools`.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Register {
    commands: Option<Value>,
    panel: Option<Value>,
    tools: Option<Value>,
}

impl Command for Register {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Register>()?;
        if context.way() != Some(Way::InBand) {
            return Err(
                Error::unavailable("only an in-band plugin registers; an installed one has its manifest").into()
            );
        }
        context.register(&proof, rpc::params(context.params())?)?;
        DONE
    }
}
