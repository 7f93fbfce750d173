//! Everything that a key or the palette can do. Help, the palette and the manual are all made from this table.

use postern_core::Command;
use postern_core::Direction::{Down, Left, Right, Up};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Run(Command),
    RenameTab,
    RenameWorkspace,
    NewWorkspace,
    ClosePane,
    CloseTab,
    CloseWorkspace,
    ChoosePane,
    ChooseWorkspace,
    NumberPanes,
    Scroll,
    PageUp,
    Search,
    Paste,
    Attention,
    Palette,
    Plugins,
    FocusPanel,
    ClosePanel,
    Notices,
    Help,
    Redraw,
    Detach,
}

pub struct ActionRow {
    /// What `config.toml` calls it.
    pub name: &'static str,
    pub title: &'static str,
    /// Its keys after the prefix, by default.
    pub keys: &'static [&'static str],
    pub(crate) action: Action,
}

const fn row(name: &'static str, title: &'static str, keys: &'static [&'static str], action: Action) -> ActionRow {
    ActionRow { name, title, keys, action }
}

const fn run(name: &'static str, title: &'static str, keys: &'static [&'static str], command: Command) -> ActionRow {
    row(name, title, keys, Action::Run(command))
}

#[rustfmt::skip]
pub static ACTIONS: &[ActionRow] = &[
    row("palette", "Command palette", &[":"], Action::Palette),
    row("attention", "Go to what needs you", &["a"], Action::Attention),
    row("plugins", "Plugins and grants", &["P"], Action::Plugins),
    row("detach", "Detach", &["d"], Action::Detach),
    run("new-tab", "New tab", &["c"], Command::NewTab),
    run("split-right", "Split right", &["%"], Command::Split(Right)),
    run("split-down", "Split down", &["\""], Command::Split(Down)),
    run("zoom", "Zoom pane", &["z"], Command::Zoom),
    row("scroll", "Scroll and copy", &["["], Action::Scroll),
    row("search", "Search history", &["/"], Action::Search),
    row("page-up", "Scroll a page up", &["PageUp"], Action::PageUp),
    row("paste", "Paste the last copy", &["]"], Action::Paste),
    row("choose-pane", "Choose a tab or pane", &["w", "f"], Action::ChoosePane),
    run("next-tab", "Next tab", &["n"], Command::CycleTab(1)),
    run("previous-tab", "Previous tab", &["p"], Command::CycleTab(-1)),
    run("last-tab", "Last tab", &["l"], Command::LastTab),
    row("rename-tab", "Rename tab", &[","], Action::RenameTab),
    row("close-tab", "Close tab", &["&"], Action::CloseTab),
    run("move-tab-left", "Move tab left", &["<"], Command::MoveTab(-1)),
    run("move-tab-right", "Move tab right", &[">"], Command::MoveTab(1)),
    run("send-tab", "Move tab to the next workspace", &["."], Command::SendTabOn),
    run("next-pane", "Next pane", &["o"], Command::CyclePane(1)),
    run("last-pane", "Last pane", &[";"], Command::LastPane),
    run("focus-left", "Focus left", &["Left"], Command::Focus(Left)),
    run("focus-right", "Focus right", &["Right"], Command::Focus(Right)),
    run("focus-up", "Focus up", &["Up"], Command::Focus(Up)),
    run("focus-down", "Focus down", &["Down"], Command::Focus(Down)),
    row("number-panes", "Show pane numbers", &["q"], Action::NumberPanes),
    row("close-pane", "Close pane", &["x"], Action::ClosePane),
    run("swap-back", "Swap with the previous pane", &["{"], Command::SwapPane(-1)),
    run("swap-forward", "Swap with the next pane", &["}"], Command::SwapPane(1)),
    run("break-pane", "Move pane to a new tab", &["!"], Command::BreakPane),
    run("next-layout", "Next layout", &["Space"], Command::NextLayout),
    run("resize-left", "Resize left", &["C-Left"], Command::Resize(Left, 1)),
    run("resize-right", "Resize right", &["C-Right"], Command::Resize(Right, 1)),
    run("resize-up", "Resize up", &["C-Up"], Command::Resize(Up, 1)),
    run("resize-down", "Resize down", &["C-Down"], Command::Resize(Down, 1)),
    run("resize-left-5", "Resize left by 5", &["M-Left"], Command::Resize(Left, 5)),
    run("resize-right-5", "Resize right by 5", &["M-Right"], Command::Resize(Right, 5)),
    run("resize-up-5", "Resize up by 5", &["M-Up"], Command::Resize(Up, 5)),
    run("resize-down-5", "Resize down by 5", &["M-Down"], Command::Resize(Down, 5)),
    row("choose-workspace", "Choose a workspace", &["s"], Action::ChooseWorkspace),
    row("new-workspace", "New workspace", &["N"], Action::NewWorkspace),
    run("next-workspace", "Next workspace", &[")"], Command::CycleWorkspace(1)),
    run("previous-workspace", "Previous workspace", &["("], Command::CycleWorkspace(-1)),
    row("rename-workspace", "Rename workspace", &["$"], Action::RenameWorkspace),
    row("close-workspace", "Close workspace", &[], Action::CloseWorkspace),
    row("focus-panel", "Go to the plugin panel, or back", &["g"], Action::FocusPanel),
    row("close-panel", "Close the plugin panel", &["G"], Action::ClosePanel),
    row("notices", "Recent notices", &["~"], Action::Notices),
    row("redraw", "Redraw the screen", &["r"], Action::Redraw),
    row("help", "Help", &["?"], Action::Help),
    run("tab-0", "Tab 0", &["0"], Command::SelectTab(0)),
    run("tab-1", "Tab 1", &["1"], Command::SelectTab(1)),
    run("tab-2", "Tab 2", &["2"], Command::SelectTab(2)),
    run("tab-3", "Tab 3", &["3"], Command::SelectTab(3)),
    run("tab-4", "Tab 4", &["4"], Command::SelectTab(4)),
    run("tab-5", "Tab 5", &["5"], Command::SelectTab(5)),
    run("tab-6", "Tab 6", &["6"], Command::SelectTab(6)),
    run("tab-7", "Tab 7", &["7"], Command::SelectTab(7)),
    run("tab-8", "Tab 8", &["8"], Command::SelectTab(8)),
    run("tab-9", "Tab 9", &["9"], Command::SelectTab(9)),
];
