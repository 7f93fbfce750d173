//! A client's connection to the server, which it starts if need be.

use crate::paths::{GUEST_SOCKET, OWNER_SOCKET, Paths};
use crate::wire::{Hello, NOT_THE_OWNER, PROTOCOL, Role};
use anyhow::{Context, Result, bail, ensure};
use postern_core::VERSION;
use postern_os::{children, files, inspect, signals, socket};
use postern_plugin::rpc::{self, Message};
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::BorrowedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How long a server may take to answer a hello, to listen again, or to finish stopping.
const PATIENCE: Duration = Duration::from_secs(15);
/// How often a server that has not answered is looked at.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const NO_SERVER: &str = "no server is running; start one with `postern`";

pub struct Connection {
    pub reader: BufReader<UnixStream>,
    /// It is on the guests' socket, where the user confirms what it does.
    pub is_guest: bool,
    /// The server's process.
    server: i32,
    speaks_our_protocol: bool,
}

fn check_not_stopped(server: i32) -> Result<()> {
    ensure!(
        !inspect::is_stopped(server),
        "the server has been stopped by a signal; `kill -CONT {server}` lets it go on"
    );
    Ok(())
}

/// The server for this state, found by its lock, even if that file has just been deleted.
fn running_server(paths: &Paths) -> Option<i32> {
    let lock = paths.server_lock();
    File::open(&lock).ok().as_ref().and_then(files::lock_holder).or_else(|| inspect::server_holding(&lock))
}

/// `None` if no server is running. One that has lost its socket still holds its lock, and is asked to listen again.
fn connect(paths: &Paths, name: &str) -> Result<Option<UnixStream>> {
    if crate::paths::is_confined() {
        let address = SocketAddr::from_abstract_name(postern_confine::orders::GUEST_ADDRESS)?;
        return UnixStream::connect_addr(&address).map(Some).context("cannot reach the server from this sandbox");
    }
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    loop {
        match socket::connect(&paths.run, name) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
            stream => {
                return stream.map(Some).with_context(|| format!("cannot reach the server in {}", paths.run.display()));
            }
        }
        let Some(server) = running_server(paths) else {
            return Ok(None);
        };
        check_not_stopped(server)?;
        if paths.run.symlink_metadata().is_ok() {
            paths.prepare_run().with_context(|| format!("the server, process {server}, cannot listen"))?;
        }
        ensure!(
            Instant::now() < deadline,
            "the server, process {server}, does not listen in {}; check that you can write there, or end the server \
             with `kill {server}`",
            paths.run.display()
        );
        signals::send(server, signals::SIGUSR1);
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

impl Connection {
    /// `None` if no server is running.
    pub fn open(paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Option<Self>> {
        let connection = Self::open_any_release(paths, role, tty)?;
        ensure!(
            connection.as_ref().is_none_or(|connection| connection.speaks_our_protocol),
            "the running server is another release of Postern. Use that one, or end it with `postern stop`, which saves your layout"
        );
        Ok(connection)
    }

    fn open_any_release(paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Option<Self>> {
        // An agent is a guest wherever it runs.
        match Self::open_as(paths.is_in_pane() || matches!(role, Role::Mcp), paths, role, tty) {
            Err(error) if error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == NOT_THE_OWNER) => {
                Self::open_as(true, paths, role, tty)
            }
            opened => opened,
        }
    }

    fn open_as(is_guest: bool, paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Option<Self>> {
        let Some(mut stream) = connect(paths, if is_guest { GUEST_SOCKET } else { OWNER_SOCKET })? else {
            return Ok(None);
        };
        let server = socket::peer(&stream)?;
        if tty.is_some() {
            // Once it went on, it would take a terminal that we had long left.
            check_not_stopped(server)?;
        }
        let hello = Hello { protocol: Some(PROTOCOL), version: VERSION.into(), role: role.clone() };
        let hello = Message::request(0, "hello", json!(hello)).encode_line();
        let sent = tty.map_or(Ok(0), |tty| socket::send_with_descriptor(&stream, &hello, tty));
        // A server that refuses us may have closed the connection already. Its answer says why.
        let _ = sent.and_then(|sent| stream.write_all(&hello[sent..]));
        let reader = BufReader::with_capacity(64 << 10, stream);
        let mut connection = Self { reader, is_guest, server, speaks_our_protocol: false };
        connection.await_answer(PATIENCE)?;
        // A server that is stopping closes what it had not yet accepted.
        let Some(Message::Response { outcome, .. }) = connection.receive() else { return Ok(None) };
        connection.speaks_our_protocol = outcome?["protocol"] == PROTOCOL;
        Ok(Some(connection))
    }

    /// Returns once there is something to read, or says why there is not.
    fn await_answer(&self, patience: Duration) -> Result<()> {
        let started = Instant::now();
        while self.reader.buffer().is_empty() {
            let pause = LOOK_EVERY.min(patience.saturating_sub(started.elapsed())).try_into()?;
            if poll(&mut [PollFd::new(self.reader.get_ref(), PollFlags::IN)], Some(&pause)) == Ok(1) {
                break;
            }
            check_not_stopped(self.server)?;
            ensure!(started.elapsed() < patience, "the server, process {}, does not answer", self.server);
        }
        Ok(())
    }

    pub fn to_running(paths: &Paths) -> Result<Self> {
        Self::open(paths, &Role::Command, None)?.context(NO_SERVER)
    }

    /// Returns once the server has gone, whichever release it is.
    pub fn stop_server(paths: &Paths) -> Result<()> {
        let mut connection = Self::open_any_release(paths, &Role::Command, None)?.context(NO_SERVER)?;
        if !connection.speaks_our_protocol {
            return connection.stop_other_release();
        }
        let stopped = connection.call("server/stop", json!({}));
        let has_lost_state = |error: &anyhow::Error| {
            error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == rpc::Error::INTERNAL)
        };
        if stopped.as_ref().is_err_and(|error| !has_lost_state(error)) {
            return stopped.map(drop);
        }
        while connection.receive().is_some() {}
        stopped.map(drop).context("the server has stopped")
    }

    fn stop_other_release(&self) -> Result<()> {
        ensure!(!self.is_guest, "the running server is another release of Postern; run `postern stop` outside it");
        let ended = children::watch(self.server).context("cannot watch the server")?;
        signals::send(self.server, signals::SIGTERM);
        let has_ended = poll(&mut [PollFd::new(&ended, PollFlags::IN)], Some(&PATIENCE.try_into()?)) == Ok(1);
        ensure!(has_ended, "the server, process {}, has not stopped", self.server);
        Ok(())
    }

    pub fn open_or_start(paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Self> {
        for _ in 0..3 {
            match Self::open(paths, role, tty)? {
                Some(connection) => return Ok(connection),
                None => start_server(paths)?,
            }
        }
        bail!("the server does not answer; see {}", paths.state.join("server.log").display())
    }

    /// `None` once the server has closed the connection.
    pub fn receive(&mut self) -> Option<Message> {
        let mut line = Vec::new();
        self.reader.read_until(b'\n', &mut line).ok()?;
        Message::parse_trusted(&line)
    }

    pub fn send(&self, message: &Message) -> std::io::Result<()> {
        self.reader.get_ref().write_all(&message.encode_line())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.call_within(None, method, params)
    }

    /// With no `patience`, it waits for as long as the call takes.
    pub fn call_within(&mut self, patience: Option<Duration>, method: &str, params: Value) -> Result<Value> {
        self.send(&Message::request(1, method, params)).context("the server has gone")?;
        if let Some(patience) = patience {
            self.await_answer(patience)?;
        }
        loop {
            if let Message::Response { outcome, .. } =
                self.receive().context("the server closed the connection before it answered")?
            {
                return Ok(outcome?);
            }
        }
    }
}

/// Returns once a server is listening. The new process says on its output why it could not start, and closes it.
fn start_server(paths: &Paths) -> Result<()> {
    let mut command = Command::new(&paths.program);
    command.arg("server").current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    if let Some(home) = paths.custom_home() {
        command.env("POSTERN_HOME", home);
    }
    children::start_clean(&mut command);
    let mut problem = String::new();
    command.spawn().context("cannot start the server")?.stdout.context("no pipe")?.read_to_string(&mut problem)?;
    ensure!(problem.is_empty(), "the server could not start: {}", problem.trim());
    Ok(())
}
