//! `notify`

use super::done_with;
use crate::command::{Command, Context, Outcome};
use crate::fault_point;
use crate::screens::NOTICE_CHARS;
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Time, cut, to};
use serde::{Deserialize, Serialize};
use serde_json::json;

const PATIENCE: Time = Time::from_secs(15);

/// Show a notice, and mark the pane that it comes from
///
/// It has up to 300 characters. A program's notices are shown at most once in 700 ms: a command waits its turn, and a
/// plugin's others are dropped.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notify {
    #[arg(value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// How it looks
    #[arg(long, value_parser = ["info", "success", "warning", "error"])]
    kind: Option<String>,
}

impl Command for Notify {
    const RESULT: &str = "{truncated?}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Notify>()?;
        fault_point("handler", self.message.as_bytes());
        let tone = Tone::deserialize(json!(self.kind)).unwrap_or(Tone::Info);
        // A command waits its turn. The plugin protocol has a notice that is dropped answered as usual.
        if !context.notify(&proof, &self.message, tone) && context.is_on_socket() {
            context.at_most(16)?;
            if context.time_since_call() > PATIENCE {
                return Err(Error::unavailable("too many notices are coming from this pane").into());
            }
            return Err(context.try_again_after(Time::from_millis(100)));
        }
        done_with(cut(&self.message, NOTICE_CHARS), &self.message)
    }
}
