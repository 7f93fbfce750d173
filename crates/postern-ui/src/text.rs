//! Fitting text to a width. Everything here makes hidden characters visible, whoever wrote the text.

use postern_trust::{cut, visible};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub(crate) type Lines = Vec<Line<'static>>;

/// How many bytes of `text` fit in `width` columns. Only as much is looked at as could fill them.
fn fitting(text: &str, width: usize) -> usize {
    if text.as_bytes().iter().take(width + 1).all(u8::is_ascii) {
        return text.len().min(width);
    }
    let (text, mut used) = (cut(text, 8 * width + 1), 0);
    let overflows = |(_, cluster): &(usize, &str)| {
        used += cluster.width();
        used > width
    };
    text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at)
}

/// One line of at most `width` columns, ending in an ellipsis if it was cut.
pub(crate) fn fit(text: &str, width: usize) -> String {
    let mut text = visible(cut(text, 8 * width + 1));
    if fitting(&text, width) < text.len() {
        text.truncate(fitting(&text, width.saturating_sub(1)));
        text.extend((width > 0).then_some('…'));
    }
    text
}

/// Exactly `width` columns.
pub(crate) fn pad(text: &str, width: usize) -> String {
    let text = fit(text, width);
    let room = width.saturating_sub(text.width());
    text + &" ".repeat(room)
}

/// Breaks at spaces where it can, and keeps line ends and indentation.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.split('\n') {
        let line = visible(&line.replace('\t', "    "));
        let mut rest = line.as_str();
        loop {
            let most = match fitting(rest, width) {
                // One cluster is wider than the line.
                0 => cut(rest, (width / 2).max(1)).len(),
                most => most,
            };
            if most == rest.len() {
                break lines.push(rest.into());
            }
            let space =
                if rest[most..].starts_with(' ') { Some(most) } else { rest[..most].rfind(' ').filter(|at| *at > 0) };
            lines.push(rest[..space.unwrap_or(most)].into());
            rest = &rest[space.map_or(most, |at| at + 1)..];
        }
    }
    lines
}

pub(crate) fn paragraph(text: &str, style: Style, width: usize) -> Lines {
    wrap(text, width).into_iter().map(|line| Span::styled(line, style).into()).collect()
}

/// Text that wraps beside a label, which stands on its first line only.
pub(crate) fn labelled(label: Span<'static>, text: &str, style: Style, width: usize) -> Lines {
    let indent = label.width();
    let mut label = Some(label);
    let line =
        |text| Line::from(vec![label.take().unwrap_or_else(|| " ".repeat(indent).into()), Span::styled(text, style)]);
    wrap(text, width.saturating_sub(indent).max(1)).into_iter().map(line).collect()
}

/// A rounded frame with a title, and the area inside it less a column of margin on each side.
pub(crate) fn framed(area: Rect, title: Span<'static>, color: Color) -> (Buffer, Rect) {
    let mut buffer = Buffer::empty(area);
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().fg(color));
    block.title(Line::from(vec!["─".into(), title])).render(area, &mut buffer);
    (buffer, area.inner(ratatui::layout::Margin::new(2, 1)))
}

pub(crate) fn draw_lines<'a>(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'static>>) {
    for (y, line) in (area.y..area.bottom()).zip(lines) {
        buffer.set_line(area.x, y, line, area.width);
    }
}

/// Writes on a frame's lower edge, at the right.
pub(crate) fn draw_footer(buffer: &mut Buffer, text: &str, style: Style) {
    let area = buffer.area;
    let text = fit(&format!(" {text} "), area.width.saturating_sub(4).into());
    if area.height > 1 && !text.is_empty() {
        buffer.set_string(area.right() - 2 - text.width() as u16, area.bottom() - 1, text, style);
    }
}

/// An area of at most this size in the middle of `screen`.
pub(crate) fn centred(screen: Rect, width: u16, height: usize) -> Rect {
    let (width, height) = (width.min(screen.width), height.min(screen.height.into()) as u16);
    Rect::new(screen.x + (screen.width - width) / 2, screen.y + (screen.height - height) / 2, width, height)
}

/// The first line to show, moved no further than it takes to bring `line` into a window of `height` lines.
pub(crate) fn scrolled_to(top: usize, line: usize, height: usize) -> usize {
    top.min(line).max((line + 1).saturating_sub(height.max(1)))
}
