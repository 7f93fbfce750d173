//! `client show`

use crate::Page;
use crate::command::{Action, Command, Context, DONE, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Open one of Postern's own pages or modes in a client
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Show {
    page: Page,
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for Show {
    const ACTIONS: &[Action] =
        &[
            Action::new("palette", "Command palette", &[":"], "client show palette")
                .listed_first()
                .tmux(&["command-prompt"]),
            Action::new("help", "Help", &["?"], "client show help").listed_last().tmux(&["list-keys"]),
            Action::new("plugins", "Plugins and grants", &["P"], "client show plugins").listed_first(),
            Action::new("scroll", "Scroll and copy", &["["], "client show scroll").listed_first().tmux(&["copy-mode"]),
            Action::new("search", "Search history", &["/"], "client show search").listed_first(),
            Action::new("page-up", "Scroll a page up", &["PageUp"], "client show page-up").tmux(&["copy-mode -u"]),
            Action::new("choose-pane", "Choose a tab or pane", &["w", "f"], "client show panes")
                .listed_first()
                .tmux(&["choose-tree", "list-windows", "lsw", "list-panes", "lsp"]),
            Action::new("choose-workspace", "Choose a workspace", &["s"], "client show workspaces").tmux(&[
                "choose-tree -s",
                "list-sessions",
                "ls",
            ]),
            Action::new("number-panes", "Show pane numbers", &["q"], "client show numbers").tmux(&["display-panes"]),
            Action::new("focus-panel", "Go to the plugin panel, or back", &["g"], "client show panel"),
            Action::new("notices", "Recent notices", &["~"], "client show notices")
                .listed_last()
                .tmux(&["show-messages"]),
        ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Arrange>()?;
        context.show_page(&proof, context.client_named(self.client_id)?, self.page)?;
        DONE
    }
}
