//! `client close-panel`

use crate::command::{Action, Command, Context, DONE, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Close a client's plugin panel
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClosePanel {
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for ClosePanel {
    const ACTIONS: &[Action] =
        &[Action::new("close-panel", "Close the plugin panel", &["G"], "client close-panel").listed_last()];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Arrange>()?;
        context.close_panel(&proof, context.client_named(self.client_id)?)?;
        DONE
    }
}
