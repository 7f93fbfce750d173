//! `buffer delete`

use crate::command::{Command, Context, DONE, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Delete a paste buffer
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delete {
    /// By default the newest
    name: Option<String>,
}

impl Command for Delete {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::WriteBuffers>()?;
        context.delete_buffer(&proof, self.name.as_deref())?;
        DONE
    }
}
