//! `tab select`

use crate::command::{Action, Command, Context, DONE, Outcome, Relative, Step};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Make a tab the current one of its workspace
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Select {
    /// The tab's number
    number: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    relative: Relative,
    /// The workspace that the number is in; by default this one
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
}

impl Command for Select {
    const RESULT: &str = "{note?}";
    const ACTIONS: &[Action] = &[
        Action::new("next-tab", "Next tab", &["n"], "tab select --next").listed_first().tmux(&["next-window", "next"]),
        Action::new("previous-tab", "Previous tab", &["p"], "tab select --previous")
            .listed_first()
            .tmux(&["previous-window", "prev"]),
        Action::new("last-tab", "Last tab", &["l"], "tab select --last").tmux(&["last-window", "last"]),
        Action::new("tab-0", "Tab 0", &["0"], "tab select 0").listed_last(),
        Action::new("tab-1", "Tab 1", &["1"], "tab select 1").listed_last(),
        Action::new("tab-2", "Tab 2", &["2"], "tab select 2").listed_last(),
        Action::new("tab-3", "Tab 3", &["3"], "tab select 3").listed_last(),
        Action::new("tab-4", "Tab 4", &["4"], "tab select 4").listed_last(),
        Action::new("tab-5", "Tab 5", &["5"], "tab select 5").listed_last(),
        Action::new("tab-6", "Tab 6", &["6"], "tab select 6").listed_last(),
        Action::new("tab-7", "Tab 7", &["7"], "tab select 7").listed_last(),
        Action::new("tab-8", "Tab 8", &["8"], "tab select 8").listed_last(),
        Action::new("tab-9", "Tab 9", &["9"], "tab select 9").listed_last(),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let outline = context.outline();
        let found = match (self.number, self.relative.step(), self.workspace.as_deref()) {
            (Some(number), Ok(None), name) => {
                context.workspace_named(name).and_then(|workspace| outline.tab_numbered(workspace.id(), number))
            }
            (None, Ok(Some(Step::Places(places))), None) => {
                context.tab_named(None).and_then(|tab| outline.tab_after(tab, places))
            }
            (None, Ok(Some(Step::Last)), None) => outline.last_tab(context.view()),
            _ => {
                context.allow::<to::Arrange>()?;
                return Err(Error::invalid("params: expected one of a number, next, previous and last").into());
            }
        };
        if found.is_err() && context.is_by_hand() && self.workspace.is_none() {
            return DONE;
        }
        let pane = context.found_pane::<to::Arrange>(found.map(|tab| tab.focus()))?;
        context.focus(&pane)
    }
}
