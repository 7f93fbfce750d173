//! The command table. A command is a file in this folder, and a row here.

mod agent {
    pub mod inject;
    pub mod list;
    pub mod session;
    pub mod tool;
}
mod buffer {
    pub mod delete;
    pub mod list;
    pub mod paste;
    pub mod set;
    pub mod show;
}
mod client {
    pub mod attention;
    pub mod close_panel;
    pub mod detach;
    pub mod list;
    pub mod redraw;
    pub mod send_prefix;
    pub mod show;
}
mod events;
mod notify;
mod owner {
    pub mod grants;
    pub mod link;
    pub mod plugins;
    pub mod stop;
}
mod pane {
    pub mod break_out;
    pub mod clear_history;
    pub mod close;
    pub mod confine;
    pub mod focus;
    pub mod join;
    pub mod list;
    pub mod open;
    pub mod read;
    pub mod resize;
    pub mod respawn;
    pub mod send;
    pub mod split;
    pub mod swap;
    pub mod title;
    pub mod wait;
    pub mod zoom;
}
mod service {
    pub mod about;
    pub mod desktop;
    pub mod fetch;
    pub mod panel;
    pub mod register;
    pub mod storage;
    pub mod timer;
}
mod tab {
    pub mod close;
    pub mod layout;
    pub mod list;
    pub mod move_border;
    pub mod new;
    pub mod relocate;
    pub mod rename;
    pub mod rotate;
    pub mod select;
    pub mod synchronize;
}
mod workspace {
    pub mod close;
    pub mod list;
    pub mod new;
    pub mod rename;
    pub mod switch;
    pub mod watch;
}

use crate::command::{DONE, Outcome, Row};
use postern_trust::Capability::*;
use postern_trust::Need::{self, Either, Holding};
use std::sync::LazyLock;

/// Help, the palette and the manual keep this order.
#[rustfmt::skip]
pub(crate) static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    vec![
        Row::of::<pane::split::Split>("pane/split", Holding(Run)).spelt("pane split").link_guarded(),
        Row::of::<pane::open::Open>("pane/open", Holding(Run)).link_guarded(),
        Row::of::<pane::confine::Confine>("pane/confine", Holding(Run)).spelt("confine").link_guarded(),
        Row::of::<pane::list::List>("pane/list", Holding(WorkspaceRead)).spelt("pane list"),
        Row::of::<pane::read::Read>("pane/read", Need::ReadScreen).spelt("pane read").ignoring_unknown_with_pane(),
        Row::of::<pane::send::Send>("terminal/send", Need::Type).spelt("pane send").link_guarded().ignoring_unknown_with_pane(),
        Row::of::<pane::wait::Wait>("pane/wait", Need::Follow).spelt("pane wait"),
        Row::of::<pane::focus::Focus>("pane/focus", Need::Arrange).spelt("pane focus"),
        Row::of::<pane::zoom::Zoom>("pane/zoom", Need::Arrange).spelt("pane zoom"),
        Row::of::<pane::close::Close>("pane/close", Holding(Run)).spelt("pane close"),
        Row::of::<pane::close::CloseTerminal>("terminal/close", Holding(PromptInject)).ignoring_unknown_with_pane(),
        Row::of::<pane::swap::Swap>("pane/swap", Need::Arrange).spelt("pane swap"),
        Row::of::<pane::break_out::Break>("pane/break", Need::Arrange).spelt("pane break"),
        Row::of::<pane::join::Join>("pane/join", Need::Arrange).spelt("pane join"),
        Row::of::<pane::resize::Resize>("pane/resize", Need::Arrange).spelt("pane resize"),
        Row::of::<pane::title::Title>("pane/title", Need::Arrange).spelt("pane title"),
        Row::of::<pane::respawn::Respawn>("pane/respawn", Holding(Run)).spelt("pane respawn").link_guarded(),
        Row::of::<pane::clear_history::ClearHistory>("pane/clearHistory", Need::Type).spelt("pane clear-history").link_guarded(),

        Row::of::<tab::new::New>("tab/new", Holding(Run)).spelt("tab new").link_guarded(),
        Row::of::<tab::list::List>("tab/list", Holding(WorkspaceRead)).spelt("tab list"),
        Row::of::<tab::rename::Rename>("tab/rename", Need::Arrange).spelt("tab rename"),
        Row::of::<tab::close::Close>("tab/close", Need::Arrange).spelt("tab close"),
        Row::of::<tab::relocate::Move>("tab/move", Need::Arrange).spelt("tab move"),
        Row::of::<tab::layout::Layout>("tab/layout", Need::Arrange).spelt("tab layout"),
        Row::of::<tab::rotate::Rotate>("tab/rotate", Need::Arrange).spelt("tab rotate"),
        Row::of::<tab::synchronize::Synchronize>("tab/synchronize", Need::Arrange).spelt("tab synchronize"),
        Row::of::<tab::move_border::MoveBorder>("tab/moveBorder", Need::Arrange),
        Row::of::<tab::select::Select>("tab/select", Need::Arrange).spelt("tab select"),

        Row::of::<workspace::new::New>("workspace/new", Holding(Run)).spelt("workspace new").link_guarded(),
        Row::of::<workspace::list::List>("workspace/list", Holding(WorkspaceRead)).spelt("workspace list").ignoring_unknown(),
        Row::of::<workspace::switch::Switch>("workspace/switch", Either(Arrange, Run)).spelt("workspace switch"),
        Row::of::<workspace::rename::Rename>("workspace/rename", Need::Arrange).spelt("workspace rename"),
        Row::of::<workspace::close::Close>("workspace/close", Need::Arrange).spelt("workspace close"),
        Row::of::<workspace::watch::Watch>("workspace/watch", Holding(WorkspaceRead)),

        Row::of::<buffer::set::Set>("buffer/set", Holding(TerminalWrite)).spelt("buffer set").link_guarded(),
        Row::of::<buffer::show::Show>("buffer/show", Holding(PanesRead)).spelt("buffer show"),
        Row::of::<buffer::list::List>("buffer/list", Holding(PanesRead)).spelt("buffer list"),
        Row::of::<buffer::delete::Delete>("buffer/delete", Holding(TerminalWrite)).spelt("buffer delete"),
        Row::of::<buffer::paste::Paste>("buffer/paste", Need::Type).spelt("buffer paste").link_guarded(),

        Row::of::<client::show::Show>("client/show", Holding(Arrange)).spelt("client show"),
        Row::of::<client::attention::Attention>("client/attention", Holding(Arrange)).spelt("client attention"),
        Row::of::<client::detach::Detach>("client/detach", Holding(Arrange)).spelt("client detach"),
        Row::of::<client::list::List>("client/list", Holding(WorkspaceRead)).spelt("client list"),
        Row::of::<client::redraw::Redraw>("client/redraw", Holding(Arrange)).spelt("client redraw"),
        Row::of::<client::close_panel::ClosePanel>("client/closePanel", Holding(Arrange)).spelt("client close-panel"),
        Row::of::<client::send_prefix::SendPrefix>("client/sendPrefix", Need::Ownership).spelt("client send-prefix"),

        Row::of::<events::Events>("events/watch", Holding(WorkspaceRead)).spelt("events"),
        Row::of::<notify::Notify>("ui/notify", Holding(Notify)).spelt("notify").ignoring_unknown(),

        Row::of::<agent::inject::Inject>("prompt/inject", Holding(PromptInject)).ignoring_unknown(),
        Row::of::<agent::list::List>("agent/list", Holding(PromptInject)).ignoring_unknown(),
        Row::of::<agent::session::Session>("session/get", Holding(SessionRead)).ignoring_unknown_with_pane(),
        Row::of::<agent::tool::CallTool>("tools/call", Holding(McpTools)),

        Row::of::<service::about::GetContext>("context/get", Need::Nothing).ignoring_unknown(),
        Row::of::<service::about::Info>("host/info", Need::Nothing).ignoring_unknown(),
        Row::of::<service::timer::Timer>("host/timer", Need::Nothing).ignoring_unknown(),
        Row::of::<service::register::Register>("plugin/register", Either(Ui, McpTools)).ignoring_unknown(),
        Row::of::<service::storage::Get>("storage/get", Need::Installation).ignoring_unknown(),
        Row::of::<service::storage::Set>("storage/set", Need::Installation).ignoring_unknown(),
        Row::of::<service::storage::Keys>("storage/keys", Need::Installation).ignoring_unknown(),
        Row::of::<service::fetch::Fetch>("net/fetch", Holding(NetRequest)).ignoring_unknown(),
        Row::of::<service::panel::SetPanel>("ui/setPanel", Holding(Ui)).ignoring_unknown(),
        Row::of::<service::panel::ShowPanel>("ui/showPanel", Holding(Ui)).ignoring_unknown(),
        Row::of::<service::panel::SetBadge>("ui/setBadge", Holding(Ui)).ignoring_unknown(),
        Row::of::<service::desktop::OpenUrl>("host/openUrl", Holding(Ui)).ignoring_unknown(),
        Row::of::<service::desktop::CopyText>("host/copy", Holding(Ui)).ignoring_unknown(),
        Row::of::<service::desktop::RevealPath>("host/revealPath", Holding(WorkspaceRead)).ignoring_unknown(),

        Row::of::<owner::stop::StopServer>("server/stop", Need::Ownership),
        Row::of::<owner::link::OpenLink>("link/open", Need::Ownership),
        Row::of::<owner::grants::ListGrants>("grants/list", Need::Ownership),
        Row::of::<owner::grants::ChangeGrants>("grants/change", Need::Ownership),
        Row::of::<owner::plugins::ListPlugins>("plugin/list", Need::Ownership),
        Row::of::<owner::plugins::ChangePlugin>("plugin/change", Need::Ownership),
        Row::of::<owner::plugins::RunPlugin>("plugin/run", Need::Ownership),
        Row::of::<owner::plugins::OpenPanel>("plugin/panel", Need::Ownership),
        Row::of::<owner::plugins::RestartPlugin>("plugin/restart", Need::Ownership),
        Row::of::<owner::plugins::PluginLog>("plugin/log", Need::Ownership),
    ]
});

/// The result of a call that has nothing to say, unless it kept only part of what it was given.
fn done_with(kept: &str, given: &str) -> Outcome {
    if kept.len() == given.len() { DONE } else { Ok(serde_json::json!({"truncated": true})) }
}
