//! Reading a terminal as text.

use crate::{Row, Style, Terminal};

/// Names a row for good. It keeps its number as it scrolls into history and out of it, for as long as the width stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowNumber(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Styles {
    LeftOut,
    /// As SGR sequences. Each line starts and ends with none in force.
    Kept,
}

fn push_change(from: Style, to: Style, out: &mut String) {
    let mut sequence = Vec::new();
    from.write_change(to, &mut sequence);
    out.extend(sequence.into_iter().map(char::from));
}

/// Unless the row wraps, it ends with a line end, and the blanks before that go.
fn push_row(row: &Row, styles: Styles, out: &mut String) {
    if styles == Styles::Kept {
        let mut style = Style::PLAIN;
        for (x, cell) in row.cells().iter().enumerate() {
            push_change(style, cell.style, out);
            style = cell.style;
            row.push_text(x..x + 1, out);
        }
        push_change(style, Style::PLAIN, out);
    } else {
        row.push_text(0..usize::MAX, out);
    }
    if !row.wrapped {
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
}

impl Terminal {
    /// The number of the screen's first row.
    pub fn top_row(&self) -> RowNumber {
        RowNumber(self.screen().history.end())
    }

    /// The text from that row on, or from the oldest that is kept.
    pub fn text_from(&self, first: RowNumber) -> String {
        let rows_above = self.top_row().0.saturating_sub(first.0);
        self.text(rows_above.try_into().unwrap_or(usize::MAX))
    }

    /// The screen, after up to `history_rows` of history, with wrapped rows joined and no blank lines at the end.
    pub fn text(&self, history_rows: usize) -> String {
        self.text_with(history_rows, Styles::LeftOut)
    }

    pub fn text_with(&self, history_rows: usize, styles: Styles) -> String {
        let screen = self.screen();
        let first = screen.history.len().saturating_sub(history_rows);
        let mut text = String::new();
        match styles {
            _ if history_rows == 0 => {}
            Styles::LeftOut => screen.history.push_text(first, &mut text),
            Styles::Kept => screen.history.for_each_row(first, |row| push_row(row, styles, &mut text)),
        }
        if screen.modes.alternate_screen && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        for row in &screen.grid {
            push_row(row, styles, &mut text);
        }
        text.truncate(text.trim_end_matches(['\n', ' ']).len());
        text
    }
}
