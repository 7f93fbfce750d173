//! `events`

use crate::command::{Command, Context, DONE, Outcome, Output, Tool};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Print what happens in the workspace, as lines of JSON
///
/// A plugin is sent each as the notification `event`.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Events {
    /// Send no more
    #[arg(long, hide = true)]
    stop: bool,
}

impl Command for Events {
    const OUTPUT: Output = Output::Events;
    const TOOL: Tool = Tool::None;

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        context.watch_events(&proof, !self.stop)?;
        DONE
    }
}
