//! The panes' PTYs, and the host's questions about what runs on them.

use super::outbox::Outbox;
use super::source::Source;
use super::{Chore, Server};
use mio::Interest;
use postern_core::{Exit, Probe, TtyState, Writer};
use postern_os::pane_tree::PaneTree;
use postern_os::pty::Pty;
use postern_os::{children, descriptors, inspect, user};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, PaneProcesses, ProcessId, Time};
use postern_vt::Size;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;

/// How long one pane's output is parsed before anything else gets its turn.
const SLICE: Time = Time::from_micros(100);
/// Input that a program has not read. Past the first, its queries go unanswered; past the second, typing is refused.
const REPLY_LIMIT: usize = 1 << 20;
const INPUT_LIMIT: usize = 64 << 20;

struct PaneIo {
    pty: Pty,
    input: Outbox,
    tree: PaneTree,
    /// The processes, and when they were last checked.
    seen: Option<(u64, Rc<PaneProcesses>)>,
    /// Each becomes readable when a relay in the pane ends.
    relays: Vec<OwnedFd>,
    draining: bool,
    /// Output that asks for the terminal's colours before we know them.
    held: Vec<u8>,
}

/// A program whose place a confined one has taken.
struct Covered {
    io: PaneIo,
    /// What was typed after the command, until the confined program's terminal is open.
    typed_ahead: Vec<u8>,
    end: Option<ExitStatus>,
}

#[derive(Default)]
struct Shared {
    panes: HashMap<PaneId, PaneIo>,
    covered: HashMap<PaneId, Covered>,
    /// The programs that we started, as against orphans that we adopted.
    own_children: HashSet<i32>,
    /// Grows before each read, so that what was read is never judged by an earlier look at the processes.
    moment: u64,
}

#[derive(Clone, Default)]
pub(super) struct Panes(Rc<RefCell<Shared>>);

impl Panes {
    pub fn add(&self, pane: PaneId, pty: Pty) {
        self.set_own_child(pty.pid, true);
        let io = PaneIo {
            pty,
            input: Outbox::default(),
            tree: PaneTree::default(),
            seen: None,
            relays: Vec::new(),
            draining: false,
            held: Vec::new(),
        };
        self.0.borrow_mut().panes.insert(pane, io);
    }

    /// The path of the pane's terminal.
    pub fn tty_name(&self, pane: PaneId) -> Option<String> {
        self.with(pane, |io| io.pty.name.clone())
    }

    fn with<T>(&self, pane: PaneId, act: impl FnOnce(&mut PaneIo) -> T) -> Option<T> {
        self.0.borrow_mut().panes.get_mut(&pane).map(act)
    }

    pub fn forget_processes(&self) {
        self.0.borrow_mut().moment += 1;
    }

    /// The pane whose program, and so whose session, has this number.
    pub fn with_pid(&self, pid: i32) -> Option<PaneId> {
        self.0.borrow().panes.iter().find(|(_, io)| io.pty.pid == pid).map(|(pane, _)| *pane)
    }

    pub fn set_own_child(&self, pid: i32, own: bool) {
        let children = &mut self.0.borrow_mut().own_children;
        if own {
            children.insert(pid)
        } else {
            children.remove(&pid)
        };
    }

    pub fn resize(&self, pane: PaneId, size: Size) {
        self.with(pane, |io| io.pty.resize(size.cols, size.rows));
    }

    pub fn hang_up(&self) {
        let Shared { panes, covered, .. } = &mut *self.0.borrow_mut();
        panes.clear();
        covered.clear();
    }

    /// Returns whether it was a covered program. Its pane hears of that when it is given back.
    pub fn note_covered_end(&self, pid: i32, status: ExitStatus) -> bool {
        let covered = &mut self.0.borrow_mut().covered;
        covered
            .values_mut()
            .find(|covered| covered.io.pty.pid == pid)
            .map(|covered| covered.end = Some(status))
            .is_some()
    }

    pub fn take_typed_ahead(&self, pane: PaneId) -> Vec<u8> {
        self.0
            .borrow_mut()
            .covered
            .get_mut(&pane)
            .map(|covered| std::mem::take(&mut covered.typed_ahead))
            .unwrap_or_default()
    }
}

impl Probe for Panes {
    fn processes(&self, pane: PaneId) -> Rc<PaneProcesses> {
        let Shared { panes, own_children, moment, .. } = &mut *self.0.borrow_mut();
        let Some(io) = panes.get_mut(&pane) else { return Rc::default() };
        let seen = io.seen.take().filter(|(when, _)| when == moment);
        io.seen
            .insert(seen.unwrap_or_else(|| (*moment, io.tree.processes(&io.pty, |pid| own_children.contains(&pid)))))
            .1
            .clone()
    }

    fn tty_state(&self, pane: PaneId) -> TtyState {
        let state = |io: &mut PaneIo| TtyState {
            line_mode: io.pty.is_in_line_mode(),
            unread_input: !io.input.is_empty() || io.pty.has_unread_input(),
        };
        self.with(pane, state).unwrap_or_default()
    }

    fn working_folder(&self, pid: i32) -> Option<PathBuf> {
        inspect::working_folder(pid)
    }

    fn may_be_sandboxed(&self, pid: i32) -> bool {
        inspect::may_be_sandboxed(pid)
    }

    fn random(&self) -> [u8; 16] {
        user::random()
    }
}

impl Server {
    pub(super) fn attend_pane(&mut self, pane: PaneId) -> bool {
        self.attend_start(pane);
        self.flush_pane(pane);
        if self.panes.with(pane, |io| !io.held.is_empty()) == Some(true) {
            return false;
        }
        if self.read_covered(pane) {
            self.turns.mark_ready(Source::Pane(pane));
        }
        let until = self.started.elapsed() + SLICE;
        while let Some(count) = self.read_pane(pane) {
            self.turns.note_output(count);
            // A short read emptied the terminal, and more output will be reported anew.
            if count == 0 || count < 1024 && self.panes.with(pane, |io| io.draining) != Some(true) {
                return false;
            }
            self.release_memory_later();
            if self.started.elapsed() >= until {
                return true;
            }
        }
        if self.panes.with(pane, |io| std::mem::take(&mut io.draining)) == Some(true) {
            self.host.pane_drained(pane);
        }
        false
    }

    /// The rest of a pipeline goes on printing. That counts as the confined program's output, whose it most likely was.
    /// Returns whether there was any.
    fn read_covered(&mut self, pane: PaneId) -> bool {
        let read = |covered: &Covered| rustix::io::read(&covered.io.pty, &mut self.buffer[..8192]).ok();
        let count = self.panes.0.borrow().covered.get(&pane).and_then(read).unwrap_or(0);
        if count > 0 {
            self.host.pane_output(pane, &self.buffer[..count]);
        }
        count > 0
    }

    /// `None` when there was nothing to read, and 0 when what there was is being held.
    fn read_pane(&mut self, pane: PaneId) -> Option<usize> {
        let read = |io: &mut PaneIo| rustix::io::retry_on_intr(|| rustix::io::read(&io.pty, &mut self.buffer[..8192]));
        let count = self.panes.with(pane, read)?.ok().filter(|count| *count > 0)?;
        let output = &self.buffer[..count];
        if self.chores.contains_key(&Chore::ColorsKnown)
            && ["]10;?", "]11;?"].iter().any(|query| memchr::memmem::find(output, query.as_bytes()).is_some())
        {
            self.panes.with(pane, |io| io.held.extend(output));
            return Some(0);
        }
        self.panes.forget_processes();
        self.host.pane_output(pane, output);
        self.carry_out_effects();
        Some(count)
    }

    /// The first client's terminal has told its colours, or has had its chance.
    pub(super) fn colors_known(&mut self) {
        self.chores.remove(&Chore::ColorsKnown);
        let take = |(pane, io): (&PaneId, &mut PaneIo)| (*pane, std::mem::take(&mut io.held));
        let held: Vec<_> =
            self.panes.0.borrow_mut().panes.iter_mut().map(take).filter(|(_, output)| !output.is_empty()).collect();
        for (pane, output) in held {
            self.host.pane_output(pane, &output);
            self.turns.mark_ready(Source::Pane(pane));
        }
    }

    pub(super) fn drain_pane(&mut self, pane: PaneId) {
        self.panes.with(pane, |io| io.draining = true);
        self.turns.mark_ready(Source::Pane(pane));
    }

    pub(super) fn write_pane(&mut self, pane: PaneId, bytes: Vec<u8>, writer: Writer) {
        let (limit, only_for) = match writer {
            Writer::User => (INPUT_LIMIT, None),
            Writer::Reply => (REPLY_LIMIT, None),
            Writer::ReplyTo(group) => (INPUT_LIMIT, Some(group)),
        };
        let queued = self.panes.with(pane, |io| (io.input.len() < limit).then(|| io.input.push(bytes, only_for)));
        if queued == Some(None) && writer == Writer::User {
            self.host.notify("", &format!("pane {} has 64 MB of input unread, and takes no more", pane.0), Tone::Error);
        }
        self.flush_pane(pane);
    }

    fn flush_pane(&mut self, pane: PaneId) {
        self.panes.with(pane, |io| {
            io.input.flush_polled(&io.pty, &self.sources, Source::Pane(pane), || io.pty.foreground_group())
        });
    }

    /// What its program wrote last still counts, within reason: another process may be writing on.
    pub(super) fn pane_ended(&mut self, pane: PaneId, status: ExitStatus) {
        let ended = self.panes.with(pane, |io| io.pty.pid);
        while self.attend_warden(pane) {}
        self.attend_start(pane);
        self.confined_start_ended(pane, Err(postern_core::StartError::Program("its warden ended".into())));
        self.carry_out_effects();
        // A program that could not start has given the pane back already.
        if self.panes.with(pane, |io| io.pty.pid) != ended {
            return;
        }
        self.colors_known();
        (0..64).map_while(|_| self.read_pane(pane)).for_each(drop);
        self.host.pane_exited(pane, status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code));
    }

    /// What was typed ahead was meant for the confined program, and must not be left for the shell to run afterwards.
    pub(super) fn cover_pane(&mut self, pane: PaneId) {
        let Some(mut io) = self.panes.0.borrow_mut().panes.remove(&pane) else { return };
        let mut typed_ahead = io.pty.take_unread_input().unwrap_or_default();
        typed_ahead.extend(std::mem::take(&mut io.input).into_typed());
        self.panes.0.borrow_mut().covered.insert(pane, Covered { io, typed_ahead, end: None });
    }

    pub(super) fn uncover_pane(&mut self, pane: PaneId) {
        self.close_program(pane);
        let Some(Covered { io, end, .. }) = self.panes.0.borrow_mut().covered.remove(&pane) else { return };
        if let Ok(shown) = self.host.mux().pane(pane).map(|pane| pane.terminal().size()) {
            io.pty.resize(shown.cols, shown.rows);
        }
        self.panes.0.borrow_mut().panes.insert(pane, io);
        self.turns.mark_ready(Source::Pane(pane));
        if let Some(status) = end {
            self.mailbox.post(move |server| server.pane_ended(pane, status));
        }
    }

    pub(super) fn close_pane(&mut self, pane: PaneId) {
        self.close_program(pane);
        let covered = self.panes.0.borrow_mut().covered.remove(&pane);
        if let Some(covered) = covered {
            self.panes.set_own_child(covered.io.pty.pid, false);
            self.sources.remove(&covered.io.pty, Source::Pane(pane));
        }
    }

    fn close_program(&mut self, pane: PaneId) {
        self.abandon_start(pane);
        self.wardens.dismiss(pane);
        let closed = self.panes.0.borrow_mut().panes.remove(&pane);
        if let Some(io) = closed {
            self.panes.set_own_child(io.pty.pid, false);
            self.sources.remove(&io.pty, Source::Pane(pane));
            self.sources.closed.remove(&Source::Relay(pane));
            self.release_memory_later();
        }
    }

    pub(super) fn watch_relays(&mut self, pane: PaneId, processes: &[ProcessId]) {
        let mut relays = Vec::new();
        for process in processes {
            let watched = children::watch(process.pid).and_then(|ended| {
                descriptors::check_may_last(&ended)?;
                self.sources.add(&ended, Source::Relay(pane), Interest::READABLE).map(|()| ended)
            });
            match watched {
                Ok(ended) => relays.push(ended),
                Err(_) => self.turns.mark_ready(Source::Relay(pane)),
            }
        }
        self.panes.with(pane, |io| io.relays = relays);
    }
}
