//! `buffer set`

use crate::command::{Command, Context, Input, Outcome, Output};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Keep a text in a paste buffer, and print the buffer's name
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Set {
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// A buffer with a name is kept until it is deleted; of the others, the newest 50 are
    #[arg(long, short)]
    name: Option<String>,
}

impl Command for Set {
    const RESULT: &str = "{name}";
    const INPUT: Input = Input::Text { or_else: &[] };
    const OUTPUT: Output = Output::Field("name");

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::WriteBuffers>()?;
        let text = self.text.ok_or(postern_plugin::rpc::Error::invalid("text: expected a string"))?;
        Ok(json!({"name": context.set_buffer(&proof, self.name.as_deref(), text)?}))
    }
}
