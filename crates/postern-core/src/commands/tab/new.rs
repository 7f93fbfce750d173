//! `tab new`

use crate::command::{Action, Command, Context, Opening, Outcome, Output, Start};
use serde::{Deserialize, Serialize};

/// Open a tab, and print its pane's id
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct New {
    /// Call the tab this, rather than after its program
    #[arg(long, short)]
    name: Option<String>,
    /// Open it in this workspace, making that if need be
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    start: Start,
}

impl Command for New {
    const RESULT: &str = "{paneId, note?}";
    const OUTPUT: Output = Output::Field("paneId");
    const ACTIONS: &[Action] =
        &[Action::new("new-tab", "New tab", &["c"], "tab new").listed_first().tmux(&["new-window", "neww"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let (proof, placement) = context.run_in_tab(self.workspace, None)?;
        context.open(&proof, Opening { placement, tab_name: self.name, start: self.start })
    }
}
