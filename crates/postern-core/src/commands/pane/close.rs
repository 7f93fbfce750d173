//! `pane close`, and the plugin protocol's `terminal/close`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, PaneRef, Tool, Wanted};
use postern_plugin::rpc::Error;
use postern_trust::to::{self, Purpose};
use serde::{Deserialize, Serialize};

/// Close a pane, and end its program
///
/// From a pane or a plugin, it must be one that the same program opened.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Close {
    /// The pane
    #[arg(value_name = "ID")]
    pane_id: PaneRef,
    /// If it is another's pane, ask the user rather than fail
    #[arg(long)]
    #[serde(default)]
    ask: bool,
}

/// Close a pane that the caller opened
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CloseTerminal {
    pane_id: PaneRef,
}

fn close<P: Purpose>(context: &mut Context<'_>, pane: PaneRef, may_ask: bool) -> Outcome {
    let pane = context.pane::<P>(Some(pane))?;
    if !may_ask && !context.is_callers_own(pane.id()) {
        return Err(Error::forbidden(
            "only a pane that this caller opened may be closed; with --ask, the user is asked",
        )
        .into());
    }
    let wanted = Wanted("close a pane and end its program", String::new());
    context.close(&[pane], wanted)?;
    DONE
}

impl Command for Close {
    const ACTIONS: &[Action] = &[Action::new("close-pane", "Close pane", &["x"], "pane close {pane}")
        .listed_first()
        .tmux(&["kill-pane", "killp"])
        .asking(Asks::ToClosePane)];
    const TOOL: Tool = Tool::Named {
        name: "close_pane",
        description: "Close a pane that you opened.",
        defaults: "{}",
        required: &["paneId"],
    };

    fn run(self, context: &mut Context<'_>) -> Outcome {
        close::<to::Run>(context, self.pane_id, self.ask)
    }
}

impl Command for CloseTerminal {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        close::<to::Prompt>(context, self.pane_id, false)
    }
}
