//! Offering input to the layers, top down, until one takes it.

mod actions;
mod mouse;

pub(crate) use mouse::Gesture;

use crate::Ui;
use crate::config::Binding;
use crate::output::Features;
use crate::overlay::Overlay;
use postern_core::Host;
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Time};
use postern_vt::input::{Chord, Code, Input, Key, Mouse, MouseAction, Phase, Report};

/// How long after a key that repeats another such key works without the prefix.
const REPEAT: Time = Time::from_millis(500);
/// More keys than can be down at once.
const HELD_LIMIT: usize = 16;

#[derive(Default)]
pub(crate) struct Keyboard {
    /// The prefix key, if it was the last one pressed.
    pub prefixed: Option<Key>,
    repeat_until: Time,
    /// Keys whose press a pane was sent. Only those have their release sent.
    held: Vec<(Code, PaneId)>,
}

impl Ui {
    pub fn input(&mut self, host: &mut Host, input: Input) {
        match &input {
            Input::Report(report) => return self.report(host, *report),
            Input::Focus(focused) => return self.terminal_focused = *focused,
            Input::Key(key) if key.phase == Phase::Release => return self.release(host, key),
            _ => {}
        }
        if let Some(dialog) = &mut self.dialog {
            // An answered dialog stays until the next sync, so the rest of a burst of keys reaches no pane.
            if let Some(verdict) = dialog.input(&input, host.now()) {
                host.answer(dialog.id, verdict);
            }
            return self.stale = true;
        }
        if matches!(input, Input::Paste(_) | Input::Mouse(Mouse { action: MouseAction::Press, .. })) {
            self.keyboard.repeat_until = Time::ZERO;
        }
        match input {
            Input::Key(key) => self.key(host, key),
            Input::Mouse(mouse) => self.mouse(host, mouse),
            Input::Paste(text) => self.paste(host, &text),
            _ => host.notify("", "the paste is over 32 MB, so none of it was sent", Tone::Error),
        }
    }

    fn report(&mut self, host: &mut Host, report: Report) {
        let (features, was_light) = (self.painter.features(), self.palette.is_light());
        match report {
            Report::Foreground(color) => self.palette.foreground = Some(color),
            Report::Background(color) => self.palette.background = Some(color),
            Report::SynchronizedOutput => self.painter.use_synchronized_output(),
            Report::Truecolor if !features.truecolor => {
                self.repaint(Features { truecolor: true, indexed: true, ..features })
            }
            Report::StyledUnderlines if !features.styled_underlines => {
                self.repaint(Features { styled_underlines: true, ..features })
            }
            Report::Truecolor | Report::StyledUnderlines | Report::Attributes => {}
        }
        if matches!(report, Report::Foreground(_) | Report::Background(_)) {
            host.configure(|settings| settings.palette = self.palette);
        }
        if self.palette.is_light() != was_light {
            self.repaint(features);
        }
    }

    /// The focused pane, unless something of ours has the keyboard.
    pub(crate) fn pane_with_keyboard(&self, host: &Host) -> Option<PaneId> {
        let free = self.dialog.is_none() && self.overlays.is_empty() && !self.panel.focused;
        self.focused_pane(host).filter(|pane| free && !self.copy_modes.contains_key(pane))
    }

    fn key(&mut self, host: &mut Host, key: Key) {
        if key.code.is_modifier() {
            return self.send_key(host, &key);
        }
        let (chord, now) = (Chord::from(&key), host.now());
        if key.chord().0 != Code::Enter {
            self.typing.note(now);
        }
        // Whatever this key turns out to be, a repeat goes on only if it is one that repeats.
        let is_repeating = now < std::mem::take(&mut self.keyboard.repeat_until);
        let repeats = |binding: &&Binding| binding.repeats(&key);
        match (self.overlays.last(), key.chord()) {
            (None | Some(Overlay::Prompt(_)), _)
            | (Some(Overlay::PaneNumbers), (Code::Char('0'..='9') | Code::Escape, _)) => {}
            (Some(Overlay::PaneNumbers), _) => (self.overlays, self.stale) = (Vec::new(), true),
            _ if chord == self.config.prefix => self.overlays.clear(),
            _ => {}
        }
        let after_prefix = self.config.keys.get(&chord).filter(|binding| binding.action().is_some());
        let (binding, may_repeat) = if !self.overlays.is_empty() {
            self.stale = true;
            self.overlay_input(host, &Input::Key(key));
            if self.overlays.is_empty() {
                host.note_user_paused();
            } else {
                host.note_user_busy();
            }
            return;
        } else if let Some(prefix) = self.keyboard.prefixed.take() {
            self.stale = true;
            if chord == self.config.prefix {
                return self.unbound_key(host, &prefix);
            }
            if after_prefix.is_none() && key.code != Code::Escape {
                let (prefix, help) = (self.config.prefix, self.config.key_for("help"));
                host.notify("", &format!("{prefix} {chord} is not bound; {help} lists the keys"), Tone::Info);
            }
            (after_prefix, true)
        } else if chord == self.config.prefix {
            (self.keyboard.prefixed, self.stale) = (Some(key), true);
            return;
        } else if is_repeating && after_prefix.filter(repeats).is_some() {
            (after_prefix, true)
        } else {
            let root = self.config.root_keys.get(&chord).filter(|binding| binding.action().is_some());
            if root.is_none() {
                return self.unbound_key(host, &key);
            }
            (root, false)
        };
        if may_repeat && binding.filter(repeats).is_some() {
            self.keyboard.repeat_until = now + REPEAT;
        }
        if let Some(action) = binding.and_then(Binding::action) {
            self.act(host, action.action.clone());
        }
    }

    fn unbound_key(&mut self, host: &mut Host, key: &Key) {
        match self.focused_pane(host) {
            _ if self.panel.focused => self.panel_key(host, key),
            Some(pane) if self.copy_modes.contains_key(&pane) => {
                host.note_user_busy();
                self.copy_key(host, pane, key);
            }
            Some(pane) if key.code == Code::Enter && host.pane(pane).is_some_and(|pane| pane.exit_code().is_some()) => {
                host.close_pane(pane)
            }
            _ => self.send_key(host, key),
        }
    }

    fn send_key(&mut self, host: &mut Host, key: &Key) {
        let Some(pane) = self.pane_with_keyboard(host) else { return };
        let held = &mut self.keyboard.held;
        held.retain(|(code, _)| *code != key.code);
        held.drain(..held.len().saturating_sub(HELD_LIMIT));
        held.push((key.code, pane));
        host.user_key(pane, key);
    }

    fn release(&mut self, host: &mut Host, key: &Key) {
        if let Some((_, pane)) = self.keyboard.held.extract_if(.., |(code, _)| *code == key.code).next() {
            host.user_key(pane, key);
        }
    }

    pub(crate) fn paste(&mut self, host: &mut Host, text: &str) {
        self.typing.note(host.now());
        if let Some(pane) = self.pane_with_keyboard(host) {
            return host.user_paste(pane, text);
        }
        self.stale = true;
        if !self.overlays.is_empty() {
            self.overlay_input(host, &Input::Paste(text.into()));
        } else if self.panel.focused {
            self.panel.paste(text, host.now());
        } else if let Some(pane) = self.focused_pane(host) {
            self.copy_modes.remove(&pane);
            self.paste(host, text);
        }
    }
}

fn send(host: &mut Host, pane: PaneId, encode: impl FnOnce(&postern_vt::Modes) -> Vec<u8>) {
    if let Some(bytes) = host.pane(pane).map(|pane| encode(pane.terminal.modes())) {
        host.user_bytes(pane, bytes);
    }
}
