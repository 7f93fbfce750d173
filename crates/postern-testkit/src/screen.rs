//! The user's terminal: a real PTY, with an emulator reading it.

use crate::PATIENCE;
use postern_os::pty::Pty;
use postern_vt::{Attr, Event, Size, Terminal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

struct Seen {
    terminal: Terminal,
    raw: Vec<u8>,
    closed: bool,
    /// How often a dialog's lit button has gone dim or gone away, and whether one is lit now.
    unlit: usize,
    lit: bool,
}

struct Shared {
    pty: Pty,
    seen: Mutex<Seen>,
    changed: Condvar,
    stalled: AtomicBool,
    dropped: AtomicBool,
}

/// Dropping it hangs up.
pub struct Screen(Arc<Shared>);

impl Drop for Screen {
    fn drop(&mut self) {
        self.0.dropped.store(true, Ordering::Relaxed);
    }
}

fn wait_ready(pty: &Pty, flags: PollFlags) {
    let _ = poll(&mut [PollFd::new(pty, flags)], Some(&Timespec { tv_sec: 0, tv_nsec: 50_000_000 }));
}

fn text_of(terminal: &Terminal) -> String {
    (0..terminal.size().rows).map(|y| terminal.row(y.into()).text()).collect::<Vec<_>>().join("\n")
}

fn has_lit_button(terminal: &Terminal) -> bool {
    let mut cells = (0..terminal.size().rows).flat_map(|y| terminal.row(y.into()).cells());
    cells.any(|cell| cell.char() == Some('◂') && cell.style.has(Attr::Bold))
}

impl Shared {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn send(&self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match rustix::io::write(&self.pty, bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(rustix::io::Errno::AGAIN) => wait_ready(&self.pty, PollFlags::OUT),
                Err(_) => return,
            }
        }
    }

    fn read(&self) {
        let mut buffer = [0; 8192];
        while !self.dropped.load(Ordering::Relaxed) {
            let stalled = self.stalled.load(Ordering::Relaxed);
            let count =
                match if stalled { Err(rustix::io::Errno::AGAIN) } else { rustix::io::read(&self.pty, &mut buffer) } {
                    Ok(count @ 1..) => count,
                    Err(rustix::io::Errno::AGAIN) => {
                        wait_ready(&self.pty, if stalled { PollFlags::empty() } else { PollFlags::IN });
                        continue;
                    }
                    _ => break,
                };
            let mut seen = self.seen();
            seen.raw.extend_from_slice(&buffer[..count]);
            // One read may hold several frames.
            for frame in buffer[..count].split_inclusive(|byte| *byte == b'l') {
                seen.terminal.feed(frame);
                if frame.ends_with(b"2026l") || frame.as_ptr_range().end == buffer[..count].as_ptr_range().end {
                    let lit = has_lit_button(&seen.terminal);
                    seen.unlit += usize::from(std::mem::replace(&mut seen.lit, lit) && !lit);
                }
            }
            for event in seen.terminal.take_events() {
                if let Event::Reply(reply) = event {
                    self.send(&reply);
                }
            }
            self.changed.notify_all();
        }
        self.seen().closed = true;
        self.changed.notify_all();
    }
}

impl Screen {
    pub fn spawn(command: Command, cols: u16, rows: u16) -> Self {
        let seen = Mutex::new(Seen {
            terminal: Terminal::new(Size::new(cols, rows), 1000),
            raw: Vec::new(),
            closed: false,
            unlit: 0,
            lit: false,
        });
        let (changed, stalled, dropped) = Default::default();
        let shared =
            Arc::new(Shared { pty: Pty::spawn(command, cols, rows).unwrap(), seen, changed, stalled, dropped });
        let reader = shared.clone();
        std::thread::spawn(move || reader.read());
        Self(shared)
    }

    pub fn pid(&self) -> i32 {
        self.0.pty.pid
    }

    pub fn pty(&self) -> &Pty {
        &self.0.pty
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) -> &Self {
        self.0.send(bytes.as_ref());
        self
    }

    pub fn prefix(&self, keys: &str) -> &Self {
        self.send(format!("\x02{keys}"))
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.0.seen().terminal.resize(Size::new(cols, rows));
        self.0.pty.resize(cols, rows);
    }

    pub fn set_background(&self, color: [u8; 3]) -> &Self {
        self.0.seen().terminal.set_palette(postern_vt::Palette { foreground: None, background: Some(color) });
        self
    }

    /// Stops reading, as a terminal behind a dead link does.
    pub fn stall(&self, stalled: bool) {
        self.0.stalled.store(stalled, Ordering::Relaxed);
    }

    pub fn text(&self) -> String {
        self.look(text_of)
    }

    pub fn look<T>(&self, look: impl FnOnce(&Terminal) -> T) -> T {
        look(&self.0.seen().terminal)
    }

    /// Every byte that has been written to the terminal.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.0.seen().raw).into_owned()
    }

    #[track_caller]
    fn wait(&self, what: &str, done: impl Fn(&Seen) -> bool) -> &Self {
        let waited = self.0.changed.wait_timeout_while(self.0.seen(), PATIENCE, |seen| !done(seen) && !seen.closed);
        let seen = waited.unwrap_or_else(|poisoned| poisoned.into_inner()).0;
        assert!(done(&seen), "gave up waiting for {what}. The screen:\n{}", text_of(&seen.terminal));
        self
    }

    #[track_caller]
    pub fn until(&self, what: &str, done: impl Fn(&Terminal) -> bool) -> &Self {
        self.wait(what, |seen| done(&seen.terminal))
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> &Self {
        self.until(&format!("{text:?}"), |terminal| text_of(terminal).contains(text))
    }

    #[track_caller]
    pub fn loses(&self, text: &str) -> &Self {
        self.until(&format!("{text:?} to go"), |terminal| !text_of(terminal).contains(text))
    }

    #[track_caller]
    pub fn receives(&self, bytes: &str) -> &Self {
        self.wait(&format!("the bytes {bytes:?}"), |seen| String::from_utf8_lossy(&seen.raw).contains(bytes))
    }

    #[track_caller]
    pub fn closes(&self) -> &Self {
        self.wait("the terminal to close", |seen| seen.closed)
    }

    /// The column and row where the text first stands.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        let screen = self.sees(text).text();
        screen.lines().enumerate().find_map(|(y, line)| Some((line[..line.find(text)?].chars().count(), y))).unwrap()
    }

    #[track_caller]
    pub fn click(&self, text: &str) -> &Self {
        let (x, y) = self.find(text);
        self.send(format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", x + 1, y + 1))
    }

    /// Waits until a dialog is open and takes answers, which its selected button shows by lighting up.
    #[track_caller]
    pub fn dialog(&self) -> &Self {
        let marked = |terminal: &Terminal| text_of(terminal).contains("POSTERN is asking");
        self.until("a dialog that takes answers", |terminal| marked(terminal) && has_lit_button(terminal))
    }

    /// Presses a dialog's button, and waits for that dialog to go.
    #[track_caller]
    pub fn choose(&self, button: &str) -> &Self {
        let label = if self.dialog().text().contains(&format!("▸{button}◂")) {
            format!("▸{button}◂")
        } else {
            format!("[ {button} ]")
        };
        // The next dialog may be lit by the time that we look, but it was dim when it came.
        let before = self.0.seen().unlit;
        self.click(&label).wait("the dialog to close", |seen| seen.unlit > before)
    }

    /// Sends keys that should make an open dialog deaf for a moment, and waits until it has been.
    #[track_caller]
    pub fn deafens(&self, keys: &str) -> &Self {
        let before = self.0.seen().unlit;
        self.send(keys).wait("the dialog to go dim", |seen| seen.unlit > before)
    }
}
