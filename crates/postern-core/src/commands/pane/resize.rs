//! `pane resize`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef, Side};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Give a pane a width or a height, or move its edge
///
/// The edge is its right or lower one, or the opposite one if that is the tab's.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Resize {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// In columns
    #[arg(long, value_name = "N")]
    width: Option<u16>,
    /// In rows
    #[arg(long, value_name = "N")]
    height: Option<u16>,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    /// How far the edge moves; by default one cell
    #[arg(long, value_name = "N")]
    by: Option<u16>,
}

impl Command for Resize {
    const ACTIONS: &[Action] = &[
        Action::new("resize-left", "Resize left", &["C-Left"], "pane resize --left")
            .tmux(&["resize-pane -L"])
            .repeating(),
        Action::new("resize-right", "Resize right", &["C-Right"], "pane resize --right")
            .tmux(&["resize-pane -R"])
            .repeating(),
        Action::new("resize-up", "Resize up", &["C-Up"], "pane resize --up").tmux(&["resize-pane -U"]).repeating(),
        Action::new("resize-down", "Resize down", &["C-Down"], "pane resize --down")
            .tmux(&["resize-pane -D"])
            .repeating(),
        Action::new("resize-left-5", "Resize left by 5", &["M-Left"], "pane resize --left --by 5").repeating(),
        Action::new("resize-right-5", "Resize right by 5", &["M-Right"], "pane resize --right --by 5").repeating(),
        Action::new("resize-up-5", "Resize up by 5", &["M-Up"], "pane resize --up --by 5").repeating(),
        Action::new("resize-down-5", "Resize down by 5", &["M-Down"], "pane resize --down --by 5").repeating(),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        let has_size = self.width.is_some() || self.height.is_some();
        match self.side.direction()? {
            Some(direction) if !has_size => context.move_edge(&pane, direction, self.by.unwrap_or(1))?,
            None if has_size && self.by.is_none() => context.resize(&pane, self.width, self.height)?,
            _ => return Err(Error::invalid("params: expected a width or a height, or else a direction").into()),
        }
        DONE
    }
}
