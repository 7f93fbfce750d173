//! Cutting a stream into lines of bounded length.

use crate::MESSAGE_LIMIT;

#[derive(Debug, PartialEq, Eq)]
pub struct LineTooLong;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Calls `each` with every line that `bytes` completes, without its line end.
    pub fn feed(&mut self, mut bytes: &[u8], mut each: impl FnMut(&[u8])) -> Result<(), LineTooLong> {
        loop {
            let end = memchr::memchr(b'\n', bytes);
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            if self.unfinished.len() + piece.len() > MESSAGE_LIMIT {
                self.unfinished = Vec::new();
                return Err(LineTooLong);
            }
            if end.is_none() || !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(piece);
            }
            let Some(end) = end else { return Ok(()) };
            let joined = std::mem::take(&mut self.unfinished);
            let line = if joined.is_empty() { piece } else { &joined };
            each(line.strip_suffix(b"\r").unwrap_or(line));
            bytes = &bytes[end + 1..];
        }
    }

    /// What the stream ended with, after its last line end.
    pub fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }
}
