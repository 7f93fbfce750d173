//! `tab layout`

use crate::command::{Action, Command, Context, DONE, Outcome, PaneRef};
use postern_mux::Preset;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Arrange a tab's panes evenly
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// By default, the one after the last that the tab was given
    layout: Option<Name>,
    /// The tab that holds this pane; by default this tab, or from outside the focused one
    #[arg(long = "pane", value_name = "ID")]
    pane_id: Option<PaneRef>,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Name {
    /// Side by side
    Across,
    /// One above another
    Down,
    /// One large pane beside the rest
    Main,
    /// In rows and columns
    Tiled,
}

impl Command for Layout {
    const ACTIONS: &[Action] = &[
        Action::new("next-layout", "Next layout", &["Space"], "tab layout"),
        Action::new("layout-across", "Arrange panes side by side", &["M-1"], "tab layout across")
            .tmux(&["select-layout even-horizontal"]),
        Action::new("layout-down", "Arrange panes one above another", &["M-2"], "tab layout down")
            .tmux(&["select-layout even-vertical"]),
        Action::new("layout-main", "Arrange one large pane beside the rest", &["M-4"], "tab layout main")
            .tmux(&["select-layout main-vertical"]),
        Action::new("layout-tiled", "Tile panes", &["M-5"], "tab layout tiled").tmux(&["select-layout tiled"]),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let tab = context.tab::<to::Arrange>(self.pane_id)?;
        let preset = self.layout.map(|name| match name {
            Name::Across => Preset::Across,
            Name::Down => Preset::Down,
            Name::Main => Preset::Main,
            Name::Tiled => Preset::Tiled,
        });
        context.apply_preset(&tab, preset)?;
        DONE
    }
}
