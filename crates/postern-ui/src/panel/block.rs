//! Laid-out lines with the controls in them, and the ways of putting such blocks together.

use crate::text::Lines;
use postern_core::UiEvent;
use postern_plugin::tree::{Input, Menu};
use ratatui::text::{Line, Span};

#[derive(Clone)]
pub(super) enum Control {
    Event(UiEvent),
    /// The event, with the chosen option as its value.
    Menu(UiEvent, Menu),
    Input(Input),
}

pub(super) struct Hit {
    /// Names the control from one tree to the next.
    pub key: String,
    pub control: Control,
    pub x: usize,
    pub line: usize,
    pub width: usize,
    pub height: usize,
    /// For an input, the cursor within it.
    pub cursor: Option<(usize, usize)>,
}

#[derive(Default)]
pub(super) struct Block {
    pub lines: Lines,
    /// In the order that Tab takes.
    pub hits: Vec<Hit>,
}

impl From<Lines> for Block {
    fn from(lines: Lines) -> Self {
        Self { lines, hits: Vec::new() }
    }
}

impl From<Span<'static>> for Block {
    fn from(span: Span<'static>) -> Self {
        vec![Line::from(span)].into()
    }
}

impl Block {
    pub fn width(&self) -> usize {
        self.lines.iter().map(Line::width).max().unwrap_or(0)
    }

    /// Makes the whole block one control.
    pub fn acting(mut self, control: Option<Control>) -> Self {
        let Some(control) = control else { return self };
        let key = match &control {
            Control::Input(input) => input.id.clone(),
            Control::Event(event) | Control::Menu(event, _) => {
                let parts = [Some(event.event), event.item.as_deref(), event.action.as_deref(), event.value.as_str()];
                parts.into_iter().fold(event.element.clone(), |key, part| key + "\0" + part.unwrap_or_default())
            }
        };
        self.hits.insert(
            0,
            Hit { key, control, x: 0, line: 0, width: self.width(), height: self.lines.len(), cursor: None },
        );
        self
    }

    pub fn append(&mut self, below: impl Into<Self>) {
        let (below, top) = (below.into(), self.lines.len());
        self.hits.extend(below.hits.into_iter().map(|hit| Hit { line: hit.line + top, ..hit }));
        self.lines.extend(below.lines);
    }

    pub fn stacked(blocks: impl IntoIterator<Item = Self>, gap: usize) -> Self {
        let mut all = Self::default();
        for block in blocks.into_iter().filter(|block| !block.lines.is_empty()) {
            all.lines.extend(std::iter::repeat_n(Line::default(), if all.lines.is_empty() { 0 } else { gap }));
            all.append(block);
        }
        all
    }

    /// Puts another block at column `x`, level with this one's top.
    pub fn place(&mut self, x: usize, other: Self) {
        self.lines.resize(self.lines.len().max(other.lines.len()), Line::default());
        for (line, more) in self.lines.iter_mut().zip(other.lines) {
            line.push_span(" ".repeat(x.saturating_sub(line.width())));
            line.spans.extend(more.spans);
        }
        self.hits.extend(other.hits.into_iter().map(|hit| Hit { x: hit.x + x, ..hit }));
    }

    /// Side by side while they fit, then on the next line.
    pub fn flowed(blocks: impl IntoIterator<Item = Self>, gap: usize, width: usize) -> Self {
        let (mut rows, mut x) = (vec![Self::default()], 0);
        for block in blocks {
            let needed = block.width();
            if x > 0 && x + needed > width {
                rows.push(Self::default());
                x = 0;
            }
            let last = rows.len() - 1;
            rows[last].place(x, block);
            x += needed + gap;
        }
        Self::stacked(rows, 0)
    }

    /// Puts the same margin before every line.
    pub fn behind(mut self, margin: Span<'static>) -> Self {
        let width = margin.width();
        self.hits.iter_mut().for_each(|hit| hit.x += width);
        self.lines.iter_mut().for_each(|line| line.spans.insert(0, margin.clone()));
        self
    }
}
