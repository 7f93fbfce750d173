//! The client. It hands its terminal to the server, passes on signals, and restores the terminal however it ends.

use crate::connection::Connection;
use crate::paths::Paths;
use crate::wire::{Attach, LOGIN_VARIABLES, Role};
use anyhow::{Context, Result, bail, ensure};
use postern_core::find_row;
use postern_os::signals::{self, Signals};
use postern_os::tty::{self, SavedModes};
use postern_plugin::rpc::Message;
use postern_trust::Extras;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::json;
use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::time::Duration;

pub fn attach(paths: &Paths, workspace: Option<String>, command: Vec<String>, confined: Option<Extras>) -> Result<()> {
    if let Some(name) = workspace.as_ref().filter(|_| paths.is_in_pane()) {
        return switch(paths, name, command, confined.is_some());
    }
    ensure!(std::io::stdin().is_terminal(), "attaching needs a terminal; from a script, use `postern tab new`");
    let terminal = tty::open_input().context("cannot open the terminal")?;
    let modes = SavedModes::of(&terminal)?;
    // In the background this stops us until we are brought forward, before the server can take the shell's input.
    modes.restore(&terminal);
    let (resized, ending) =
        (Signals::catch(&[signals::SIGWINCH])?, Signals::catch(&[&signals::ENDING[..], &[signals::SIGTSTP]].concat())?);
    let variable = |name: &str| std::env::var(name).ok();
    let role = Role::Attach(Box::new(Attach {
        workspace,
        command: command.clone(),
        confined,
        folder: super::here(),
        term: variable("TERM").unwrap_or_default(),
        colorterm: variable("COLORTERM").unwrap_or_default(),
        login: LOGIN_VARIABLES.iter().filter_map(|name| Some((name.to_string(), variable(name)?))).collect(),
    }));
    let mut connection = Connection::open_or_start(paths, &role, Some(terminal.as_fd()))
        .inspect_err(|_| modes.restore(&terminal))
        .map_err(|error| super::naming_program(error, &command))?;
    let reason = wait(&mut connection, &resized, &ending);
    modes.restore(&terminal);
    // The descriptor stays non-blocking, as a server that has stalled may still hold it.
    tty::write_patiently(&terminal, postern_ui::LEAVE, Duration::MAX, || true);
    match reason {
        Some(reason) => say!("[{reason}]"),
        None => bail!("the server ended unexpectedly; run `postern` to get your layout back"),
    }
    Ok(())
}

/// In a pane there is a client already, so that one goes to the workspace, which is made if need be.
fn switch(paths: &Paths, name: &str, command: Vec<String>, confined: bool) -> Result<()> {
    let mut connection = Connection::to_running(paths)?;
    let mut call =
        |method, params| super::table::call(&mut connection, find_row(method).context("no such method")?, params);
    if command.is_empty() && !confined {
        match call("workspace/switch", json!({"name": name})) {
            Err(error) if error.to_string() == postern_mux::Error::NoSuchWorkspace.to_string() => {}
            switched => return switched.map(drop),
        }
    }
    if let Some(note) =
        call("tab/new", json!({"workspace": name, "command": command, "confined": confined}))?["note"].as_str()
    {
        eprintln!("postern: {note}");
    }
    Ok(())
}

/// Why the server let go of the terminal, or `None` if it died.
fn wait(connection: &mut Connection, resized: &Signals, ending: &Signals) -> Option<String> {
    let mut timeout = None;
    while connection.reader.buffer().is_empty() {
        let mut polled = [connection.reader.get_ref().as_fd(), resized.as_fd(), ending.as_fd()]
            .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
        match poll(&mut polled, timeout.as_ref()) {
            Ok(0) => return Some("detached".into()),
            Ok(_) if !polled[0].revents().is_empty() => break,
            _ => {}
        }
        if ending.take() {
            let _ = connection.send(&Message::notification("detach", json!({})));
            timeout = Some(Timespec { tv_sec: 1, tv_nsec: 0 });
        } else if resized.take() {
            let _ = connection.send(&Message::notification("resize", json!({})));
        }
    }
    match connection.receive()? {
        Message::Call { params, .. } => params["reason"].as_str().map(String::from),
        Message::Response { .. } => None,
    }
}
