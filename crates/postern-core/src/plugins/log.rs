//! What a plugin printed, bounded and safe to show.

use postern_trust::{cut, visible};
use std::collections::VecDeque;

const LINE_LIMIT: usize = 400;
const BYTE_LIMIT: usize = 256 << 10;
const LINE_CHARS: usize = 2000;

#[derive(Default)]
pub struct Log {
    lines: VecDeque<String>,
    bytes: usize,
}

impl Log {
    pub(crate) fn push(&mut self, line: &str) {
        self.keep(format!("  {}", visible(&cut(line, LINE_CHARS).replace('\t', "    "))));
    }

    /// Postern's own lines start at the margin, where a plugin's cannot.
    pub(crate) fn note(&mut self, line: &str) {
        self.keep(format!("postern: {}", visible(cut(line, LINE_CHARS))));
    }

    fn keep(&mut self, line: String) {
        self.bytes += line.len();
        self.lines.push_back(line);
        while self.lines.len() > LINE_LIMIT || self.bytes > BYTE_LIMIT {
            self.bytes -= self.lines.pop_front().map_or(0, |line| line.len());
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(String::as_str)
    }

    pub fn text(&self) -> String {
        self.lines().flat_map(|line| [line, "\n"]).collect()
    }
}
