//! `pane swap`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Exchange the places of two panes, in one tab or in two
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Swap {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// The pane to exchange it with
    #[arg(value_name = "OTHER")]
    other_id: Option<PaneRef>,
    /// With the next in reading order
    #[arg(long)]
    next: bool,
    /// With the one before it
    #[arg(long)]
    previous: bool,
}

impl Command for Swap {
    const ACTIONS: &[Action] = &[
        Action::new("swap-back", "Swap with the previous pane", &["{"], "pane swap --previous").tmux(&["swap-pane -U"]),
        Action::new("swap-forward", "Swap with the next pane", &["}"], "pane swap --next").tmux(&["swap-pane -D"]),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        let tab = context.outline().tab_of(pane.id())?;
        let other = match (self.other_id, self.next, self.previous) {
            (Some(other), false, false) => context.pane_named(Some(other)),
            (None, true, false) => Ok(tab.pane_after(pane.id(), 1)),
            (None, false, true) => Ok(tab.pane_after(pane.id(), -1)),
            _ => return Err(Error::invalid("params: expected one of another pane, next and previous").into()),
        };
        let other = context.found_pane(other)?;
        context.swap(&pane, &other)?;
        DONE
    }
}
