//! `pane/open`

use crate::command::{Command, Context, Opening, Outcome, PaneRef, Start, Tool};
use postern_mux::{Direction, Placement, Share, Split};
use postern_plugin::rpc::Error;
use serde::{Deserialize, Serialize};

/// Start a program or a shell, beside a pane or in a new tab
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Open {
    #[command(flatten)]
    #[serde(flatten)]
    start: Start,
    /// Put it on this side of the pane, rather than in a new tab
    #[arg(long)]
    split: Option<Side>,
    /// The pane to open it beside; by default the caller's
    #[arg(long)]
    pane_id: Option<PaneRef>,
    /// Open the tab in this workspace, making that if need be
    #[arg(long)]
    workspace: Option<String>,
    /// Call the tab this
    #[arg(long)]
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    Right,
    Down,
}

impl Command for Open {
    const RESULT: &str = "{paneId, note?}";
    const TOOL: Tool = Tool::Named {
        name: "open_pane",
        description: "Start a program, given as a list of arguments, or a shell, in a new tab or beside your own pane. The pane closes when the program ends, unless keep is set: then wait for the status exited, which gives the exit code, read it and close it.",
        defaults: r#"{"background": true}"#,
        required: &[],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab_name = self.name.filter(|name| !name.trim().is_empty());
        let (proof, placement) = match self.split {
            None => context.run_in_tab(self.workspace, self.pane_id)?,
            Some(side) => {
                let (proof, of) = context.run_beside(self.pane_id)?;
                if tab_name.is_some() || self.workspace.is_some() {
                    return Err(
                        Error::invalid("split: expected no name or workspace with it, as those are for a tab").into()
                    );
                }
                let side = if matches!(side, Side::Right) { Direction::Right } else { Direction::Down };
                (proof, Placement::Split(Split { of, side, share: Share::Half }))
            }
        };
        context.open(&proof, Opening { placement, tab_name, start: self.start })
    }
}
