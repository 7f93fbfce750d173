//! Laying out the nodes that hold others or only show something.

use super::Field;
use super::block::Block;
use super::controls::event;
use crate::text::{fit, labelled, pad, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_plugin::tree::{Gap, Node, TextStyle, Tone};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::cell::Cell;
use std::collections::HashMap;

/// How many bytes of running text one panel shows. A tree may hold far more than anyone would scroll through.
const TEXT_BUDGET: usize = 400_000;
/// No part of a row or grid gets less than this; narrower ones go below each other.
const NARROWEST: usize = 12;

pub(super) struct Layout<'a> {
    pub theme: &'a Theme,
    pub fields: &'a HashMap<String, Field>,
    budget: Cell<usize>,
}

fn lines_between(gap: Gap) -> usize {
    usize::from(matches!(gap, Gap::Medium | Gap::Large))
}

/// Whether a node in a row takes the leftover width rather than its own.
fn stretches(node: &Node) -> bool {
    !matches!(
        node,
        Node::Badge { .. }
            | Node::Button { .. }
            | Node::Spinner { .. }
            | Node::Switch { .. }
            | Node::Select { .. }
            | Node::Choice { .. }
    )
}

impl<'a> Layout<'a> {
    pub fn new(theme: &'a Theme, fields: &'a HashMap<String, Field>) -> Self {
        Self { theme, fields, budget: Cell::new(TEXT_BUDGET) }
    }

    /// Nothing at all for empty text. Once the budget is spent, only the first line.
    pub fn text(&self, text: &str, style: Style, width: usize) -> Block {
        match self.budget.get().checked_sub(text.len()) {
            _ if text.is_empty() => Block::default(),
            None => Span::styled(fit(text, width), style).into(),
            Some(left) => {
                self.budget.set(left);
                paragraph(text, style, width).into()
            }
        }
    }

    fn column(&self, children: &[Node], gap: Gap, width: usize) -> Block {
        Block::stacked(children.iter().map(|child| self.node(child, width)), lines_between(gap))
    }

    pub fn node(&self, node: &Node, width: usize) -> Block {
        let (theme, width) = (self.theme, width.max(4));
        let strong = |tone| theme.tone(tone).bold();
        let edge =
            |tone, text| Span::styled(text, if tone == Tone::Neutral { theme.muted() } else { theme.tone(tone) });
        match node {
            Node::Column { children, gap } => self.column(children, *gap, width),
            Node::Row { children, gap } => self.row(children, *gap, width),
            Node::Grid { children, shares, gap } => {
                let rows = children.chunks(shares.len()).map(|row| self.side_by_side(row, shares, *gap, width));
                Block::stacked(rows, lines_between(*gap))
            }
            Node::Section { title, children } => {
                let title = Span::styled(fit(title, width - 2), BOLD);
                let rule = Span::styled(format!(" {}", "─".repeat(width - 1 - title.width())), theme.muted());
                Block::stacked([vec![Line::from(vec![title, rule])].into(), self.column(children, Gap::None, width)], 0)
            }
            Node::Card { title, subtitle, tone, closes, children } => {
                let mut heading = self.text(title, strong(*tone), width.saturating_sub(6).max(1));
                if let Some(id) = closes {
                    heading.place(
                        width.saturating_sub(5),
                        Block::from(Span::raw("[×]")).acting(Some(event(id, "close").into())),
                    );
                }
                let parts = [
                    heading,
                    self.text(subtitle, theme.muted(), width - 2),
                    self.column(children, Gap::Small, width - 2),
                ];
                Block::stacked(parts, 0).behind(edge(*tone, "│ "))
            }
            Node::Tabs { children, .. } => {
                Block::stacked([self.control(node, width), self.column(children, Gap::Medium, width)], 1)
            }
            Node::Text { text, style } => {
                self.text(if text.is_empty() { " " } else { text }, self.text_style(*style), width)
            }
            Node::Badge { text, tone } => {
                Span::styled(format!(" {} ", fit(text, width - 2)), theme.tone(*tone).reversed()).into()
            }
            Node::Spinner { text } => {
                vec![Line::from(vec![edge(Tone::Info, "◐ "), Span::styled(fit(text, width - 2), theme.muted())])].into()
            }
            Node::Divider => Span::styled("─".repeat(width), theme.muted()).into(),
            Node::Callout { title, text, tone } => {
                Block::stacked([self.text(title, strong(*tone), width - 2), self.text(text, PLAIN, width - 2)], 0)
                    .behind(edge(*tone, "┃ "))
            }
            Node::Code { title, text } => Block::stacked(
                [
                    self.text(title, theme.muted(), width),
                    self.text(text, PLAIN, width - 2).behind(edge(Tone::Neutral, "▏ ")),
                ],
                0,
            ),
            Node::Stat { label, value, detail, tone } => {
                let parts = [(label, theme.muted()), (value, strong(*tone)), (detail, theme.muted())];
                Block::stacked(parts.map(|(text, style)| self.text(text, style, width)), 0)
            }
            Node::Progress { fraction, label, detail, tone } => {
                let (room, tone) = (width.saturating_sub(5), if *tone == Tone::Neutral { Tone::Info } else { *tone });
                let done = (room as f64 * fraction).round() as usize;
                let bar = [
                    ("█".repeat(done), theme.tone(tone)),
                    ("░".repeat(room - done), theme.muted()),
                    (format!(" {:3.0}%", fraction * 100.0), PLAIN),
                ];
                let bar = Line::from(bar.map(|(text, style)| Span::styled(text, style)).to_vec());
                Block::stacked(
                    [self.text(label, PLAIN, width), vec![bar].into(), self.text(detail, theme.muted(), width)],
                    0,
                )
            }
            Node::KeyValue { items } => {
                let column =
                    items.iter().map(|(label, ..)| Span::raw(fit(label, width / 2)).width()).max().unwrap_or(0);
                let item = |(label, value, tone): &(String, String, Tone)| {
                    labelled(
                        Span::styled(pad(label, column) + "  ", theme.muted()),
                        postern_trust::cut(value, 1000),
                        theme.tone(*tone),
                        width,
                    )
                };
                items.iter().flat_map(item).collect::<Vec<_>>().into()
            }
            control => self.control(control, width),
        }
    }

    fn text_style(&self, style: TextStyle) -> Style {
        match style {
            TextStyle::Body => PLAIN,
            TextStyle::Title => BOLD,
            TextStyle::Muted | TextStyle::Small => self.theme.muted(),
            TextStyle::Code => self.theme.tone(Tone::Info),
            TextStyle::Error => self.theme.tone(Tone::Error),
            TextStyle::Success => self.theme.tone(Tone::Success),
        }
    }

    /// Compact nodes keep their width, and the others share what is left.
    fn row(&self, children: &[Node], gap: Gap, width: usize) -> Block {
        let gap = [1, 0, 1, 2][gap as usize];
        let compact: Vec<Option<Block>> =
            children.iter().map(|child| (!stretches(child)).then(|| self.node(child, width))).collect();
        let taken = compact.iter().flatten().map(Block::width).sum::<usize>() + gap * children.len().saturating_sub(1);
        let share = width.saturating_sub(taken) / compact.iter().filter(|block| block.is_none()).count().max(1);
        let stretched = |child| {
            let (mut block, room) = (Block::default(), if share < NARROWEST { width } else { share });
            block.place(0, self.node(child, room));
            block.place(room, Span::raw("").into());
            block
        };
        Block::flowed(
            compact.into_iter().zip(children).map(|(block, child)| block.unwrap_or_else(|| stretched(child))),
            gap,
            width,
        )
    }

    fn side_by_side(&self, cells: &[Node], shares: &[usize], gap: Gap, width: usize) -> Block {
        let (room, total) = (width.saturating_sub(2 * (shares.len() - 1)), shares.iter().sum::<usize>());
        if shares.iter().any(|share| room * share / total < NARROWEST * 2 / 3) {
            return self.column(cells, gap, width);
        }
        let (mut row, mut x) = (Block::default(), 0);
        for (cell, share) in cells.iter().zip(shares) {
            row.place(x, self.node(cell, room * share / total));
            x += room * share / total + 2;
        }
        row
    }
}
