//! Moving the cursor as vi does.

use super::CopyMode;
use postern_vt::input::{Code, Mods};
use postern_vt::{Point, Row, Shape};

/// How many rows `%` looks through.
const BRACKET_ROWS: usize = 1000;

/// What counts as one word.
#[derive(Clone, Copy)]
pub(super) enum Words {
    Identifiers,
    /// A path or an address too, for a double click.
    Paths,
    Unspaced,
}

impl Words {
    /// 0 for space, 1 for a part of a word, 2 for other marks.
    pub fn class(self, row: &Row, col: usize) -> u8 {
        match (row.cell(col).char(), self) {
            (Some(' '), _) if row.cell(col).shape() != Shape::Tail => 0,
            (Some(ch), Self::Identifiers) if ch.is_ascii_punctuation() && ch != '_' => 2,
            (Some(ch), Self::Paths) if ch.is_ascii_punctuation() && !"_-./~@%+=#?&".contains(ch) => 2,
            _ => 1,
        }
    }
}

/// `f`, `F`, `t` or `T`.
#[derive(Clone, Copy)]
pub(super) struct Jump {
    pub forward: bool,
    pub stops_short: bool,
}

impl CopyMode {
    /// The cells after the cursor, or before it, for as long as `visit` gives nothing.
    fn walk<T>(&self, forward: bool, mut visit: impl FnMut(&Row, Point) -> Option<T>) -> Option<T> {
        let (mut at, mut row) = (self.cursor, self.text.row(self.cursor.row));
        loop {
            match (forward, at.col) {
                (true, col) if col + 1 < row.used() => at.col += 1,
                (false, 1..) => at.col = at.col.min(row.used().max(1)) - 1,
                (true, _) if at.row + 1 == self.text.rows() => return None,
                (false, _) if at.row == 0 => return None,
                _ => {
                    at.row = if forward { at.row + 1 } else { at.row - 1 };
                    row = self.text.row(at.row);
                    at.col = if forward { 0 } else { row.used().saturating_sub(1) };
                }
            }
            if let Some(found) = visit(&row, at) {
                return Some(found);
            }
        }
    }

    /// The next start of a word, or with `end` the next end of one.
    fn word(&self, words: Words, forward: bool, end: bool) -> Option<Point> {
        self.walk(forward, |row, at| {
            let (class, neighbour) =
                (words.class(row, at.col), if end { Some(at.col + 1) } else { at.col.checked_sub(1) });
            (class != 0 && neighbour.is_none_or(|col| words.class(row, col) != class)).then_some(at)
        })
    }

    fn matching_bracket(&self) -> Option<Point> {
        const PAIRS: [char; 6] = ['(', ')', '[', ']', '{', '}'];
        let here = self.text.row(self.cursor.row).cell(self.cursor.col).char();
        let (index, mut depth) = (PAIRS.iter().position(|bracket| Some(*bracket) == here)?, 1);
        let found = self.walk(index % 2 == 0, |row, at| {
            let ch = row.cell(at.col).char();
            depth += i32::from(ch == here) - i32::from(ch == Some(PAIRS[index ^ 1]));
            (depth == 0 || at.row.abs_diff(self.cursor.row) > BRACKET_ROWS).then_some(at)
        });
        found.filter(|_| depth == 0)
    }

    /// The blank row after this paragraph, or the one before it.
    fn paragraph(&self, forward: bool) -> usize {
        let step =
            |row: &usize| row.checked_add_signed(if forward { 1 } else { -1 }).filter(|row| *row < self.text.rows());
        let is_blank = |row: &usize| self.text.row(*row).used() == 0;
        let mut rows = std::iter::successors(Some(self.cursor.row), step).skip_while(is_blank);
        rows.find(is_blank).unwrap_or(if forward { usize::MAX } else { 0 })
    }

    pub(super) fn jump(&mut self, Jump { forward, stops_short }: Jump, to: char) {
        let (Point { row, col }, short) = (self.cursor, usize::from(stops_short));
        let cells = self.text.row(row);
        let is_it = |col: &usize| cells.cell(*col).char() == Some(to);
        let found = match forward {
            true => (col + 1 + short..cells.used()).find(is_it).map(|col| col - short),
            false => (0..col.saturating_sub(short)).rev().find(is_it).map(|col| col + short),
        };
        self.go(row, found.unwrap_or(col));
    }

    /// The word under the cursor, which moves to its start.
    pub(super) fn take_word(&mut self) -> String {
        let (Point { row, col }, mut word) = (self.cursor, String::new());
        let cells = self.text.row(row);
        let in_word = |col: &usize| Words::Identifiers.class(&cells, *col) == 1;
        let end = col + (col..cells.used()).take_while(in_word).count();
        let start = col - (0..col).rev().take_while(in_word).count();
        cells.push_text(start..end, &mut word);
        self.go(row, start);
        word
    }

    /// vi's motions, and the plain keys for the same.
    pub(super) fn motion(&mut self, chord: (Code, Mods)) {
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
            (Code::Char('y'), Mods::CTRL) => _ = self.scroll(-1),
            (Code::Char('e'), Mods::CTRL) => _ = self.scroll(1),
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
                let words = if key.is_uppercase() { Words::Unspaced } else { Words::Identifiers };
                let to = self.word(words, !"bB".contains(key), "eE".contains(key)).unwrap_or(self.cursor);
                self.go(to.row, to.col)
            }
            (Code::Char('%'), _) => self.matching_bracket().into_iter().for_each(|to| self.go(to.row, to.col)),
            (Code::Char(key @ ('{' | '}')), _) => self.go(self.paragraph(key == '}'), 0),
            (Code::Char(key @ (';' | ',')), _) => {
                if let Some((jump, to)) = self.last_jump {
                    self.jump(Jump { forward: jump.forward == (key == ';'), ..jump }, to);
                }
            }
            (Code::Char('o'), _) => {
                if let Some((anchor, unit)) = self.anchor {
                    self.anchor = Some((self.cursor, unit));
                    self.go(anchor.row, anchor.col);
                }
            }
            _ => {}
        }
    }
}
