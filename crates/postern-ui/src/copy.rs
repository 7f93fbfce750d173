//! Scrolling, searching and selecting in a frozen copy of a pane.

use crate::Ui;
use crate::config::Action;
use crate::output::{Frame, style_of};
use crate::overlay::{Overlay, Prompt};
use crate::theme::{Theme, filled};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use postern_core::Host;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use postern_vt::input::{Code, Key, Mods};
use postern_vt::{Cursor, Point, Row, Scrollback, Shape, Size, Terminal};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

/// What a selection grows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Cell,
    Word,
    Line,
}

pub(crate) struct CopyMode {
    text: Scrollback,
    size: Size,
    top: usize,
    cursor: Point,
    anchor: Option<(Point, Unit)>,
    /// The last search, whether it went backward, and the match that the cursor is on.
    search: (String, bool),
    found: Option<(Point, Point)>,
    /// The mouse began it, so it ends when it is back at the bottom.
    by_mouse: bool,
    count: usize,
}

/// 0 for space, 1 for a part of a word, 2 for other marks. A path or address counts as one word.
fn class(row: &Row, col: usize) -> u8 {
    match row.cell(col).char() {
        Some(' ') if row.cell(col).shape() != Shape::Tail => 0,
        Some(ch) if ch.is_ascii_punctuation() && !"_-./~@%+=#?&".contains(ch) => 2,
        _ => 1,
    }
}

impl CopyMode {
    pub fn new(terminal: &Terminal, by_mouse: bool) -> Self {
        let (text, size, cursor) = (terminal.scrollback(), terminal.size(), terminal.cursor());
        let top = text.rows().saturating_sub(size.rows.into());
        let cursor = Point { row: top + usize::from(cursor.y), col: cursor.x.into() };
        Self { text, size, top, cursor, anchor: None, search: (String::new(), true), found: None, by_mouse, count: 0 }
    }

    fn height(&self) -> usize {
        self.size.rows.into()
    }

    fn last_top(&self) -> usize {
        self.text.rows().saturating_sub(self.height())
    }

    /// Moves the view, and the cursor only as far as keeps it in view.
    pub fn scroll(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines).min(self.last_top());
        self.cursor.row = self.cursor.row.clamp(self.top, self.top + self.height() - 1);
    }

    fn go(&mut self, row: usize, col: usize) {
        self.cursor = Point { row: row.min(self.text.rows() - 1), col: col.min(usize::from(self.size.cols) - 1) };
        self.top = crate::text::scrolled_to(self.top, self.cursor.row, self.height());
    }

    pub fn extend_to(&mut self, at: Position) {
        self.go(self.top + usize::from(at.y), at.x.into());
    }

    pub fn click(&mut self, at: Position) {
        self.anchor = None;
        self.extend_to(at);
    }

    pub fn select_at(&mut self, at: Position, unit: Unit) {
        self.extend_to(at);
        self.anchor = Some((self.cursor, unit));
    }

    /// The first and last selected cell.
    fn selection(&self) -> Option<(Point, Point)> {
        let (anchor, unit) = self.anchor?;
        let (mut from, mut to) = (anchor.min(self.cursor), anchor.max(self.cursor));
        let (first, last) = (self.text.row(from.row), self.text.row(to.row));
        let last_col = usize::from(self.size.cols) - 1;
        match unit {
            Unit::Cell => from.col -= usize::from(first.cell(from.col).shape() == Shape::Tail),
            Unit::Word => {
                from.col -=
                    (0..from.col).rev().take_while(|col| class(&first, *col) == class(&first, from.col)).count();
                to.col += (to.col + 1..=last_col).take_while(|col| class(&last, *col) == class(&last, to.col)).count();
            }
            Unit::Line => {
                from = Point {
                    row: from.row - (0..from.row).rev().take_while(|row| self.text.row(*row).wrapped).count(),
                    col: 0,
                };
                to = Point {
                    row: to.row + (to.row..).take_while(|row| self.text.row(*row).wrapped).count(),
                    col: last_col,
                };
            }
        }
        Some((from, to))
    }

    /// To the next start of a word, or with `end` the next end of one, in either direction.
    fn word(&mut self, forward: bool, end: bool) {
        let (mut at, mut row) = (self.cursor, self.text.row(self.cursor.row));
        loop {
            match (forward, at.col) {
                (true, col) if col + 1 < row.used() => at.col += 1,
                (false, 1..) => at.col = at.col.min(row.used().max(1)) - 1,
                (true, _) if at.row + 1 == self.text.rows() => return,
                (false, _) if at.row == 0 => return,
                _ => {
                    at.row = if forward { at.row + 1 } else { at.row - 1 };
                    row = self.text.row(at.row);
                    at.col = if forward { 0 } else { row.used().saturating_sub(1) };
                }
            }
            let neighbour = if end { Some(at.col + 1) } else { at.col.checked_sub(1) };
            if class(&row, at.col) != 0 && neighbour.is_none_or(|col| class(&row, col) != class(&row, at.col)) {
                return self.go(at.row, at.col);
            }
        }
    }

    fn find(&mut self, reversed: bool) -> bool {
        self.found = self.text.find(&self.search.0, self.cursor, self.search.1 != reversed);
        let Some((start, _)) = self.found else { return false };
        if !(self.top..self.top + self.height()).contains(&start.row) {
            self.top = start.row.saturating_sub(self.height() / 2).min(self.last_top());
        }
        self.go(start.row, start.col);
        true
    }

    /// vi's motions, and the plain keys for the same.
    fn motion(&mut self, chord: (Code, Mods)) {
        let (Point { row, col }, page) = (self.cursor, self.height() as isize);
        let mut turn = |lines: isize| {
            self.scroll(lines);
            self.go(row.saturating_add_signed(lines), col);
        };
        match chord {
            (Code::PageUp, _) | (Code::Char('b'), Mods::CTRL) => turn(1 - page),
            (Code::PageDown, _) | (Code::Char('f'), Mods::CTRL) => turn(page - 1),
            (Code::Char('u'), Mods::CTRL) => turn(-page / 2),
            (Code::Char('d'), Mods::CTRL) => turn(page / 2),
            (Code::Char('y'), Mods::CTRL) => self.scroll(-1),
            (Code::Char('e'), Mods::CTRL) => self.scroll(1),
            (Code::Left | Code::Char('h'), _) => self.go(row, col.saturating_sub(1)),
            (Code::Right | Code::Char('l'), _) => {
                self.go(row, col + 1 + usize::from(self.text.row(row).cell(col).shape() == Shape::Wide))
            }
            (Code::Up | Code::Char('k'), _) => self.go(row.saturating_sub(1), col),
            (Code::Down | Code::Char('j'), _) => self.go(row + 1, col),
            (Code::Home | Code::Char('0'), _) => self.go(row, 0),
            (Code::Char('^'), _) => {
                self.go(row, self.text.row(row).cells().iter().position(|cell| cell.char() != Some(' ')).unwrap_or(0))
            }
            (Code::End | Code::Char('$'), _) => self.go(row, self.text.row(row).used().saturating_sub(1)),
            (Code::Char('g'), _) => self.go(0, 0),
            (Code::Char('G'), _) => self.go(usize::MAX, 0),
            (Code::Char('H'), _) => self.go(self.top, 0),
            (Code::Char('M'), _) => self.go(self.top + self.height() / 2, 0),
            (Code::Char('L'), _) => self.go(self.top + self.height() - 1, 0),
            (Code::Char(key @ ('w' | 'W' | 'b' | 'B' | 'e' | 'E')), _) => {
                self.word(!"bB".contains(key), "eE".contains(key))
            }
            _ => {}
        }
    }

    /// Returns the cursor, in the pane's coordinates.
    pub fn draw(&mut self, terminal: &Terminal, area: Rect, frame: &mut Frame, theme: &Theme) -> Cursor {
        if terminal.size() != self.size {
            let (above, search) = (self.last_top() - self.top, std::mem::take(&mut self.search));
            *self = Self { search, ..Self::new(terminal, self.by_mouse) };
            self.scroll(-(above as isize));
        }
        let marks = [(self.found, theme.warning), (self.selection(), theme.accent)];
        for (y, row) in (0..area.height).zip(self.top..) {
            frame.copy_row(area, y, &self.text.row(row));
            for ((from, to), color) in marks.iter().filter_map(|(span, color)| Some(((*span)?, *color))) {
                let (start, end) =
                    (if row == from.row { from.col } else { 0 }, if row == to.row { to.col + 1 } else { usize::MAX });
                let [start, end] = [start, end].map(|col| usize::from(area.x) + col.min(area.width.into()));
                if (from.row..=to.row).contains(&row) {
                    frame.row_mut(area.y + y).restyle(start..end, |_| style_of(filled(color).not_bold()));
                }
            }
        }
        let position = format!(" {}/{} ", self.last_top() - self.top, self.last_top());
        let width = area.width.min(position.len() as u16);
        let mut buffer = Buffer::empty(Rect::new(area.right() - width, area.y, width, 1));
        buffer.set_string(buffer.area.x, area.y, position, filled(theme.warning));
        frame.blit(&buffer);
        Cursor { x: self.cursor.col as u16, y: (self.cursor.row - self.top) as u16, visible: true, shape: 0 }
    }
}

impl Ui {
    pub(crate) fn start_copy_mode(&mut self, host: &Host, pane: PaneId, action: &Action) {
        let Some(terminal) = host.pane(pane).map(|pane| &pane.terminal) else { return };
        self.panel.focused = false;
        let copy = self.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, false));
        match action {
            Action::PageUp => copy.motion((Code::PageUp, Mods::NONE)),
            Action::Search => self.ask_search(pane, true),
            _ => {}
        }
    }

    pub(crate) fn copy_key(&mut self, host: &mut Host, pane: PaneId, key: &Key) {
        self.stale = true;
        let Some(copy) = self.copy_modes.get_mut(&pane) else { return };
        let count = std::mem::take(&mut copy.count);
        let mut toggle = |unit| {
            copy.anchor = copy
                .anchor
                .is_none_or(|(_, old)| old != unit)
                .then_some((copy.anchor.map_or(copy.cursor, |old| old.0), unit))
        };
        match key.chord() {
            (Code::Char('v' | ' '), _) => toggle(Unit::Cell),
            (Code::Char('V'), _) => toggle(Unit::Line),
            (Code::Escape, _) if copy.anchor.is_some() => copy.anchor = None,
            (Code::Escape | Code::Char('q'), _) | (Code::Char('c'), Mods::CTRL) => drop(self.copy_modes.remove(&pane)),
            (Code::Enter, _) | (Code::Char('y'), Mods::NONE) | (Code::Char('w'), Mods::ALT) => {
                self.finish_selection(host, pane);
                self.copy_modes.remove(&pane);
            }
            (Code::Char('/'), _) | (Code::Char('s'), Mods::CTRL) => self.ask_search(pane, false),
            (Code::Char('?'), _) | (Code::Char('r'), Mods::CTRL) => self.ask_search(pane, true),
            (Code::Char(key @ ('n' | 'N')), Mods::NONE) => self.search(host, pane, key == 'N'),
            (Code::Char(digit @ '0'..='9'), Mods::NONE) if count > 0 || digit != '0' => {
                copy.count = (count * 10 + digit as usize - '0' as usize).min(9999);
            }
            chord => (0..count.max(1)).for_each(|_| copy.motion(chord)),
        }
    }

    fn ask_search(&mut self, pane: PaneId, backward: bool) {
        let search = move |ui: &mut Ui, host: &mut Host, needle: String| {
            if let Some(copy) = ui.copy_modes.get_mut(&pane) {
                copy.search = (if needle.is_empty() { copy.search.0.clone() } else { needle }, backward);
            }
            ui.search(host, pane, false);
        };
        self.overlays.push(Overlay::Prompt(Prompt::line(
            if backward { "Search up" } else { "Search down" },
            "",
            search,
        )));
    }

    fn search(&mut self, host: &mut Host, pane: PaneId, reversed: bool) {
        if self.copy_modes.get_mut(&pane).is_some_and(|copy| !copy.find(reversed)) {
            host.notify("", "not found", Tone::Warning);
        }
    }

    pub(crate) fn finish_selection(&mut self, host: &mut Host, pane: PaneId) {
        let Some(copy) = self.copy_modes.get_mut(&pane) else { return };
        let text = copy.selection().map(|(from, to)| copy.text.text(from, to)).unwrap_or_default();
        copy.anchor = None;
        if !text.is_empty() {
            host.notify("", &format!("copied {} characters", text.chars().count()), Tone::Success);
            self.copy(BASE64.encode(&text).as_bytes());
            self.last_copy = text;
        }
        self.leave_copy_mode_if_done(pane);
    }

    pub(crate) fn leave_copy_mode_if_done(&mut self, pane: PaneId) {
        if self
            .copy_modes
            .get(&pane)
            .is_some_and(|copy| copy.by_mouse && copy.anchor.is_none() && copy.top == copy.last_top())
        {
            self.copy_modes.remove(&pane);
        }
    }
}
