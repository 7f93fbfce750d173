//! `pane zoom`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef, Switch};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Let a pane fill its tab, or end that
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Zoom {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    #[command(flatten)]
    #[serde(flatten)]
    switch: Switch,
}

impl Command for Zoom {
    const ACTIONS: &[Action] =
        &[Action::new("zoom", "Zoom pane", &["z"], "pane zoom").listed_first().tmux(&["resize-pane -Z"])];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        let tab = context.outline().tab_of(pane.id())?;
        let is_zoomed = tab.is_zoomed() && tab.focus() == pane.id();
        context.set_zoomed(&pane, self.switch.applied_to(is_zoomed)?)?;
        DONE
    }
}
