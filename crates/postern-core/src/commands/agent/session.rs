//! `session/get`

use crate::command::{Command, Context, Outcome, PaneRef, Tool};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// The conversation of the agent in a pane
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// How many of the last turns: by default 200, and at most 2,000
    #[arg(long)]
    max_turns: Option<f64>,
}

impl Command for Session {
    const RESULT: &str = "{paneId, agent, sessionId, title?, cwd?, status, turnCount, turns}";
    const TOOL: Tool = Tool::Named {
        name: "read_conversation",
        description: "Read the last turns of the agent in a pane.",
        defaults: r#"{"maxTurns": 10}"#,
        required: &["paneId"],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::ReadConversation>(self.pane_id)?;
        context.conversation(&pane, self.max_turns.unwrap_or(200.0).clamp(1.0, 2000.0) as usize)
    }
}
