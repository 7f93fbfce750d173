//! The lowest layer: keys and pastes for the panes, or for scroll mode in one.

use crate::Ui;
use crate::layers::Offer;
use postern_core::{Host, Invocation};
use postern_vt::input::{Code, Input, Key};
use serde_json::json;

/// More keys than can be down at once, in each pane of a synchronized tab.
const HELD_LIMIT: usize = 16 * postern_mux::PANES_PER_TAB;

impl Ui {
    pub(crate) fn offer_to_panes(&mut self, host: &mut Host, input: &Input) -> Offer {
        let Some(tab) = self.tab(host) else { return Offer::Passed };
        let pane = tab.focus();
        let has_ended = host.mux().pane(pane).is_ok_and(|pane| pane.exit_code().is_some());
        match input {
            Input::Mouse(mouse) => self.mouse_over_panes(host, *mouse),
            Input::Key(key) if self.copy_modes.contains_key(&pane) => {
                host.note_user_busy();
                self.copy_key(host, pane, key);
            }
            Input::Key(key) if key.code == Code::Enter && has_ended => {
                self.invoke(host, Invocation::of("pane/close", json!({"paneId": pane})));
            }
            Input::Key(key) => self.send_key(host, key),
            Input::Paste(text) => {
                self.stale |= self.copy_modes.remove(&pane).is_some();
                for pane in tab.panes_typed_in() {
                    host.user_paste(pane, text);
                }
            }
            _ => return Offer::Passed,
        }
        Offer::Taken
    }

    pub(super) fn send_key(&mut self, host: &mut Host, key: &Key) {
        let Some(tab) = self.pane_with_keyboard(host).and(self.tab(host)) else { return };
        let held = &mut self.keyboard.held;
        held.retain(|(code, _)| *code != key.code);
        // Most terminals report no releases.
        held.drain(..held.len().saturating_sub(if tab.is_synchronized() { HELD_LIMIT } else { 16 }));
        for pane in tab.panes_typed_in() {
            held.push((key.code, pane));
            host.user_key(pane, key);
        }
    }

    pub(super) fn release(&mut self, host: &mut Host, key: &Key) {
        for (_, pane) in self.keyboard.held.extract_if(.., |(code, _)| *code == key.code) {
            host.user_key(pane, key);
        }
    }
}
