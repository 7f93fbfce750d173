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
}

impl Offers {
    pub fn new(offered: Caps) -> Self {
        Self { offered: offered.iter().collect(), ticked: Caps::NONE }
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
            let meaning = pad(one.meaning(), width.saturating_sub(one.name().len() + 5));
            Line::from(vec![
                Span::styled(format!("{tick}{mark}{meaning}"), style),
                Span::styled(format!(" {}", one.name()), theme.muted()),
            ])
        };
        self.offered.iter().enumerate().map(line).collect()
    }
}
