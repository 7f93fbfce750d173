//! `pane respawn`

use crate::command::{Command, Context, Outcome, PaneRef};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// End a pane's program, and start it again or start another
///
/// The user confirms it for a pane that the caller did not open.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Respawn {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// Start in this folder rather than the one that it first started in
    #[arg(long, short, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Confine it from now on. A pane that is confined stays so in any case
    #[arg(long)]
    confined: bool,
    /// The program and its arguments; by default the same again
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Command for Respawn {
    const RESULT: &str = "{paneId}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Run>(self.pane_id)?;
        context.respawn(&pane, self.command, self.cwd, self.confined)
    }
}
