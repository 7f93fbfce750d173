//! Starting and stopping the server.

use super::source::{Source, Sources};
use super::{Chore, Mailbox, Server, panes, reload, sockets};
use crate::paths::{GUEST_SOCKET, OWNER_SOCKET, Paths, make_private};
use crate::store::{self, explained};
use anyhow::{Context, Result, ensure};
use mio::{Interest, Poll, Waker};
use postern_core::{Host, SavedLayout, Settings};
use postern_os::signals::{self, Signals};
use postern_os::{children, sandbox, socket, user};
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How many of our own faults are logged.
const LOGGED_PANICS: u32 = 100;

/// Says on standard output why it cannot start, or closes that once it listens.
pub fn run(paths: Paths) -> Result<()> {
    let started = start(paths).inspect_err(|error| say!("{error:#}"))?;
    let Some((mut server, mut poll, _held)) = started else { return Ok(()) };
    server.serve(&mut poll);
    server.stop();
    // Everything that matters has been saved; freeing each pane's history would only take time.
    std::process::exit(0)
}

/// The lock that makes this the only server, or `None` if another is running. One that is stopping is waited for.
fn claim(paths: &Paths) -> Result<Option<File>> {
    paths.prepare_run()?;
    let (lock, deadline) = (File::open(&paths.run)?, Instant::now() + Duration::from_secs(15));
    while lock.try_lock().is_err() {
        if socket::connect(&paths.run, OWNER_SOCKET).is_ok() {
            return Ok(None);
        }
        ensure!(Instant::now() < deadline, "another server holds {} but does not listen there", paths.run.display());
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(Some(lock))
}

/// The lock and the signals' pipe, which must stay open while the server runs.
type Held = (File, Signals);

fn start(paths: Paths) -> Result<Option<(Server, Poll, Held)>> {
    let Some(lock) = claim(&paths)? else { return Ok(None) };
    children::become_server()?;
    let poll = Poll::new()?;
    let sources = Sources { registry: poll.registry().try_clone()?, closed: Default::default() };
    let (children_ended, stop) = (Signals::catch(&[signals::SIGCHLD])?, Signals::catch(&signals::ENDING)?);
    sources.add(&children_ended, Source::Children, Interest::READABLE)?;
    sources.add(&stop, Source::Stop, Interest::READABLE)?;
    let panes = panes::Panes::new(&paths).context("cannot put postern on the panes' PATH")?;
    let sockets = sockets::Sockets::listen(&paths, &sources)
        .with_context(|| format!("cannot listen in {}", paths.run.display()))?;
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
        ready: Vec::new(),
        deferred: Vec::new(),
        flood: 0,
        buffer: vec![0; 64 << 10],
        mailbox: Mailbox { sender, waker: Arc::new(Waker::new(poll.registry(), Source::Mailbox.token())?) },
        reload: reload::Reload::new(&paths, &sources),
        lanes: Default::default(),
        chores: Default::default(),
        clients: Vec::new(),
        resets: Default::default(),
        plugins: Default::default(),
        strays: Vec::new(),
        audit: Default::default(),
        login: Vec::new(),
        keep_layout_file: false,
        exiting: false,
        paths,
        sources,
        inbox,
        children_ended,
        panes,
        sockets,
        first_start,
    };
    server.load();
    Ok(Some((server, poll, (lock, stop))))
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
        self.load_config();
        self.host.load_grants(explained(store::grants(&self.paths, None)));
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
        self.schedule(Chore::ExitIfEmpty, Duration::from_secs(10));
        self.carry_out_effects();
    }

    /// Connections close last, so `postern stop` returns when all is done.
    fn stop(&mut self) {
        for name in [OWNER_SOCKET, GUEST_SOCKET] {
            let _ = fs::remove_file(self.paths.run.join(name));
        }
        let reason = if self.host.workspaces().is_empty() { "exited" } else { "stopped" };
        self.clients
            .iter()
            .map(|client| client.id)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.detach(id, reason));
        self.host.stop_all_plugins();
        self.carry_out_effects();
        self.panes.hang_up();
        self.end_plugins();
        self.flush_audit();
        self.lanes.finish_saving();
    }
}
