//! A client's input: the terminal's own reports, and what the user does, which goes to the layers.

mod actions;
mod bindings;
mod mouse;
mod panes;

pub(crate) use actions::Chosen;
pub(crate) use bindings::Keyboard;
pub(crate) use mouse::Gesture;

use crate::Ui;
use crate::output::Features;
use postern_core::Host;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use postern_vt::input::{Code, Input, MouseAction, Phase, Report};

impl Ui {
    pub fn input(&mut self, host: &mut Host, input: Input) {
        let is_free = self.dialog.is_none();
        match &input {
            Input::Report(report) => return self.report(host, *report),
            Input::Focus(has_keyboard) => {
                if *has_keyboard {
                    host.use_view(self.view);
                }
                return host.set_has_keyboard(self.view, *has_keyboard);
            }
            Input::Key(key) if key.phase == Phase::Release => return self.release(host, key),
            Input::Key(key) if key.code.is_modifier() => return self.send_key(host, key),
            Input::Mouse(mouse) if mouse.action != MouseAction::Press => {
                // What the button went down on gets the rest of the gesture.
                if is_free && self.continue_drag(host, *mouse) {
                    return;
                }
            }
            Input::PasteTooLarge if is_free => {
                return host.tell(self.view, "the paste is over 32 MB, so none of it was sent", Tone::Error);
            }
            _ => self.note_use(host, &input),
        }
        self.offer_to_layers(host, &input);
    }

    fn note_use(&mut self, host: &mut Host, input: &Input) {
        host.use_view(self.view);
        if self.dialog.is_some() {
            return;
        }
        self.keyboard.note(input, host.now());
        match input {
            Input::Key(key) if key.chord().0 == Code::Enter => {}
            Input::Mouse(_) => {
                self.gesture.end_drag();
                self.stale = true;
            }
            _ => self.typing.note(host.now()),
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
            host.configure(|settings| settings.mux.palette = self.palette);
        }
        if self.palette.is_light() != was_light {
            self.repaint(features);
        }
    }

    /// The focused pane, unless something of ours has the keyboard.
    pub(crate) fn pane_with_keyboard(&self, host: &Host) -> Option<PaneId> {
        let is_free = self.dialog.is_none() && self.overlays.is_empty() && !self.panel.focused;
        self.focused_pane(host).filter(|pane| is_free && !self.copy_modes.contains_key(pane))
    }
}
