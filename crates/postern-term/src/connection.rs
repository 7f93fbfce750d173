//! A client's connection to the server, which it starts if need be.

use crate::paths::{GUEST_SOCKET, OWNER_SOCKET, Paths};
use crate::wire::{Hello, NOT_THE_OWNER, Role};
use anyhow::{Context, Result, bail, ensure};
use postern_core::{OwnerRequest, VERSION};
use postern_os::{children, socket};
use postern_plugin::rpc::{self, Message};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

pub struct Connection {
    pub reader: BufReader<UnixStream>,
    /// It is on the guests' socket, where the user confirms what it does.
    pub is_guest: bool,
}

impl Connection {
    /// `None` if no server is running.
    pub fn open(paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Option<Self>> {
        // An agent is a guest wherever it runs.
        match Self::open_as(paths.is_in_pane() || matches!(role, Role::Mcp), paths, role, tty) {
            Err(error) if error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == NOT_THE_OWNER) => {
                Self::open_as(true, paths, role, tty)
            }
            opened => opened,
        }
    }

    fn open_as(is_guest: bool, paths: &Paths, role: &Role, tty: Option<BorrowedFd<'_>>) -> Result<Option<Self>> {
        let mut stream = match socket::connect(&paths.run, if is_guest { GUEST_SOCKET } else { OWNER_SOCKET }) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                return Ok(None);
            }
            stream => stream.with_context(|| format!("cannot reach the server in {}", paths.run.display()))?,
        };
        let hello =
            Message::request(0, "hello", json!(Hello { version: VERSION.into(), role: role.clone() })).encode_line();
        let sent = tty.map_or(Ok(0), |tty| socket::send_with_descriptor(&stream, &hello, tty));
        let written = sent.and_then(|sent| stream.write_all(&hello[sent..]));
        let mut connection = Self { reader: BufReader::with_capacity(64 << 10, stream), is_guest };
        match connection.receive() {
            Some(Message::Response { outcome, .. }) => Ok(outcome.map(|_| Some(connection))?),
            // A server that is stopping closes what it had not yet accepted.
            _ => Ok(written.ok().and(None)),
        }
    }

    pub fn to_running(paths: &Paths) -> Result<Self> {
        Self::open(paths, &Role::Command, None)?.context("no server is running; start one with `postern`")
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
        self.send(&Message::request(1, method, params)).context("the server has gone")?;
        loop {
            if let Message::Response { outcome, .. } =
                self.receive().context("the server closed the connection before it answered")?
            {
                return Ok(outcome?);
            }
        }
    }

    pub fn owner(&mut self, request: OwnerRequest) -> Result<Value> {
        self.call("owner", serde_json::to_value(request).context("a path is not valid UTF-8")?)
    }
}

/// Returns once a server is listening. The new process says on its output why it could not start, and closes it.
fn start_server(paths: &Paths) -> Result<()> {
    let mut command = Command::new(&paths.program);
    command.arg("server").current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    if std::env::var_os("POSTERN_HOME").is_some_and(|home| !home.is_empty()) {
        command.env("POSTERN_HOME", &paths.state);
    }
    children::start_as_server(&mut command);
    let mut problem = String::new();
    command.spawn().context("cannot start the server")?.stdout.context("no pipe")?.read_to_string(&mut problem)?;
    ensure!(problem.is_empty(), "the server could not start: {}", problem.trim());
    Ok(())
}
