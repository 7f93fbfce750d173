//! What the user opens over the panes. The topmost has the keyboard and the mouse.

mod grants;
mod lists;
mod page;
mod palette;
mod picker;
mod project;
mod prompt;

pub use page::AuditEntry;
pub(crate) use picker::{Entry, Picker};
pub(crate) use prompt::Prompt;

use crate::Ui;
use crate::layers::Offer;
use crate::text::centred;
use crate::theme::filled;
use page::PluginsPage;
use postern_core::Host;
use postern_vt::input::{Chord, Code, Input, MouseAction};
use ratatui::buffer::Buffer;

pub(crate) enum Overlay {
    Picker(Picker),
    Prompt(Prompt),
    Plugins(PluginsPage),
    PaneNumbers,
}

pub(crate) type Deed = Box<dyn FnOnce(&mut Ui, &mut Host)>;

/// What an overlay wants after some input. It is carried out once the overlay is no longer borrowed.
pub(crate) enum Outcome {
    Stay,
    Close,
    CloseAnd(Deed),
    StayAnd(Deed),
}

impl Overlay {
    pub fn covers_panes(&self) -> bool {
        !matches!(self, Self::Prompt(_))
    }
}

impl Ui {
    pub(crate) fn offer_to_overlays(&mut self, host: &mut Host, input: &Input) -> Offer {
        let Some(top) = self.overlays.last() else { return Offer::Passed };
        self.stale |= !matches!(input, Input::Mouse(mouse) if mouse.action == MouseAction::Move);
        let gives_way = match (top, input) {
            (Overlay::PaneNumbers, Input::Key(key)) => !matches!(key.chord().0, Code::Char('0'..='9') | Code::Escape),
            (Overlay::Picker(_) | Overlay::Plugins(_), Input::Key(key)) => Chord::from(key) == self.config.prefix,
            _ => false,
        };
        if gives_way {
            self.overlays.clear();
            return Offer::Passed;
        }
        self.overlay_input(host, input);
        if matches!(input, Input::Key(_)) {
            if self.overlays.is_empty() { host.note_user_paused() } else { host.note_user_busy() }
        }
        Offer::Taken
    }

    fn overlay_input(&mut self, host: &mut Host, input: &Input) {
        let outcome = match (self.overlays.last_mut(), input) {
            (Some(Overlay::Picker(picker)), _) => picker.input(input),
            (Some(Overlay::Prompt(prompt)), _) => prompt.input(input),
            (Some(Overlay::Plugins(page)), _) => page.input(input, host),
            (_, Input::Mouse(mouse)) if mouse.action != MouseAction::Press => Outcome::Stay,
            (_, Input::Key(key)) => {
                let digit = if let (Code::Char(digit), _) = key.chord() { digit.to_digit(10) } else { None };
                match digit.and_then(|digit| self.drawn_panes.get(digit as usize)) {
                    Some(&(pane, ..)) => Outcome::CloseAnd(Box::new(move |ui, host| ui.focus(host, pane))),
                    None => Outcome::Close,
                }
            }
            _ => Outcome::Close,
        };
        if matches!(outcome, Outcome::Close | Outcome::CloseAnd(_)) {
            self.overlays.pop();
        }
        if let Outcome::CloseAnd(deed) | Outcome::StayAnd(deed) = outcome {
            deed(self, host);
        }
    }

    pub(crate) fn draw_overlays(&mut self, host: &Host) {
        let (body, status) = (self.body(), self.status_area());
        for overlay in &mut self.overlays {
            match overlay {
                Overlay::Picker(picker) => picker.draw(body, &mut self.frame, &self.theme),
                Overlay::Prompt(prompt) => prompt.draw(status, &mut self.frame, &self.theme),
                Overlay::Plugins(page) => page.draw(host, &self.audit, body, &mut self.frame, &self.theme),
                Overlay::PaneNumbers => {
                    for (index, (pane, area, _)) in
                        self.drawn_panes.iter().enumerate().filter(|(_, (_, area, _))| !area.is_empty())
                    {
                        let label = format!("  {index}: pane {}  ", pane.0);
                        let mut buffer = Buffer::empty(centred(*area, label.len() as u16, 3));
                        buffer.set_style(buffer.area, filled(self.theme.accent));
                        buffer.set_string(
                            buffer.area.x,
                            buffer.area.y + buffer.area.height / 2,
                            label,
                            filled(self.theme.accent),
                        );
                        self.frame.blit(&buffer);
                    }
                }
            }
        }
    }
}
