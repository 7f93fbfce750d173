//! Talking to Postern through the controlling terminal, and through tmux or screen if they are in between.

use super::tmux;
use anyhow::{Context, Result, bail, ensure};
use fuzzball::{Decoder, Item, Params, Reply, passthrough};
use postern_os::signals::{self, Signals};
use postern_os::tty::{self, SavedModes};
use postern_plugin::inband::{self, Assembly, Credentials};
use postern_plugin::rpc::Message;
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::Value;
use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

/// How long to wait for a terminal that does not answer even DA1, or for a reply through tmux or screen.
const PATIENCE: Duration = Duration::from_secs(3);
/// How often tmux is asked whether our pane is active, and Postern whether it has a message.
pub const TMUX_POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    None,
    Tmux,
    Screen,
}

#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("interrupted")
    }
}

/// A whole reply: its id, and its parameters and message, or the terminal's refusal.
pub type Answer = (u32, Result<(Params, Vec<u8>), String>);

pub enum Event {
    Answer(Answer),
    /// One of the other descriptors, by its place, is readable.
    Other(usize),
    /// Other input came, or the time ran out.
    Nothing,
}

/// Dropping it restores the terminal. A signal is an error, so that happens then too.
pub struct Channel {
    tty: File,
    modes: SavedModes,
    signals: Signals,
    layer: Layer,
    decoder: Decoder,
    /// The end of what came that was not Fuzzball, which holds the terminal's other answers.
    other_input: Vec<u8>,
    unfinished: HashMap<u32, Assembly>,
    last_id: u32,
    name: String,
    credentials: Credentials,
    /// What the user typed while we read the terminal.
    typed: Vec<u8>,
    /// We run in a tmux that can be asked which pane is active.
    can_ask_tmux: bool,
    interrupted: bool,
    /// Locked, since two readers of one terminal would take each other's replies.
    _turn: Option<File>,
}

impl Drop for Channel {
    fn drop(&mut self) {
        if self.interrupted {
            // Behind ssh, Postern cannot see us go. No reply that is still due may reach what runs next.
            let _ = if self.credentials.token.is_empty() { self.await_status() } else { self.bye() };
            let _ = rustix::termios::tcflush(&self.tty, rustix::termios::QueueSelector::IFlush);
        }
        self.modes.restore(&self.tty);
        let typed = typed_text(&self.typed);
        if !self.interrupted && !typed.is_empty() {
            eprintln!(
                "postern: {} typed meanwhile reached no other program",
                postern_trust::counted(typed.len(), "byte")
            );
        }
    }
}

/// The input, less the terminal's answers to our own queries.
fn typed_text(input: &[u8]) -> Vec<u8> {
    let mut pieces = input.split(|byte| *byte == 0x1b);
    let mut typed = pieces.next().unwrap_or_default().to_vec();
    for sequence in pieces {
        let end = sequence.iter().skip(1).position(u8::is_ascii_alphabetic).map_or(sequence.len(), |at| at + 2);
        typed.extend(&sequence[end..]);
    }
    typed
}

fn take_turn(device: File) -> Result<File> {
    let (_done, waiting) = std::sync::mpsc::channel::<()>();
    if device.try_lock().is_err() {
        std::thread::spawn(move || {
            if waiting.recv_timeout(PATIENCE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                eprintln!("postern: waiting for another program that is speaking through this terminal");
            }
        });
        device.lock()?;
    }
    Ok(device)
}

impl Channel {
    /// Fails, saying why and what to do, unless Postern is at the other end.
    pub fn open() -> Result<Self> {
        let tty = tty::open_controlling().context("there is no terminal to ask through; over ssh, use `ssh -t`")?;
        // A background job is stopped here until it is brought forward, rather than in its turn.
        rustix::termios::tcdrain(&tty)?;
        let _turn = tty::open_device(&tty).map(take_turn).transpose()?;
        let (modes, signals) = (SavedModes::of(&tty)?, Signals::catch(&signals::ENDING)?);
        // Ids differ between runs, so a late reply to an earlier one is not taken for ours.
        let last_id = u32::from_le_bytes(postern_os::user::random()[..4].try_into()?) >> 2;
        let (decoder, other_input, unfinished, name, credentials, interrupted) = Default::default();
        let mut channel = Self {
            tty,
            modes,
            signals,
            layer: Layer::None,
            decoder,
            other_input,
            unfinished,
            last_id,
            name,
            credentials,
            typed: Vec::new(),
            can_ask_tmux: false,
            interrupted,
            _turn,
        };
        channel.modes.make_raw(&channel.tty, true)?;
        channel.detect().map(|()| channel)
    }

    /// tmux and screen give themselves away in their answer to DA2, even across ssh. Screen would print a bare
    /// request, so none is sent until they have been ruled out.
    fn detect(&mut self) -> Result<()> {
        self.tty.write_all(b"\x1b[>c\x1b[c")?;
        let answers = self.await_detection(None, PATIENCE)?.1;
        let is = |mark: &str| answers.contains(mark);
        self.layer = if is("\x1b[>84;") {
            Layer::Tmux
        } else if is("\x1b[>83;") {
            Layer::Screen
        } else {
            Layer::None
        };
        if self.layer == Layer::Tmux {
            let is_active = tmux::reply_would_come_here();
            ensure!(is_active != Some(false), "tmux would give the answer to another pane. Run this in its active one");
            self.can_ask_tmux = is_active.is_some();
        }
        if !answers.is_empty() {
            // tmux drops what passes through it while it has a redraw to do, so the question is repeated.
            let tries = if self.layer == Layer::Tmux { 4 } else { 1 };
            let id = self.next_id();
            for _ in 0..tries {
                self.write(&fuzzball::common::capability_query(id))?;
                // tmux and screen would answer DA1 themselves, ahead of Postern.
                self.tty.write_all(if self.layer == Layer::None { b"\x1b[c" } else { b"" })?;
                if self.await_detection(Some(id), PATIENCE / tries)?.0 {
                    return Ok(());
                }
            }
        }
        bail!(match self.layer {
            Layer::Tmux =>
                "no answer came through tmux. Run `tmux set -g allow-passthrough on`, keep this pane active, and check that tmux runs in Postern",
            Layer::Screen =>
                "no answer came through GNU screen. Check that screen runs in Postern, with no other multiplexer between them",
            Layer::None =>
                "this terminal is not Postern. Run this in a Postern pane, directly or over ssh; mosh cannot carry requests",
        })
    }

    /// Waits for DA1's answer, or behind a layer for the reply. Returns whether that came, and the other answers.
    fn await_detection(&mut self, id: Option<u32>, patience: Duration) -> Result<(bool, String)> {
        let (deadline, mut answered) = (Instant::now() + patience, false);
        self.other_input.clear();
        loop {
            answered |= matches!(self.next(&[], Some(deadline))?, Event::Answer((got, Ok(_))) if Some(got) == id);
            let input = String::from_utf8_lossy(&self.other_input).into_owned();
            let is_attributes =
                |rest: &str| rest.trim_start_matches(|ch: char| ch.is_ascii_digit() || ch == ';').starts_with('c');
            if input.split("\x1b[?").skip(1).any(is_attributes)
                || answered && self.layer != Layer::None
                || Instant::now() >= deadline
            {
                return Ok((answered, input));
            }
        }
    }

    /// The answer to a status query comes after all others that were asked for.
    fn await_status(&mut self) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        self.tty.write_all(b"\x1b[5n")?;
        while Instant::now() < deadline && memchr::memmem::find(&self.other_input, b"\x1b[0n").is_none() {
            self.next(&[], Some(deadline))?;
        }
        Ok(())
    }

    fn next_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn would_go_astray(&self) -> bool {
        self.can_ask_tmux && tmux::reply_would_come_here() == Some(false)
    }

    /// Returns once a reply would come to us.
    fn await_turn(&mut self) -> Result<()> {
        while self.would_go_astray() {
            let _ = poll(&mut [PollFd::new(&self.signals, PollFlags::IN)], Some(&TMUX_POLL.try_into()?));
            if self.signals.take() {
                self.interrupted = true;
                bail!(Interrupted);
            }
        }
        Ok(())
    }

    /// Whether a wait is answered at once. One left pending could be answered while another pane is active.
    pub fn polls(&self) -> bool {
        self.can_ask_tmux
    }

    fn write(&mut self, message: &[u8]) -> Result<()> {
        Ok(self.tty.write_all(&match self.layer {
            Layer::None => message.to_vec(),
            Layer::Tmux => passthrough::tmux(message),
            Layer::Screen => inband::through_screen(message),
        })?)
    }

    /// The next thing to happen on the terminal or on `others`.
    pub fn next(&mut self, others: &[BorrowedFd<'_>], deadline: Option<Instant>) -> Result<Event> {
        match self.decoder.next() {
            Some(Item::Message(message)) => return Ok(self.assemble(message).map_or(Event::Nothing, Event::Answer)),
            Some(Item::Text(text)) => {
                self.typed.extend(text.iter().take(4096 - self.typed.len()));
                self.other_input.extend(text);
                self.other_input.drain(..self.other_input.len().saturating_sub(4096));
                return Ok(Event::Nothing);
            }
            Some(_) => return Ok(Event::Nothing),
            None => {}
        }
        let ours = [self.signals.as_fd(), self.tty.as_fd()];
        let mut polled: Vec<PollFd<'_>> =
            ours.iter().chain(others).map(|descriptor| PollFd::new(descriptor, PollFlags::IN)).collect();
        let timeout = deadline.and_then(|deadline| deadline.saturating_duration_since(Instant::now()).try_into().ok());
        let _ = poll(&mut polled, timeout.as_ref());
        match polled.iter().position(|descriptor| !descriptor.revents().is_empty()) {
            Some(0) if self.signals.take() => {
                self.interrupted = true;
                bail!(Interrupted)
            }
            Some(1) => {
                let mut buffer = [0; 8192];
                let count =
                    self.tty.read(&mut buffer).ok().filter(|count| *count > 0).context("the terminal has closed")?;
                self.decoder.push(&buffer[..count]);
            }
            Some(other @ 2..) => return Ok(Event::Other(other - 2)),
            _ => {}
        }
        Ok(Event::Nothing)
    }

    fn assemble(&mut self, message: fuzzball::Message) -> Option<Answer> {
        let reply = Reply::from_message(&message)?;
        let mut assembly = self.unfinished.remove(&reply.id).unwrap_or_default();
        let pushed = assembly.push(&message.payload.unwrap_or_default());
        if pushed.is_ok() && reply.params.get("more") == Some("1") {
            self.unfinished.insert(reply.id, assembly);
            return None;
        }
        let json = pushed.and_then(|()| assembly.finish()).map_err(|_| "the reply was damaged on its way".to_owned());
        Some((
            reply.id,
            if reply.is_ok() {
                json.map(|json| (reply.params, json))
            } else {
                Err(reply.msg().unwrap_or("refused").into())
            },
        ))
    }

    fn await_answer(&mut self, id: u32) -> Result<(Params, Vec<u8>)> {
        loop {
            match self.next(&[], None)? {
                Event::Answer((got, answer)) if got == id => return answer.map_err(anyhow::Error::msg),
                _ => {}
            }
        }
    }

    /// Waits for the user's answer.
    pub fn hello(&mut self, name: &str, capabilities: &[String], with_token: bool) -> Result<()> {
        let id = self.next_id();
        let key = format!("{:032x}", u128::from_le_bytes(postern_os::user::random()));
        let params = Params::new()
            .with("id", id)
            .with("name", name)
            .with("kind", "command")
            .with("caps", capabilities.join("+"));
        let params = if with_token { params.with("call", 1).with("key", &key) } else { params };
        self.await_turn()?;
        self.write(&fuzzball::Message::new(b'p', b'h', params).encode())?;
        let (reply, _) = self.await_answer(id)?;
        self.name = name.into();
        self.credentials = Credentials { token: reply.get("token").unwrap_or_default().into(), key: Some(key) };
        ensure!(self.credentials.token.is_empty() != with_token, "this terminal grants requests but takes no calls");
        Ok(())
    }

    /// Sends one JSON-RPC message, and returns the id that its answer will have.
    pub fn send(&mut self, json: &[u8]) -> Result<u32> {
        let id = self.next_id();
        self.await_turn()?;
        for chunk in inband::call(id, &self.credentials, json) {
            self.write(&chunk)?;
        }
        Ok(id)
    }

    pub fn call(&mut self, request: &Message) -> Result<Value> {
        let id = self.send(&request.encode())?;
        match Message::parse_trusted(&self.await_answer(id)?.1) {
            Some(Message::Response { outcome, .. }) => Ok(outcome?),
            _ => bail!("the reply is not a response"),
        }
    }

    /// Asks for the plugin's next message, and returns the id that its answer will have.
    pub fn wait(&mut self) -> Result<u32> {
        let id = self.next_id();
        let params = self.credentials.params(id);
        let params = if self.polls() { params.with("now", 1) } else { params };
        self.await_turn()?;
        self.write(&fuzzball::Message::new(b'p', b'w', params).encode())?;
        Ok(id)
    }

    /// Gives the grant up. Its reply, which comes after all others, is read so that none lands at the shell's prompt.
    pub fn bye(&mut self) -> Result<()> {
        self.interrupted = false;
        self.typed.clear();
        if self.would_go_astray() {
            return self.write(&fuzzball::Message::new(b'p', b'b', Params::new().with("name", &self.name)).encode());
        }
        let (id, deadline) = (self.next_id(), Instant::now() + PATIENCE);
        self.write(&fuzzball::plugins::bye(id, &self.name))?;
        while Instant::now() < deadline
            && !matches!(self.next(&[], Some(deadline))?, Event::Answer((got, _)) if got == id)
        {}
        Ok(())
    }
}
