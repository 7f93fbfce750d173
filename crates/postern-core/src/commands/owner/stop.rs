//! `server/stop`

use crate::command::{Command, Context, Outcome, Wanted};
use serde::{Deserialize, Serialize};

/// End the server and every program in it, once all is saved
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StopServer {}

impl Command for StopServer {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer(Wanted("stop Postern and every program in it", String::new()))?;
        context.stop_server(&owner)
    }
}
