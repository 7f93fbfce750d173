//! `buffer show`

use crate::command::{Command, Context, Outcome, Output};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Print a paste buffer
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Show {
    /// By default the newest
    name: Option<String>,
}

impl Command for Show {
    const RESULT: &str = "{text, truncated?}";
    const OUTPUT: Output = Output::Text { ending: "" };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::ReadBuffers>()?;
        let text = context.buffer(&proof, self.name.as_deref())?;
        context.give_text(text)
    }
}
