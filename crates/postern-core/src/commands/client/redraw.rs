//! `client redraw`

use crate::command::{Action, Command, Context, DONE, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Draw a client's screen afresh
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Redraw {
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for Redraw {
    const ACTIONS: &[Action] =
        &[Action::new("redraw", "Redraw the screen", &["r"], "client redraw").listed_last().tmux(&["refresh-client"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Arrange>()?;
        context.redraw(&proof, context.client_named(self.client_id)?)?;
        DONE
    }
}
