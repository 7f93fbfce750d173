//! `pane join`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, PaneRef, Side};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Move a pane beside another, in any tab
///
/// With no side given, it goes where there is most room.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Join {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// The pane to put it beside
    #[arg(long, value_name = "ID")]
    to: PaneRef,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    /// Its width or height there: cells, or a percentage such as 30%
    #[arg(long, short, value_name = "N|N%", value_parser = |text: &str| Ok::<_, String>(Value::from(text)))]
    size: Option<Value>,
}

impl Command for Join {
    const ACTIONS: &[Action] =
        &[Action::new("join-pane", "Move pane beside another", &["@"], "pane join {pane} --to {answer}")
            .tmux(&["join-pane", "joinp", "move-pane"])
            .asking(Asks::OtherPane)];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let pane = context.pane::<to::Arrange>(self.pane_id)?;
        let other = context.pane::<to::Arrange>(Some(self.to))?;
        let side = self.side.direction()?.unwrap_or(context.outline().roomiest_side(other.id())?);
        context.join(&pane, &other, side, Side::share(self.size.as_ref())?)?;
        DONE
    }
}
