//! The capabilities that a popup offers besides those asked for. None is given unless the user ticks it.

use crate::text::{Lines, pad};
use crate::theme::{PLAIN, Theme, filled};
use postern_plugin::tree::Tone;
use postern_trust::{Capability, Caps};
use ratatui::text::{Line, Span};

#[derive(Default)]
pub(super) struct Offers {
    offered: Vec<Capability>,
    ticked: Caps,
    /// For a confined pane, the one offer is the same capability for this enclosing folder.
    folder: Option<String>,
}

impl Offers {
    pub fn new(offered: Caps) -> Self {
        Self { offered: offered.iter().collect(), ..Self::default() }
    }

    /// A folder whose name would be cut short is not offered.
    pub fn of_folder(capability: Capability, folder: String) -> Self {
        const ROOM: usize = super::WIDTH as usize - 8;
        if Span::raw(&folder).width() > ROOM {
            return Self::default();
        }
        Self { offered: vec![capability], ticked: Caps::NONE, folder: Some(folder) }
    }

    pub fn count(&self) -> usize {
        self.offered.len()
    }

    pub fn ticked(&self) -> Caps {
        self.ticked
    }

    pub fn toggle(&mut self, index: usize) {
        if let Some(&one) = self.offered.get(index) {
            self.ticked =
                if self.ticked.has(one) { self.ticked.without(one.into()) } else { self.ticked.with(one.into()) };
        }
    }

    pub fn heading(&self, theme: &Theme) -> Line<'static> {
        if self.folder.is_some() {
            return "Tab and Space make it the whole folder:".into();
        }
        if self.ticked.iter().any(Capability::amounts_to_everything) {
            return Span::styled(
                "With what you have ticked it can do all that you can:",
                theme.tone(Tone::Warning).bold(),
            )
            .into();
        }
        "It may want these next. Tab and Space give them too:".into()
    }

    pub fn lines(&self, focused: Option<usize>, theme: &Theme, width: usize) -> Lines {
        let line = |(index, one): (usize, &Capability)| {
            let tick = if self.ticked.has(*one) { "[x]" } else { "[ ]" };
            let style = if focused == Some(index) { filled(theme.accent) } else { PLAIN };
            let mark = if focused == Some(index) { '▸' } else { ' ' };
            if let Some(folder) = &self.folder {
                return Span::styled(format!("{tick}{mark}{folder}"), style).into();
            }
            let meaning = pad(one.meaning(), width.saturating_sub(one.name().len() + 5));
            Line::from(vec![
                Span::styled(format!("{tick}{mark}{meaning}"), style),
                Span::styled(format!(" {}", one.name()), theme.muted()),
            ])
        };
        self.offered.iter().enumerate().map(line).collect()
    }
}
