//! `pane focus`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef, Relative, Side, Step};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Make a pane, and its tab, the current one of its workspace
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Focus {
    /// The pane, or with one of the options the pane to start from
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    #[command(flatten)]
    #[serde(flatten)]
    side: Side,
    #[command(flatten)]
    #[serde(flatten)]
    relative: Relative,
}

impl Command for Focus {
    const RESULT: &str = "{note?}";
    const ACTIONS: &[Action] = &[
        Action::new("next-pane", "Next pane", &["o"], "pane focus --next").listed_first(),
        Action::new("last-pane", "Last pane", &[";"], "pane focus --last"),
        Action::new("focus-left", "Focus left", &["Left"], "pane focus --left").tmux(&["select-pane -L"]).repeating(),
        Action::new("focus-right", "Focus right", &["Right"], "pane focus --right")
            .tmux(&["select-pane -R"])
            .repeating(),
        Action::new("focus-up", "Focus up", &["Up"], "pane focus --up").tmux(&["select-pane -U"]).repeating(),
        Action::new("focus-down", "Focus down", &["Down"], "pane focus --down").tmux(&["select-pane -D"]).repeating(),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let from = context.pane::<to::Arrange>(self.pane_id)?;
        let tab = context.outline().tab_of(from.id())?;
        let found = match (self.side.direction()?, self.relative.step()?) {
            (None, None) => Some(from.id()),
            (Some(direction), None) => tab.pane_towards(from.id(), direction),
            (None, Some(Step::Places(places))) => Some(tab.pane_after(from.id(), places)),
            (None, Some(Step::Last)) => tab.last_focus(),
            _ => return Err(Error::invalid("params: expected only one way to go").into()),
        };
        match found {
            Some(pane) => {
                let pane = context.found_pane(Ok(pane))?;
                context.focus(&pane)
            }
            None if context.is_by_hand() => DONE,
            None => Err(Error::invalid("there is no other pane that way").into()),
        }
    }
}
