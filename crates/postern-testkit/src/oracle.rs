//! `alacritty_terminal` as a second opinion on what a stream of bytes shows.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi;
use postern_vt::{Attr, Color, Row, Shape, Style, Terminal};

pub struct Oracle {
    term: Term<VoidListener>,
    parser: ansi::Processor,
    cols: usize,
}

fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(name) if (name as usize) < 16 => Color::Named(name as u8),
        ansi::Color::Named(_) => Color::Default,
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    }
}

impl Oracle {
    pub fn new(cols: usize, rows: usize) -> Self {
        let term = Term::new(Config::default(), &TermSize::new(cols, rows), VoidListener);
        Self { term, parser: ansi::Processor::new(), cols }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> &mut Self {
        self.parser.advance(&mut self.term, bytes);
        self
    }

    pub fn assert_shows(&self, terminal: &Terminal) {
        (0..terminal.size().rows.into()).for_each(|y| self.assert_row(y, terminal.row(y)));
        self.assert_cursor(terminal.cursor().x, terminal.cursor().y);
    }

    pub fn character(&self, x: usize, y: usize) -> char {
        self.term.grid()[Line(y as i32)][Column(x)].c
    }

    pub fn assert_cursor(&self, x: u16, y: u16) {
        let cursor = self.term.grid().cursor.point;
        assert_eq!((x, y), (cursor.column.0 as u16, cursor.line.0 as u16), "cursor");
    }

    pub fn assert_row(&self, y: usize, row: &Row) {
        for x in (0..self.cols).filter(|&x| row.cell(x).shape() != Shape::Tail) {
            let theirs = &self.term.grid()[Line(y as i32)][Column(x)];
            let mut expected = theirs.c.to_string().replace('\t', " ");
            expected.extend(theirs.zerowidth().unwrap_or_default());
            let mut text = String::new();
            row.push_text(x..x + 1, &mut text);
            let ours = (
                if text.is_empty() { " " } else { &text },
                row.cell(x).shape() == Shape::Wide,
                row.cell(x).style.with(Attr::Blink, false).with(Attr::Overline, false),
                row.link(x).map(ToString::to_string),
            );
            let link = theirs.hyperlink().map(|link| link.uri().to_owned());
            let wide = theirs.flags.contains(Flags::WIDE_CHAR);
            assert_eq!(ours, (&*expected, wide, style(theirs), link), "column {x} of row {y}: {:?}", row.text());
        }
    }
}

fn style(cell: &alacritty_terminal::term::cell::Cell) -> Style {
    let attrs = [
        (Attr::Bold, Flags::BOLD),
        (Attr::Dim, Flags::DIM),
        (Attr::Italic, Flags::ITALIC),
        (Attr::Reverse, Flags::INVERSE),
        (Attr::Hidden, Flags::HIDDEN),
        (Attr::Strike, Flags::STRIKEOUT),
    ];
    let underlines =
        [Flags::UNDERLINE, Flags::DOUBLE_UNDERLINE, Flags::UNDERCURL, Flags::DOTTED_UNDERLINE, Flags::DASHED_UNDERLINE];
    let underline = underlines.iter().position(|flag| cell.flags.contains(*flag)).map_or(0, |index| index as u8 + 1);
    attrs
        .into_iter()
        .fold(Style::PLAIN, |style, (attr, flag)| style.with(attr, cell.flags.contains(flag)))
        .with_fg(color(cell.fg))
        .with_bg(color(cell.bg))
        .with_underline(underline)
        .with_underline_color(cell.underline_color().map_or(Color::Default, color))
}
