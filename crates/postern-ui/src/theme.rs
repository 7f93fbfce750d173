//! Colours. Text and dialogs keep the terminal's own, so they suit light and dark alike.

use crate::config::Colors;
use postern_plugin::tree::Tone;
use ratatui::style::{Color, Style};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Theme {
    pub accent: Color,
    pub muted: Color,
    pub success: Color,
    pub warning: Color,
    pub danger: Color,
    pub bar: Style,
}

impl Theme {
    pub fn new(colors: &Colors, light: bool) -> Self {
        let pick = |on_dark, on_light| Color::Indexed(if light { on_light } else { on_dark });
        Self {
            accent: colors.accent.map_or(pick(32, 25), |color| color.0),
            muted: pick(245, 242),
            success: pick(71, 28),
            warning: pick(172, 130),
            danger: pick(167, 160),
            bar: Style::new()
                .fg(colors.status_text.map_or(pick(252, 236), |color| color.0))
                .bg(colors.status_background.map_or(pick(236, 254), |color| color.0)),
        }
    }

    pub fn muted(&self) -> Style {
        Style::new().fg(self.muted)
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Neutral => Style::new(),
            Tone::Info => Style::new().fg(self.accent),
            Tone::Success => Style::new().fg(self.success),
            Tone::Warning => Style::new().fg(self.warning),
            Tone::Error => Style::new().fg(self.danger),
        }
    }
}

/// White on a colour.
pub(crate) fn filled(color: Color) -> Style {
    Style::new().fg(Color::Indexed(231)).bg(color).bold()
}

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const PLAIN: Style = Style::new();
