//! `tab move`

use crate::command::{Action, Asks, Command, Context, DONE, Outcome, PaneRef};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Move a tab within its workspace, or to another
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Move {
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// Exchange it with the tab before it
    #[arg(long)]
    left: bool,
    /// Exchange it with the tab after it
    #[arg(long)]
    right: bool,
    /// Give it this number; a tab that has the number takes this one's
    #[arg(long, value_name = "N")]
    number: Option<usize>,
    /// Move it to this workspace, making that if need be; an empty name makes a new one
    #[arg(long, short, value_name = "NAME", allow_hyphen_values = true)]
    workspace: Option<String>,
}

impl Command for Move {
    const ACTIONS: &[Action] = &[
        Action::new("move-tab-left", "Move tab left", &["<"], "tab move --left").tmux(&["swap-window -t -1"]),
        Action::new("move-tab-right", "Move tab right", &[">"], "tab move --right").tmux(&["swap-window -t +1"]),
        Action::new("send-tab", "Move tab to another workspace", &["."], "tab move --pane {pane} --workspace {answer}")
            .tmux(&["move-window", "movew"])
            .asking(Asks::OtherWorkspace),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        let outline = context.outline();
        let number_after =
            |places| outline.tab_after(outline.tab(tab.id())?, places).map(|other| outline.tab_number(other));
        match (self.left, self.right, self.number, self.workspace) {
            (true, false, None, None) => context.renumber_tab(&tab, number_after(-1)?)?,
            (false, true, None, None) => context.renumber_tab(&tab, number_after(1)?)?,
            (false, false, Some(number), None) => context.renumber_tab(&tab, number)?,
            (false, false, None, Some(name)) => context.send_tab(&tab, Some(name))?,
            _ => return Err(Error::invalid("params: expected one of left, right, a number and a workspace").into()),
        }
        DONE
    }
}
