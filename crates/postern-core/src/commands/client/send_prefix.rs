//! `client send-prefix`

use crate::command::{Action, Command, Context, DONE, Outcome, Wanted};
use serde::{Deserialize, Serialize};

/// Pass the prefix key on to the focused program, as the user's own key
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendPrefix {
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for SendPrefix {
    const ACTIONS: &[Action] =
        &[Action::new("send-prefix", "Send the prefix to the program", &[], "client send-prefix").listed_last()];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer(Wanted("press the prefix key for you", String::new()))?;
        context.send_prefix(&owner, context.client_named(self.client_id)?)?;
        DONE
    }
}
