//! `pane split`

use crate::command::{Action, Command, Context, Opening, Outcome, Output, PaneRef, Side, Start};
use postern_mux::Placement;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Split a pane, and print the new one's id
///
/// With no side given, the new pane goes where there is most room.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Split {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    /// The new pane's width or height: cells, or a percentage such as 30%
    #[arg(long, short, value_name = "N|N%", value_parser = |text: &str| Ok::<_, String>(Value::from(text)))]
    size: Option<Value>,
    #[command(flatten)]
    #[serde(flatten)]
    start: Start,
}

impl Command for Split {
    const RESULT: &str = "{paneId, note?}";
    const OUTPUT: Output = Output::Field("paneId");
    const ACTIONS: &[Action] = &[
        Action::new("split-right", "Split right", &["%"], "pane split --right")
            .listed_first()
            .tmux(&["split-window -h", "splitw -h"]),
        Action::new("split-down", "Split down", &["\""], "pane split --down").listed_first().tmux(&[
            "split-window -v",
            "split-window",
            "splitw",
            "splitw -v",
        ]),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let (proof, of) = context.run_beside(self.pane_id)?;
        let side = self.side.direction()?.unwrap_or(context.outline().roomiest_side(of)?);
        let placement = Placement::Split(postern_mux::Split { of, side, share: Side::share(self.size.as_ref())? });
        context.open(&proof, Opening { placement, tab_name: None, start: self.start })
    }
}
