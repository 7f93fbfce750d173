//! The stack. Painting and input both go by this one order, so what is seen on top is what gets the keys.

use crate::Ui;
use crate::panel::Panel;
use postern_core::Host;
use postern_vt::input::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layer {
    Panes,
    Panel,
    StatusRow,
    /// The prefix and the keys that are bound. There is nothing of it to see.
    Bindings,
    /// Lists, prompts and pages that the user has opened.
    Overlays,
    /// A trusted dialog. Nothing is ever above it.
    Dialog,
}

const BOTTOM_UP: [Layer; 6] =
    [Layer::Panes, Layer::Panel, Layer::StatusRow, Layer::Bindings, Layer::Overlays, Layer::Dialog];

/// What a layer has done with some input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Offer {
    Taken,
    Passed,
}

impl Ui {
    pub(crate) fn paint_layers(&mut self, host: &Host) {
        for layer in BOTTOM_UP {
            match layer {
                Layer::Panes => self.draw_panes(host),
                Layer::Panel => {
                    if let Some(view) = self.open_panel(host) {
                        self.panel.draw(&view, Panel::area(self.body()), &mut self.frame, (&self.theme, &self.config));
                    }
                }
                Layer::StatusRow => self.draw_status(host),
                Layer::Bindings => {}
                Layer::Overlays => self.draw_overlays(host),
                Layer::Dialog => self.draw_dialog(host),
            }
        }
    }

    pub(crate) fn offer_to_layers(&mut self, host: &mut Host, input: &Input) {
        for layer in BOTTOM_UP.into_iter().rev() {
            let offer = match layer {
                Layer::Dialog => self.offer_to_dialog(host, input),
                Layer::Overlays => self.offer_to_overlays(host, input),
                Layer::Bindings => self.offer_to_bindings(host, input),
                Layer::StatusRow => self.offer_to_status_row(host, input),
                Layer::Panel => self.offer_to_panel(host, input),
                Layer::Panes => self.offer_to_panes(host, input),
            };
            if offer == Offer::Taken {
                return;
            }
        }
    }

    /// For a key that the bindings hand on.
    pub(crate) fn offer_below_bindings(&mut self, host: &mut Host, input: &Input) {
        if self.offer_to_panel(host, input) == Offer::Passed {
            self.offer_to_panes(host, input);
        }
    }
}
