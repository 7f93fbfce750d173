//! `client attention`

use crate::command::{Action, Command, Context, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Go to the oldest request, or else to the next pane that is blocked or has finished
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for Attention {
    const RESULT: &str = "{note?}";
    const ACTIONS: &[Action] =
        &[Action::new("attention", "Go to what needs you", &["a"], "client attention").listed_first()];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Arrange>()?;
        context.go_to_attention(&proof, context.client_named(self.client_id)?)
    }
}
