//! Bytes that wait for a descriptor to have room.

use super::source::{Source, Sources};
use rustix::io::Errno;
use std::collections::VecDeque;
use std::os::fd::AsFd;

/// The most that one call writes, so that a fast reader of a large message cannot hold the loop.
const SLICE: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Outbox {
    /// Each piece, and the process group that alone may read it.
    pieces: VecDeque<(Vec<u8>, Option<i32>)>,
    written: usize,
    len: usize,
    wants_writes: bool,
}

impl Outbox {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, bytes: Vec<u8>, only_for: Option<i32>) {
        self.len += bytes.len();
        match self.pieces.back_mut() {
            Some((last, reader)) if *reader == only_for && last.len() + bytes.len() < 4096 => last.extend(bytes),
            _ if bytes.is_empty() => {}
            _ => self.pieces.push_back((bytes, only_for)),
        }
    }

    /// What is still to be written, other than what is for one group alone.
    pub fn into_typed(mut self) -> Vec<u8> {
        if let Some((first, _)) = self.pieces.front_mut() {
            first.drain(..self.written);
        }
        self.pieces.into_iter().filter(|(_, only_for)| only_for.is_none()).flat_map(|(bytes, _)| bytes).collect()
    }

    /// Writes what there is room for. `reader` gives the group that would read it. If the other end has gone, all is
    /// dropped. Returns whether there may be room for more.
    pub fn flush(&mut self, descriptor: impl AsFd, reader: impl Fn() -> Option<i32>) -> bool {
        let mut budget = SLICE;
        while let Some((piece, only_for)) = self.pieces.front() {
            let rest = &piece[self.written..];
            let done = match only_for.is_none_or(|group| reader() == Some(group)) {
                false => rest.len(),
                true => match rustix::io::write(&descriptor, &rest[..rest.len().min(budget)]) {
                    Ok(count) => count,
                    Err(Errno::INTR) => 0,
                    Err(Errno::AGAIN) => return false,
                    Err(_) => rest.len(),
                },
            };
            (self.written, self.len, budget) = (self.written + done, self.len - done, budget.saturating_sub(done));
            if self.written == piece.len() {
                self.pieces.pop_front();
                self.written = 0;
            }
            if budget == 0 {
                break;
            }
        }
        !self.is_empty()
    }

    /// Flushes a descriptor that is also read, and has the poll report when it has room again.
    pub fn flush_polled(
        &mut self,
        descriptor: impl AsFd,
        sources: &Sources,
        source: Source,
        reader: impl Fn() -> Option<i32>,
    ) {
        // Registering again makes the poll look afresh, which brings us back to a descriptor that still has room.
        if self.flush(&descriptor, reader) || self.wants_writes == self.is_empty() {
            self.wants_writes = !self.is_empty();
            sources.want_writes(descriptor, source, self.wants_writes);
        }
    }
}
