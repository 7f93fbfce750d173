//! `workspace/watch`

use crate::command::{Command, Context, DONE, Outcome};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Be sent `workspace/changed` with the list of workspaces: at once, and then whenever it changes
///
/// Not on the socket.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Watch {
    #[arg(long)]
    stop: bool,
}

impl Command for Watch {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        if context.is_on_socket() {
            return Err(Error::unavailable("on the socket, use events/watch").into());
        }
        context.watch_workspaces(&proof, !self.stop)?;
        DONE
    }
}
