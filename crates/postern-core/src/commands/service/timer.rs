//! `host/timer`

use crate::command::{Command, Context, DONE, Outcome};
use postern_trust::{Time, to};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Answer after 100 ms to 1 hour
///
/// At most 8 at a time.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    ms: f64,
}

impl Command for Timer {
    const RESULT: &str = "{elapsedMs}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        context.allow::<to::Connect>()?;
        if !context.is_request() {
            return DONE;
        }
        let wanted = Time::from_millis(self.ms.clamp(100.0, 3_600_000.0) as u64);
        let elapsed = context.time_since_call();
        if elapsed >= wanted {
            return Ok(json!({"elapsedMs": elapsed.as_millis() as u64}));
        }
        context.at_most(8)?;
        Err(context.try_again_after(wanted - elapsed))
    }
}
