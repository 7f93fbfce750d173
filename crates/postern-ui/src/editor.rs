//! Editing a piece of text, with the keys of a shell's prompt.

use postern_vt::input::{Code, Key, Mods};
use unicode_segmentation::UnicodeSegmentation;

/// In bytes. What does not fit is not inserted.
const TEXT_LIMIT: usize = 256 << 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Editor {
    before: String,
    after: String,
}

impl Editor {
    pub fn new(text: &str) -> Self {
        Self { before: text.into(), after: String::new() }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn before_cursor(&self) -> &str {
        &self.before
    }

    pub fn insert(&mut self, text: &str, multiline: bool) {
        let text = text.replace("\r\n", "\n").replace(['\r', '\n'], if multiline { "\n" } else { " " });
        if self.before.len() + self.after.len() + text.len() <= TEXT_LIMIT {
            self.before.extend(text.chars().filter(|ch| !ch.is_control() || matches!(ch, '\n' | '\t')));
        }
    }

    /// Removes the word that ends at the cursor, if one does.
    pub fn delete_word(&mut self) {
        self.before.truncate(self.before.trim_end_matches(|ch: char| !ch.is_whitespace()).len());
    }

    pub fn key(&mut self, key: &Key) {
        let previous = self.before.len() - self.before.graphemes(true).next_back().map_or(0, str::len);
        let next = self.after.graphemes(true).next().map_or(0, str::len);
        let (line_start, line_end) =
            (self.before.rfind('\n').map_or(0, |at| at + 1), self.after.find('\n').unwrap_or(self.after.len()));
        match (key.chord(), key.text()) {
            (_, Some(text)) => self.insert(&text, false),
            ((Code::Backspace, _) | (Code::Char('h'), Mods::CTRL), _) => self.before.truncate(previous),
            ((Code::Delete, _) | (Code::Char('d'), Mods::CTRL), _) => self.after.replace_range(..next, ""),
            ((Code::Left, _), _) => self.move_back_to(previous),
            ((Code::Right, _), _) => self.before.extend(self.after.drain(..next)),
            ((Code::Home, _) | (Code::Char('a'), Mods::CTRL), _) => self.move_back_to(line_start),
            ((Code::End, _) | (Code::Char('e'), Mods::CTRL), _) => self.before.extend(self.after.drain(..line_end)),
            ((Code::Char('u'), Mods::CTRL), _) => self.before.truncate(line_start),
            ((Code::Char('k'), Mods::CTRL), _) => self.after.replace_range(..line_end, ""),
            ((Code::Char('w'), Mods::CTRL), _) => {
                self.before.truncate(self.before.trim_end().len());
                self.delete_word();
            }
            _ => {}
        }
    }

    fn move_back_to(&mut self, at: usize) {
        self.after.insert_str(0, &self.before.split_off(at));
    }

    /// The part of a single line that fits in `width` columns with the cursor in view, and the cursor's column.
    pub fn window(&self, width: usize) -> (String, u16) {
        use unicode_width::UnicodeWidthStr;
        let before = postern_trust::visible(&self.before);
        let mut used = 0;
        let fits = |(_, cluster): &(usize, &str)| {
            used += cluster.width();
            used < width
        };
        let before =
            &before[before.grapheme_indices(true).rev().take_while(fits).last().map_or(before.len(), |(at, _)| at)..];
        (
            format!("{before}{}", crate::text::pad(&self.after, width.saturating_sub(before.width()))),
            before.width() as u16,
        )
    }
}
