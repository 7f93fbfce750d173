//! Starting and stopping the server.

use super::listening::Listening;
use super::source::{Source, Sources};
use super::{Chore, Mailbox, Server, log, panes, reload};
use crate::paths::{Paths, make_private};
use crate::store::{self, explained};
use anyhow::Result;
use mio::{Interest, Poll, Waker};
use postern_core::{Host, Settings};
use postern_mux::SavedLayout;
use postern_os::signals::{self, Signals};
use postern_os::{children, sandbox, user};
use postern_plugin::tree::Tone;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How long a server with no panes waits for the command that started it, or for one that is connected.
const IDLE_PATIENCE: Duration = Duration::from_secs(10);
/// How many of our own faults are logged.
const LOGGED_PANICS: u32 = 100;

/// Says on standard output why it cannot start, or closes that once it listens.
pub fn run(paths: Paths) -> Result<()> {
    let started = start(paths).inspect_err(|error| say!("{error:#}"))?;
    let Some((mut server, mut poll)) = started else { return Ok(()) };
    server.serve(&mut poll);
    server.stop();
    // Everything that matters has been saved; freeing each pane's history would only take time.
    std::process::exit(0)
}

fn start(paths: Paths) -> Result<Option<(Server, Poll)>> {
    children::become_server()?;
    // A client signals whoever holds the lock, so the handlers come first.
    signals::ignore_stray();
    let children_ended = Signals::catch(&[signals::SIGCHLD])?;
    let stop_asked = Signals::catch(&[signals::SIGINT, signals::SIGTERM])?;
    let listen_asked = Signals::catch(&[signals::SIGUSR1])?;
    let poll = Poll::new()?;
    let sources = Sources { registry: poll.registry().try_clone()?, closed: Default::default() };
    sources.add(&children_ended, Source::Children, Interest::READABLE)?;
    sources.add(&stop_asked, Source::Stop, Interest::READABLE)?;
    sources.add(&listen_asked, Source::ListenAgain, Interest::READABLE)?;
    let Some(listening) = Listening::begin(&paths, &sources)? else { return Ok(None) };
    let panes = panes::Panes::default();
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    let first_start = !paths.state.join("server.log").exists();
    log_panics(&paths);
    let settings = Settings {
        utc_offset_minutes: user::utc_offset_minutes(crate::unix_seconds()),
        home: crate::paths::home(),
        sandbox_problem: sandbox::support().err(),
        ..Settings::default()
    };
    let (sender, inbox) = mpsc::channel();
    let mut server = Server {
        host: Host::new(Box::new(panes.clone()), settings),
        config: Default::default(),
        started: Instant::now(),
        turns: Default::default(),
        log: log::Log::begin(),
        buffer: vec![0; 64 << 10],
        mailbox: Mailbox { sender, waker: Arc::new(Waker::new(poll.registry(), Source::Mailbox.token())?) },
        reload: reload::Reload::new(&sources),
        lanes: Default::default(),
        chores: Default::default(),
        clients: Vec::new(),
        newcomers: Default::default(),
        login_of: None,
        resets: Default::default(),
        plugins: Default::default(),
        strays: Vec::new(),
        audit: Default::default(),
        login: Vec::new(),
        keep_layout_file: false,
        has_had_pane: false,
        idle_since: None,
        exiting: false,
        starting: Default::default(),
        wardens: Default::default(),
        sockets: Default::default(),
        ssh_agent: None,
        paths,
        sources,
        inbox,
        children_ended,
        panes,
        stop_asked,
        listen_asked,
        listening,
        first_start,
    };
    tracing::info!(version = postern_core::VERSION, pid = std::process::id(), "the server has started");
    server.load();
    Ok(Some((server, poll)))
}

/// With a state folder that cannot be written, the server runs without a log.
fn log_panics(paths: &Paths) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let open = |()| File::options().append(true).create(true).mode(0o600).open(paths.state.join("server.log")).ok();
    if let Some(log) = make_private(&paths.state).ok().and_then(open) {
        let _ = (
            log.metadata().is_ok_and(|log| log.len() > 1 << 20).then(|| log.set_len(0)),
            rustix::stdio::dup2_stderr(log),
        );
    }
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if COUNT.fetch_add(1, Ordering::Relaxed) < LOGGED_PANICS {
            usual(panic);
        }
    }));
}

impl Server {
    fn load(&mut self) {
        self.load_config_at_start();
        store::hold_reserve(&self.paths);
        for (plugin, age) in store::links::recent(&self.paths) {
            self.host.arm_link_guard(&plugin, age);
        }
        self.host.load_grants(explained(store::grants(&self.paths, &[])));
        self.host.load_plugins(explained(store::plugins::change(&self.paths, None)));
        self.use_login(
            crate::wire::LOGIN_VARIABLES
                .iter()
                .filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)))
                .collect(),
        );
        let layout = store::load::<SavedLayout>(&self.paths.layout_file());
        match self.report(layout) {
            Some(layout) => self.host.restore(&layout),
            None => self.keep_layout_file = true,
        }
        self.watch_linked_plugins();
        self.carry_out_effects();
        self.exit_if_idle();
    }

    /// With no panes, clients are let go, and the server follows once nobody may be about to open one.
    pub(super) fn exit_if_idle(&mut self) {
        if let Some(client) = self.clients.first().filter(|_| self.host.mux().panes().len() == 0) {
            let notice = self.host.screens().notice(client.ui.view());
            let failure = notice.filter(|notice| notice.tone == Tone::Error && notice.source.is_empty());
            self.detach_all(&failure.map_or("exited".into(), |notice| format!("exited: {}", notice.text)));
        }
        if !self.host.is_finished() {
            self.idle_since = None;
            self.chores.remove(&Chore::Exit);
            return;
        }
        let gives_up = *self.idle_since.get_or_insert(self.host.now()) + IDLE_PATIENCE;
        let is_awaited = !self.has_had_pane || self.sockets.has_owner();
        if is_awaited && self.host.now() < gives_up {
            self.schedule(Chore::Exit, gives_up - self.host.now());
        } else {
            self.exiting = true;
        }
    }

    fn detach_all(&mut self, reason: &str) {
        for id in self.clients.iter().map(|client| client.id).collect::<Vec<_>>() {
            self.detach(id, reason);
        }
    }

    /// Connections close last, so `postern stop` returns when all is done.
    fn stop(&mut self) {
        self.listening.end(&self.paths);
        self.detach_all("stopped");
        self.host.take_leave();
        self.carry_out_effects();
        self.panes.hang_up();
        self.end_plugins();
        self.flush_audit();
        tracing::info!("the server has stopped");
        self.flush_log();
        self.lanes.finish_saving();
    }
}
