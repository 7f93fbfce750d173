//! The last lines that a plugin printed, or the last notices: bounded, and safe to show.

use postern_trust::{cut, visible};

const LINE_LIMIT: usize = 400;
const BYTE_LIMIT: usize = 256 << 10;
const LINE_CHARS: usize = 2000;

#[derive(Default)]
pub struct Log {
    /// One string, since lines that each live long would pin pages all over the heap.
    text: String,
    lines: usize,
}

impl Log {
    pub(crate) fn push(&mut self, line: &str) {
        self.keep(format!("  {}", visible(&cut(line, LINE_CHARS).replace('\t', "    "))));
    }

    /// Postern's own lines start at the margin, where a plugin's cannot.
    pub(crate) fn note(&mut self, line: &str) {
        self.keep(format!("postern: {}", visible(cut(line, LINE_CHARS))));
    }

    /// `line` holds no control character.
    pub(crate) fn keep(&mut self, line: String) {
        self.text.extend([&line, "\n"]);
        self.lines += 1;
        let mut kept = self.text.as_str();
        while self.lines > LINE_LIMIT || kept.len() > BYTE_LIMIT {
            kept = kept.split_once('\n').unwrap_or_default().1;
            self.lines -= 1;
        }
        self.text.drain(..self.text.len() - kept.len());
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.text.lines()
    }

    pub fn text(&self) -> String {
        self.text.clone()
    }
}
