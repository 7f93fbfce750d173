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
    JoinPane,
    SendTab,
    NumberPanes,
    Scroll,
    PageUp,
    Search,
    Paste,
    SendPrefix,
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

#[derive(Debug)]
pub struct ActionRow {
    /// What `config.toml` calls it.
    pub name: &'static str,
    pub title: &'static str,
    /// Its keys after the prefix, by default.
    pub keys: &'static [&'static str],
    /// The command that does the same there, by which the palette finds it too.
    pub in_tmux: &'static str,
    /// Other things that are typed there for it.
    pub(crate) short_forms: &'static [&'static str],
    pub(crate) action: Action,
}

const fn row(name: &'static str, title: &'static str, keys: &'static [&'static str], action: Action) -> ActionRow {
    ActionRow { name, title, keys, in_tmux: "", short_forms: &[], action }
}

impl ActionRow {
    const fn tmux(mut self, command: &'static str) -> Self {
        self.in_tmux = command;
        self
    }

    const fn or(mut self, short_forms: &'static [&'static str]) -> Self {
        self.short_forms = short_forms;
        self
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        [&[self.name, self.in_tmux], self.short_forms].concat()
    }
}

const fn run(name: &'static str, title: &'static str, keys: &'static [&'static str], command: Command) -> ActionRow {
    row(name, title, keys, Action::Run(command))
}

#[rustfmt::skip]
pub static ACTIONS: &[ActionRow] = &[
    row("palette", "Command palette", &[":"], Action::Palette).tmux("command-prompt"),
    row("attention", "Go to what needs you", &["a"], Action::Attention),
    row("plugins", "Plugins and grants", &["P"], Action::Plugins),
    row("detach", "Detach", &["d"], Action::Detach).tmux("detach-client"),
    run("new-tab", "New tab", &["c"], Command::NewTab).tmux("new-window").or(&["neww"]),
    run("split-right", "Split right", &["%"], Command::Split(Right)).tmux("split-window -h").or(&["splitw -h"]),
    run("split-down", "Split down", &["\""], Command::Split(Down)).tmux("split-window -v").or(&["split-window", "splitw", "splitw -v"]),
    run("zoom", "Zoom pane", &["z"], Command::Zoom).tmux("resize-pane -Z"),
    row("scroll", "Scroll and copy", &["["], Action::Scroll).tmux("copy-mode"),
    row("search", "Search history", &["/"], Action::Search),
    row("page-up", "Scroll a page up", &["PageUp"], Action::PageUp).tmux("copy-mode -u"),
    row("paste", "Paste the last copy", &["]"], Action::Paste).tmux("paste-buffer"),
    row("choose-pane", "Choose a tab or pane", &["w", "f"], Action::ChoosePane).tmux("choose-tree").or(&["list-windows", "lsw", "list-panes", "lsp"]),
    run("next-tab", "Next tab", &["n"], Command::CycleTab(1)).tmux("next-window").or(&["next"]),
    run("previous-tab", "Previous tab", &["p"], Command::CycleTab(-1)).tmux("previous-window").or(&["prev"]),
    run("last-tab", "Last tab", &["l"], Command::LastTab).tmux("last-window").or(&["last"]),
    row("rename-tab", "Rename tab", &[","], Action::RenameTab).tmux("rename-window").or(&["renamew"]),
    row("close-tab", "Close tab", &["&"], Action::CloseTab).tmux("kill-window").or(&["killw"]),
    run("move-tab-left", "Move tab left", &["<"], Command::MoveTab(-1)).tmux("swap-window -t -1"),
    run("move-tab-right", "Move tab right", &[">"], Command::MoveTab(1)).tmux("swap-window -t +1"),
    row("send-tab", "Move tab to another workspace", &["."], Action::SendTab).tmux("move-window").or(&["movew"]),
    run("next-pane", "Next pane", &["o"], Command::CyclePane(1)),
    run("last-pane", "Last pane", &[";"], Command::LastPane),
    run("focus-left", "Focus left", &["Left"], Command::Focus(Left)).tmux("select-pane -L"),
    run("focus-right", "Focus right", &["Right"], Command::Focus(Right)).tmux("select-pane -R"),
    run("focus-up", "Focus up", &["Up"], Command::Focus(Up)).tmux("select-pane -U"),
    run("focus-down", "Focus down", &["Down"], Command::Focus(Down)).tmux("select-pane -D"),
    row("number-panes", "Show pane numbers", &["q"], Action::NumberPanes).tmux("display-panes"),
    row("close-pane", "Close pane", &["x"], Action::ClosePane).tmux("kill-pane").or(&["killp"]),
    run("swap-back", "Swap with the previous pane", &["{"], Command::SwapPane(-1)).tmux("swap-pane -U"),
    run("swap-forward", "Swap with the next pane", &["}"], Command::SwapPane(1)).tmux("swap-pane -D"),
    run("break-pane", "Move pane to a new tab", &["!"], Command::BreakPane).or(&["breakp"]),
    row("join-pane", "Move pane beside another", &["@"], Action::JoinPane).or(&["joinp", "move-pane"]),
    run("rotate-panes", "Rotate panes", &["C-o"], Command::RotatePanes).tmux("rotate-window"),
    run("next-layout", "Next layout", &["Space"], Command::Arrange(None)),
    run("layout-across", "Arrange panes side by side", &["M-1"], Command::Arrange(Some(0))).tmux("select-layout even-horizontal"),
    run("layout-down", "Arrange panes one above another", &["M-2"], Command::Arrange(Some(1))).tmux("select-layout even-vertical"),
    run("layout-main", "Arrange one large pane beside the rest", &["M-4"], Command::Arrange(Some(2))).tmux("select-layout main-vertical"),
    run("layout-tiled", "Tile panes", &["M-5"], Command::Arrange(Some(3))).tmux("select-layout tiled"),
    run("synchronize", "Type in all of this tab's panes, or stop", &[], Command::Synchronize).tmux("setw synchronize-panes"),
    run("clear-history", "Clear this pane's history", &[], Command::ClearHistory),
    run("resize-left", "Resize left", &["C-Left"], Command::Resize(Left, 1)).tmux("resize-pane -L"),
    run("resize-right", "Resize right", &["C-Right"], Command::Resize(Right, 1)).tmux("resize-pane -R"),
    run("resize-up", "Resize up", &["C-Up"], Command::Resize(Up, 1)).tmux("resize-pane -U"),
    run("resize-down", "Resize down", &["C-Down"], Command::Resize(Down, 1)).tmux("resize-pane -D"),
    run("resize-left-5", "Resize left by 5", &["M-Left"], Command::Resize(Left, 5)),
    run("resize-right-5", "Resize right by 5", &["M-Right"], Command::Resize(Right, 5)),
    run("resize-up-5", "Resize up by 5", &["M-Up"], Command::Resize(Up, 5)),
    run("resize-down-5", "Resize down by 5", &["M-Down"], Command::Resize(Down, 5)),
    row("choose-workspace", "Choose a workspace", &["s"], Action::ChooseWorkspace).tmux("choose-tree -s").or(&["list-sessions", "ls"]),
    row("new-workspace", "New workspace", &["N"], Action::NewWorkspace).tmux("new-session"),
    run("next-workspace", "Next workspace", &[")"], Command::CycleWorkspace(1)).tmux("switch-client -n"),
    run("previous-workspace", "Previous workspace", &["("], Command::CycleWorkspace(-1)).tmux("switch-client -p"),
    run("last-workspace", "Last workspace", &["L"], Command::LastWorkspace).tmux("switch-client -l"),
    row("rename-workspace", "Rename workspace", &["$"], Action::RenameWorkspace).tmux("rename-session"),
    row("close-workspace", "Close workspace", &[], Action::CloseWorkspace).tmux("kill-session"),
    row("focus-panel", "Go to the plugin panel, or back", &["g"], Action::FocusPanel),
    row("close-panel", "Close the plugin panel", &["G"], Action::ClosePanel),
    row("notices", "Recent notices", &["~"], Action::Notices).tmux("show-messages"),
    row("redraw", "Redraw the screen", &["r"], Action::Redraw).tmux("refresh-client"),
    row("send-prefix", "Send the prefix to the program", &[], Action::SendPrefix),
    row("help", "Help", &["?"], Action::Help).tmux("list-keys"),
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
