//! Laying out the nodes that the user can act on.

use super::block::{Block, Control};
use super::layout::Layout;
use crate::editor::Editor;
use crate::text::{fit, pad, wrap};
use crate::theme::{BOLD, PLAIN};
use postern_core::UiEvent;
use postern_plugin::tree::{Align, Choice, Column, Input, Item, Node, State, Tab, TableRow, Tone, Variant};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use serde_json::Value;

pub(super) fn event(element: &str, event: &'static str) -> UiEvent {
    UiEvent { element: element.into(), event, ..UiEvent::default() }
}

fn with_value(element: &str, name: &'static str, value: impl Into<Value>) -> Option<Control> {
    Some(UiEvent { value: value.into(), ..event(element, name) }.into())
}

fn on_item(element: &str, name: &'static str, item: &str) -> UiEvent {
    UiEvent { item: Some(item.into()), ..event(element, name) }
}

impl From<UiEvent> for Control {
    fn from(event: UiEvent) -> Self {
        Self::Event(event)
    }
}

fn piece(text: String, style: Style, control: Option<Control>) -> Block {
    Block::from(Span::styled(text, style)).acting(control)
}

/// Only the widest columns are cut. What room is left over is shared by `grow`.
fn column_widths(columns: &[Column], rows: &[TableRow], mut room: usize) -> Vec<usize> {
    let widest = |(index, column): (usize, &Column)| {
        let texts = rows.iter().filter_map(|row| row.cells.get(index)).chain([&column.label]);
        texts.map(|text| Span::raw(fit(text, room)).width()).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = columns.iter().enumerate().map(widest).collect();
    let mut modest_first: Vec<usize> = (0..columns.len()).collect();
    modest_first.sort_by_key(|&index| widths[index]);
    let total: usize = columns.iter().map(|column| column.grow).sum();
    for (placed, index) in modest_first.into_iter().enumerate() {
        widths[index] = widths[index].min(room / (columns.len() - placed));
        room -= widths[index];
    }
    widths.iter().zip(columns).map(|(width, column)| width + room * column.grow / total).collect()
}

impl Layout<'_> {
    pub(super) fn control(&self, node: &Node, width: usize) -> Block {
        let theme = self.theme;
        let unless = |disabled: bool, style| if disabled { theme.muted().dim() } else { style };
        let short = |text: &str, extra: usize| fit(text, width.saturating_sub(extra));
        match node {
            Node::Button { id, label, variant, disabled, menu } => {
                let style =
                    [PLAIN, theme.tone(Tone::Info).bold(), theme.muted(), theme.tone(Tone::Error)][*variant as usize];
                let (arrow, control) = match menu.is_empty() {
                    true => ("", event(id, "click").into()),
                    false => (" ▾", Control::Menu(event(id, "select"), menu.clone())),
                };
                let label = short(label, 4 + arrow.chars().count());
                let text = if *variant == Variant::Ghost {
                    format!("[{label}{arrow}]")
                } else {
                    format!("[ {label}{arrow} ]")
                };
                piece(text, unless(*disabled, style), Some(control).filter(|_| !disabled))
            }
            Node::Switch { id, label, description, on, disabled, checkbox } => {
                let mark = [["○─ ", "─● "], ["[ ] ", "[✓] "]][usize::from(*checkbox)][usize::from(*on)];
                let mark =
                    Span::styled(mark, unless(*disabled, if *on { theme.tone(Tone::Success) } else { theme.muted() }));
                let line = Line::from(vec![mark, Span::styled(short(label, 4), unless(*disabled, PLAIN))]);
                let mut block = Block::from(vec![line]).acting(with_value(id, "change", !on).filter(|_| !disabled));
                block.append(
                    self.text(description, theme.muted(), width.saturating_sub(4).max(1)).behind("    ".into()),
                );
                block
            }
            Node::Choice { id, options, value } => {
                let option = |option: &Choice| {
                    let (mark, style) = if option.value == *value { ("(•)", BOLD) } else { ("( )", PLAIN) };
                    piece(
                        format!("{mark} {}", short(&option.label, 4)),
                        style,
                        with_value(id, "change", &*option.value),
                    )
                };
                Block::flowed(options.iter().map(option), 2, width)
            }
            Node::Select { id, options, value, placeholder, disabled } => {
                let chosen = options.iter().find(|option| option.value == *value);
                let (label, style) = chosen.map_or((placeholder, theme.muted()), |option| (&option.label, PLAIN));
                let menu = Some(Control::Menu(event(id, "change"), options.clone())).filter(|_| !disabled);
                piece(format!("[ {} ▾ ]", short(label, 6)), unless(*disabled, style), menu)
            }
            Node::Tabs { id, tabs, value, add_menu, .. } => {
                let tab = |tab: &Tab| {
                    let style =
                        if tab.id == *value { theme.tone(Tone::Info).bold().underlined() } else { theme.muted() };
                    let label =
                        if tab.badge.is_empty() { tab.label.clone() } else { format!("{} ({})", tab.label, tab.badge) };
                    let close =
                        tab.closable.then(|| piece("×".into(), theme.muted(), with_value(id, "close", &*tab.id)));
                    Block::flowed(
                        [piece(short(&label, 2), style, with_value(id, "change", &*tab.id))].into_iter().chain(close),
                        1,
                        width,
                    )
                };
                let add = (!add_menu.is_empty())
                    .then(|| piece("+".into(), BOLD, Some(Control::Menu(event(id, "add"), add_menu.clone()))));
                Block::flowed(tabs.iter().map(tab).chain(add), 2, width)
            }
            Node::Input(input) => self.input(input, width),
            Node::List { empty, items, .. } if items.is_empty() => self.text(empty, theme.muted(), width),
            Node::List { id, items, .. } | Node::Graph { id, nodes: items } => {
                let action = |item: &Item, action: &Choice| {
                    (
                        action.label.clone(),
                        UiEvent { action: Some(action.value.clone()), ..on_item(id, "action", &item.id) }.into(),
                    )
                };
                let item = |item: &Item| {
                    self.item(id, item, "", item.actions.iter().map(|one| action(item, one)).collect(), width)
                };
                Block::stacked(items.iter().map(item), 0)
            }
            Node::Flow { id, steps, reorderable, insert_menu } => {
                let step = |(index, step): (usize, &Item)| {
                    let moves = [("↑", index.wrapping_sub(1)), ("↓", index + 1)]
                        .into_iter()
                        .filter(|_| *reorderable)
                        .filter_map(|(arrow, to)| {
                            Some((
                                arrow.into(),
                                UiEvent { value: steps.get(to)?.id.clone().into(), ..on_item(id, "move", &step.id) }
                                    .into(),
                            ))
                        });
                    let insert = (!insert_menu.is_empty())
                        .then(|| ("+".into(), Control::Menu(on_item(id, "insert", &step.id), insert_menu.clone())));
                    self.item(
                        id,
                        step,
                        ["● ", "○ ", "◐ ", "✓ ", "✗ "][step.state as usize],
                        moves.chain(insert).collect(),
                        width,
                    )
                };
                Block::stacked(steps.iter().enumerate().map(step), 0)
            }
            Node::Table { empty, rows, .. } if rows.is_empty() && !empty.is_empty() => {
                self.text(empty, theme.muted(), width)
            }
            Node::Table { id, columns, rows, selected, .. } => self.table(id, columns, rows, selected, width),
            Node::Image { id, description } => piece(
                short(&format!("[image: {description}]"), 0),
                theme.muted(),
                id.as_ref().map(|id| event(id, "click").into()),
            ),
            _ => Block::default(),
        }
    }

    fn item(
        &self,
        list: &str,
        item: &Item,
        mark: &'static str,
        actions: Vec<(String, Control)>,
        width: usize,
    ) -> Block {
        let theme = self.theme;
        let indent = (2 * item.depth).min(width / 3);
        let room = width.saturating_sub(indent + 2).max(2);
        let tone = match item.state {
            State::Active => Tone::Info,
            State::Done => Tone::Success,
            State::Error => Tone::Error,
            State::On | State::Off => item.tone,
        };
        let mark = Span::styled(
            if !mark.is_empty() {
                mark
            } else if item.selected {
                "▪ "
            } else {
                "· "
            },
            theme.tone(tone),
        );
        let tag = Span::styled(
            if item.tag.is_empty() { String::new() } else { fit(&item.tag, room / 3) + " " },
            theme.tone(item.tag_tone).bold(),
        );
        let (left, title) = (room.saturating_sub(tag.width()), fit(&item.title, room));
        let detail = fit(&item.detail, left.saturating_sub(Span::raw(&title).width() + 1).max(left / 3));
        let title = pad(&title, left.saturating_sub(Span::raw(&detail).width() + usize::from(!detail.is_empty())));
        let title = Span::styled(
            title + if detail.is_empty() { "" } else { " " },
            if item.selected { theme.tone(item.tone).bold() } else { theme.tone(item.tone) },
        );
        let line = Line::from(vec![mark, tag, title, Span::styled(detail, theme.muted())]);
        let mut block = Block::from(vec![line]).acting(Some(on_item(list, "select", &item.id).into()));
        if !item.subtitle.is_empty() {
            block.append(Span::styled(format!("  {}", fit(&item.subtitle, room)), theme.muted()));
        }
        let action = |(label, control): (String, _)| {
            piece(format!("[{}]", fit(&label, room - 2)), theme.tone(Tone::Info), Some(control))
        };
        block.append(Block::flowed(actions.into_iter().map(action), 1, room).behind("  ".into()));
        if indent == 0 { block } else { block.behind(" ".repeat(indent).into()) }
    }

    fn table(&self, id: &str, columns: &[Column], rows: &[TableRow], selected: &str, width: usize) -> Block {
        let columns = &columns[..columns.len().min(width / 2)];
        let widths = column_widths(columns, rows, width + 1 - columns.len());
        let line = |cells: &mut dyn Iterator<Item = &String>| {
            let cell = |(column, &width): (&Column, &usize)| {
                let text = cells.next().map_or("", String::as_str);
                let spare = width.saturating_sub(Span::raw(fit(text, width)).width());
                let before = match column.align {
                    Align::Start => 0,
                    Align::Center => spare / 2,
                    Align::End => spare,
                };
                " ".repeat(before) + &pad(text, width - before)
            };
            columns.iter().zip(&widths).map(cell).collect::<Vec<_>>().join(" ")
        };
        let heading =
            piece(line(&mut columns.iter().map(|column| &column.label)), self.theme.muted().underlined(), None);
        let row = |row: &TableRow| {
            let style =
                if row.id == selected { self.theme.tone(row.tone).reversed() } else { self.theme.tone(row.tone) };
            piece(line(&mut row.cells.iter()), style, Some(on_item(id, "select", &row.id).into()))
        };
        Block::stacked([heading].into_iter().chain(rows.iter().map(row)), 0)
    }

    fn input(&self, input: &Input, width: usize) -> Block {
        let (empty, room) = (Editor::default(), width - 2);
        let editor = self.fields.get(&input.id).map_or(&empty, |field| &field.editor);
        let (mut rows, cursor) = if input.rows == 1 {
            let (text, x) = editor.window(room);
            (vec![text], (usize::from(x), 0))
        } else {
            let before = wrap(editor.before_cursor(), room - 1);
            let (x, y) = (before.last().map_or(0, |line| Span::raw(line).width()), before.len() - 1);
            let top = (y + 1).saturating_sub(input.rows);
            (wrap(&editor.text(), room - 1).into_iter().skip(top).collect(), (x, y - top))
        };
        let blank = editor.text().is_empty();
        if blank {
            rows = vec![input.placeholder.clone()];
        }
        rows.resize(input.rows, String::new());
        let style = if blank { self.theme.muted() } else { PLAIN };
        let line = |(index, text): (usize, &String)| {
            let style = if index + 1 == input.rows { style.underlined() } else { style };
            Line::from(vec![
                Span::styled(if index == 0 { "› " } else { "│ " }, self.theme.tone(Tone::Info)),
                Span::styled(pad(text, room), style),
            ])
        };
        let mut block = Block::from(rows.iter().enumerate().map(line).collect::<Vec<_>>())
            .acting(Some(Control::Input(input.clone())));
        block.hits[0].cursor = Some((cursor.0 + 2, cursor.1));
        block
    }
}
