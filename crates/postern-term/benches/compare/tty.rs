//! The user's terminal. While something is timed it only reads and searches, so it is never the slow part.

use postern_os::pty::Pty;
use postern_vt::{Event, Size, Terminal};
use rustix::event::{PollFd, PollFlags, poll};
use std::process::Command;
use std::time::{Duration, Instant};

pub struct Tty {
    pub pty: Pty,
    /// Answers the queries that a multiplexer starts with.
    terminal: Terminal,
    buffer: Vec<u8>,
    tail: Vec<u8>,
    pub bytes_read: usize,
}

impl Tty {
    pub fn spawn(command: Command, cols: u16, rows: u16) -> Self {
        let (pty, terminal) = (Pty::spawn(command, cols, rows).unwrap(), Terminal::new(Size::new(cols, rows), 0));
        Self { pty, terminal, buffer: vec![0; 64 << 10], tail: Vec::new(), bytes_read: 0 }
    }

    pub fn send(&self, keys: &str) {
        rustix::io::write(&self.pty, keys.as_bytes()).unwrap();
    }

    fn read(&mut self, until: Instant, answer: bool) -> Option<usize> {
        let left = until.checked_duration_since(Instant::now())?.try_into().ok();
        poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], left.as_ref()).ok().filter(|ready| *ready > 0)?;
        let count = rustix::io::read(&self.pty, &mut self.buffer[..]).ok()?;
        self.bytes_read += count;
        if answer {
            self.terminal.feed(&self.buffer[..count]);
            for event in self.terminal.take_events() {
                if let Event::Reply(reply) = event {
                    rustix::io::write(&self.pty, &reply).ok()?;
                }
            }
        }
        Some(count)
    }

    /// Reads until the mark has come. Returns false if it has not within the time.
    pub fn finds(&mut self, mark: &str, seconds: u64, answer: bool) -> bool {
        let (until, finder) = (Instant::now() + Duration::from_secs(seconds), memchr::memmem::Finder::new(mark));
        self.tail.clear();
        while let Some(count) = self.read(until, answer) {
            self.tail.drain(..self.tail.len().saturating_sub(mark.len()));
            self.tail.extend_from_slice(&self.buffer[..count]);
            if finder.find(&self.tail).is_some() {
                return true;
            }
        }
        false
    }

    #[track_caller]
    pub fn sees(&mut self, mark: &str) {
        assert!(self.finds(mark, 20, false), "{mark:?} never came");
    }

    /// Reads for this long.
    pub fn idle(&mut self, milliseconds: u64, answer: bool) {
        let until = Instant::now() + Duration::from_millis(milliseconds);
        while self.read(until, answer).is_some() {}
    }
}
