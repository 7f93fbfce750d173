//! Plugins' panels. Each view has at most one open, and a plugin hears when the first opens and the last closes.

use crate::plugins::Taken;
use crate::{CallerId, Host, UiEvent, ways};
use postern_mux::ViewId;
use postern_plugin::tree::Node;
use serde_json::json;
use std::rc::Rc;

pub(crate) fn show(host: &mut Host, view: ViewId, caller: CallerId) {
    if host.screens.panel(view) == Some(caller) || host.mux().view(view).is_err() {
        return;
    }
    close(host, view);
    let is_first = host.screens.views_with_panel_of(caller).is_empty();
    host.screens.set_panel(view, Some(caller), &mut host.agenda);
    if is_first {
        ways::send_event(host, caller, "panel/open", json!({}));
    }
}

pub(crate) fn close(host: &mut Host, view: ViewId) {
    if let Some(caller) = host.screens.set_panel(view, None, &mut host.agenda)
        && host.screens.views_with_panel_of(caller).is_empty()
    {
        ways::send_event(host, caller, "panel/close", json!({}));
    }
}

pub(crate) fn set_tree(host: &mut Host, caller: CallerId, tree: Rc<Node>) {
    if host.plugins.set_tree(caller, tree, &mut host.agenda) && !host.screens.views_with_panel_of(caller).is_empty() {
        host.agenda.redraw();
    }
}

pub(crate) fn act_on(host: &mut Host, view: ViewId, event: UiEvent) {
    let Some(caller) = host.screens.panel(view) else { return };
    // Typing in a field is not yet acting on the plugin.
    if event.event != "change" || event.value.is_boolean() {
        host.plugins.note_gesture(caller, host.agenda.now());
        host.typing.note_user_paused();
    }
    ways::send_event(host, caller, "ui/event", json!(event));
}

/// Takes down the plugin's commands, badge and panel, with no word to it.
pub(crate) fn take_down(host: &mut Host, caller: CallerId) {
    for view in host.screens.views_with_panel_of(caller) {
        host.screens.set_panel(view, None, &mut host.agenda);
    }
    host.plugins.take_down(caller, Taken::Ui, &mut host.agenda);
}

/// Its tools as well.
pub(crate) fn take_down_all(host: &mut Host, caller: CallerId) {
    take_down(host, caller);
    host.plugins.take_down(caller, Taken::Tools, &mut host.agenda);
}
