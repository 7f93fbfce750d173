//! `confine`

use crate::command::{Action, Command, Context, Further, Opening, Outcome, Start, Tool};
use postern_plugin::rpc::Error;
use serde::{Deserialize, Serialize};

/// Run a program or a shell that is held to its project, and asks before it reaches further
///
/// Typed in a pane, it takes that pane's place until it ends, and ends with its exit code. From anywhere else it opens a tab.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Confine {
    #[command(flatten)]
    #[serde(flatten)]
    further: Further,
    /// The program and its arguments; by default your shell
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Command for Confine {
    const RESULT: &str = "{paneId, exitCode?}";
    const TOOL: Tool = Tool::None;
    const ACTIONS: &[Action] = &[Action::new("confined-shell", "New confined shell", &["S"], "confine").listed_first()];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        if let Some(pane) = context.pane_in_callers_hands() {
            return context.take_place(pane, self.command, self.further.into());
        }
        if context.params()["postern:pipes"].is_array() {
            let advice =
                "only a command in the foreground of a pane can take its place; try `postern tab new --confined`";
            return Err(Error::unavailable(advice).into());
        }
        let (proof, placement) = context.run_in_tab(None, None)?;
        let start = Start { confined: true, further: self.further, command: self.command, ..Start::default() };
        context.open(&proof, Opening { placement, tab_name: None, start })
    }
}
