//! `client detach`

use crate::command::{Action, Command, Context, DONE, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Detach a client; the programs go on running
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Detach {
    /// The client; by default the one last used
    #[arg(value_name = "ID")]
    client_id: Option<u32>,
    /// Every client
    #[arg(long, conflicts_with = "client_id")]
    all: bool,
}

impl Command for Detach {
    const ACTIONS: &[Action] =
        &[Action::new("detach", "Detach", &["d"], "client detach").listed_first().tmux(&["detach-client"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Arrange>()?;
        let views =
            if self.all { context.outline().clients().collect() } else { vec![context.client_named(self.client_id)?] };
        context.detach(&proof, &views)?;
        DONE
    }
}
