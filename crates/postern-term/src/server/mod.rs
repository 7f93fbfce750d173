//! The server: one thread, one poll, and nothing in it that blocks.
//!
//! Each turn reads what is ready, a bounded slice from each source, gives it to the host, carries out the host's
//! effects, and draws.

mod audit;
mod clients;
mod effects;
mod environment;
mod lifetime;
mod listening;
mod log;
mod outbox;
mod panes;
mod plugins;
mod reload;
mod sockets;
mod source;
mod spawn;
mod wardens;

pub use lifetime::run;

use crate::paths::Paths;
use crate::work::{self, Lane, Lanes};
use mio::{Events, Poll, Waker};
use postern_core::{CallerId, Host, SourceKind, Turns};
use postern_os::signals::Signals;
use postern_trust::{PaneId, Time};
use postern_ui::Config;
use source::{Source, Sources};
use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak, mpsc};
use std::time::Instant;

type Task = Box<dyn FnOnce(&mut Server) + Send>;

/// Lets any thread give the loop something to do.
#[derive(Clone)]
struct Mailbox {
    sender: mpsc::Sender<Task>,
    waker: Arc<Waker>,
}

impl Mailbox {
    fn post(&self, task: impl FnOnce(&mut Server) + Send + 'static) {
        // Either fails only once the loop has ended.
        let _ = (self.sender.send(Box::new(task)), self.waker.wake());
    }
}

/// The server's own timers. Each is set at most once at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Chore {
    Accept,
    ColorsKnown,
    FlushAudit,
    FlushLog,
    Listen,
    Reload,
    ReleaseMemory,
    /// Only wakes the loop, which then looks whether to exit.
    Exit,
}

struct Server {
    host: Host,
    paths: Paths,
    config: Rc<Config>,
    started: Instant,
    sources: Sources,
    turns: Turns<Source>,
    buffer: Vec<u8>,
    mailbox: Mailbox,
    inbox: mpsc::Receiver<Task>,
    lanes: Lanes,
    chores: BTreeMap<Chore, Time>,
    children_ended: Signals,
    stop_asked: Signals,
    listen_asked: Signals,
    panes: panes::Panes,
    starting: HashMap<PaneId, spawn::Starting>,
    wardens: wardens::Wardens,
    listening: listening::Listening,
    sockets: sockets::Sockets,
    clients: Vec<clients::Client>,
    /// By connection, the terminals whose first pane is starting.
    newcomers: HashMap<u32, clients::Newcomer>,
    /// The client whose login new panes get.
    login_of: Option<u32>,
    /// By device, the terminals of killed clients that a worker is resetting, and whether it should go on.
    resets: HashMap<u64, Weak<AtomicBool>>,
    plugins: HashMap<CallerId, plugins::PluginIo>,
    /// The marks of ended plugins whose stray processes are still being found.
    strays: Vec<String>,
    audit: audit::Audit,
    log: log::Log,
    reload: reload::Reload,
    /// The variables of the latest login that attached.
    login: Vec<(String, String)>,
    /// The socket of the latest login that had an ssh agent.
    ssh_agent: Option<String>,
    first_start: bool,
    /// The saved layout could not be read, so it is not written over.
    keep_layout_file: bool,
    has_had_pane: bool,
    /// Since when there has been nothing to keep the server running.
    idle_since: Option<Time>,
    exiting: bool,
}

impl Server {
    fn serve(&mut self, poll: &mut Poll) {
        let mut events = Events::with_capacity(256);
        while !self.exiting {
            if let Some(pause) = self.turns.pause(self.started.elapsed()) {
                self.wait_for_keys(pause);
            }
            let before = self.started.elapsed();
            let timeout = self.turns.timeout(before, || self.deadline());
            if poll.poll(&mut events, timeout).is_err_and(|error| error.kind() != std::io::ErrorKind::Interrupted) {
                return;
            }
            self.turns.note_wait(self.started.elapsed() - before);
            for event in &events {
                let source = Source::from_token(event.token());
                if event.is_read_closed() {
                    self.sources.closed.insert(source);
                }
                self.turns.mark_ready(source);
            }
            self.turn();
        }
    }

    /// A fault of ours costs what it was doing, and no more: it is in the log, the panes live on, and no call is left
    /// without an answer. `None` after one.
    fn survive<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| act(self))).ok();
        if outcome.is_none() {
            tracing::error!("an internal error; server.log has more");
            let _ = catch_unwind(AssertUnwindSafe(|| self.host.fail_calls_in_flight()));
        }
        outcome
    }

    fn turn(&mut self) {
        self.survive(Self::tick);
        let focused = self.host.mux().active_pane();
        self.turns.begin(self.host.now(), |source| match source {
            Source::Tty(_) => SourceKind::Keys,
            Source::Pane(pane) if Some(pane) == focused => SourceKind::FocusedPane,
            Source::Pane(_) => SourceKind::OtherPane,
            _ => SourceKind::Other,
        });
        while let Some((source, kind)) = self.turns.next(self.started.elapsed()) {
            self.panes.forget_processes();
            // Readiness is reported only once, so after a fault the source is tried again.
            if self.survive(|server| server.attend(source)).unwrap_or(true) {
                self.turns.mark_ready(source);
            }
            self.survive(Self::carry_out_effects);
            if kind == SourceKind::FocusedPane && self.turns.has_more_in_turn() {
                self.survive(Self::draw);
            }
        }
        for step in [Self::tick, Self::do_chores, Self::exit_if_idle, Self::draw] {
            self.survive(step);
        }
    }

    fn tick(&mut self) {
        self.panes.forget_processes();
        self.host.advance(self.started.elapsed());
        self.carry_out_effects();
    }

    /// Reads and writes what a source is ready for. Returns whether it may have more.
    fn attend(&mut self, source: Source) -> bool {
        match source {
            Source::Pane(pane) => return self.attend_pane(pane),
            Source::Tty(id) => return self.attend_tty(id),
            Source::Connection(id) => return self.attend_connection(id),
            Source::Plugin(caller) => return self.attend_plugin(caller),
            Source::Warden(pane) => return self.attend_warden(pane),
            Source::Relay(pane) => self.host.look_at_processes(pane),
            Source::Listeners => self.accept(),
            Source::Files => self.files_changed(),
            Source::Children => self.reap(),
            Source::Starting(pane) => self.attend_start(pane),
            Source::Stop if self.stop_asked.take() => self.host.shut_down(),
            Source::ListenAgain if self.listen_asked.take() => self.keep_listening(),
            Source::Stop | Source::ListenAgain => {}
            Source::Mailbox => {
                while let Ok(task) = self.inbox.try_recv() {
                    task(self);
                }
            }
        }
        false
    }

    fn reap(&mut self) {
        self.children_ended.take();
        while let Some((pid, status)) = postern_os::children::reap() {
            self.wardens.child_ended(pid);
            match self.panes.with_pid(pid) {
                Some(pane) => self.pane_ended(pane, status),
                None if self.panes.note_covered_end(pid, status) => {}
                None => self.process_ended(pid, status),
            }
        }
    }

    fn deadline(&self) -> Option<Time> {
        let clients = self.clients.iter().filter_map(|client| client.deadline(&self.host));
        clients.chain(self.chores.values().copied()).chain(self.host.next_deadline()).min()
    }

    fn schedule(&mut self, chore: Chore, delay: Time) {
        self.chores.entry(chore).or_insert(self.host.now() + delay);
    }

    fn do_chores(&mut self) {
        let now = self.host.now();
        for (chore, _) in self.chores.extract_if(.., |_, due| *due <= now).collect::<Vec<_>>() {
            match chore {
                Chore::Accept => self.accept(),
                Chore::ColorsKnown => self.colors_known(),
                Chore::FlushAudit => self.flush_audit(),
                Chore::FlushLog => self.flush_log(),
                Chore::Listen => self.keep_listening(),
                Chore::Reload => self.reload(),
                Chore::ReleaseMemory => postern_os::children::release_memory(),
                Chore::Exit => {}
            }
        }
        if self.log.has_lines() {
            self.schedule(Chore::FlushLog, log::DELAY);
        }
    }

    /// Frees memory once things have gone quiet, by when history has been compressed.
    fn release_memory_later(&mut self) {
        self.chores.insert(Chore::ReleaseMemory, self.host.now() + Time::from_millis(900));
    }

    /// Runs `work` on another thread, and then `then` here. A panic in it is an error like any other.
    fn offload<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce(&Paths) -> anyhow::Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, anyhow::Result<T>) + Send + 'static,
    ) {
        let (mailbox, paths) = (self.mailbox.clone(), self.paths.clone());
        self.lanes.run(lane, move || {
            let result = work::attempt(|| work(&paths));
            mailbox.post(move |server| then(server, result));
        });
    }

    fn report<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        result.inspect_err(|error| self.host.notify("", &format!("{error:#}"), postern_plugin::tree::Tone::Error)).ok()
    }
}
