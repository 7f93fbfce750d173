//! The client side of the in-band protocol. It needs only a terminal, so it works on a host with no server.
//!
//! Directly in a pane, `ask` and `call` use the socket instead, and so leave the terminal's input alone.

mod bridge;
mod channel;
mod tmux;

pub use bridge::bridge;
pub use channel::Channel;

use crate::connection::Connection;
use crate::paths::Paths;
use crate::wire::Role;
use anyhow::{Context, Result, bail, ensure};
use postern_core::{NOT_IN_A_PANE, Row, find_row, rows};
use postern_plugin::rpc::{self, Message};
use postern_trust::{Permissions, is_valid_name, visible};
use serde_json::{Value, json};
use std::fs::File;
use std::io::Write;

fn check(name: &str, capabilities: &[String]) -> Result<()> {
    ensure!(is_valid_name(name), "a name is 1 to 64 of a-z, 0-9, - and _");
    Permissions::try_from(capabilities.to_vec()).map(drop).map_err(anyhow::Error::msg)
}

fn check_unscoped(capabilities: &[String]) -> Result<()> {
    ensure!(capabilities.iter().all(|name| !name.contains('@')), "a scope can be asked for only directly in a pane");
    Ok(())
}

/// `None` if this does not run directly in a pane.
fn ask_on_socket(paths: &Paths, name: &str, capabilities: &[String], wants_power: bool) -> Result<Option<Connection>> {
    if !paths.is_in_pane() {
        return Ok(None);
    }
    let has_terminal = postern_os::tty::open_controlling().is_ok();
    let mut connection = match Connection::open(paths, &Role::Command, None) {
        Ok(Some(connection)) => connection,
        Err(error) if !has_terminal => return Err(error),
        Ok(None) | Err(_) => return Ok(None),
    };
    let params = json!({"name": name, "caps": capabilities, "wantsPower": wants_power, "hasTerminal": has_terminal});
    match connection.call("ask", params) {
        Ok(_) => Ok(Some(connection)),
        Err(error) if error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == NOT_IN_A_PANE) => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn ask(paths: &Paths, name: &str, capabilities: &[String]) -> Result<()> {
    check(name, capabilities)?;
    if ask_on_socket(paths, name, capabilities, false)?.is_none() {
        check_unscoped(capabilities)?;
        Channel::open()?.hello(name, capabilities, false)?;
    }
    let mut granted: Vec<&str> = Vec::new();
    for capability in capabilities {
        if !granted.contains(&capability.as_str()) {
            granted.push(capability);
        }
    }
    say!("granted: {}", granted.join(" "));
    Ok(())
}

/// Asks for the least that the call needs. The grant stays with the tab, so the next call shows no popup.
pub fn call(
    paths: &Paths,
    name: &str,
    method: &str,
    params: Option<&str>,
    mut capabilities: Vec<String>,
) -> Result<()> {
    let params: Value = serde_json::from_str(params.unwrap_or("{}")).context("the parameters are not JSON")?;
    match find_row(method) {
        Some(row) => {
            let least = row.needs(&params).into_iter().filter_map(|need| need.least(params["paneId"].is_null()));
            // One that is named with a scope is not widened.
            let is_named = |name: &&str| capabilities.iter().any(|named| named.split('@').next() == Some(name));
            let missing: Vec<String> =
                least.map(|least| least.name()).filter(|name| !is_named(name)).map(String::from).collect();
            capabilities.extend(missing);
        }
        None if capabilities.is_empty() => {
            let known: Vec<&str> = rows().iter().map(Row::name).collect();
            bail!(
                "{method:?} is not a method of this version; name what it needs with --cap, or use one of {}",
                known.join(", ")
            );
        }
        None => {}
    }
    check(name, &capabilities)?;
    let result = match ask_on_socket(paths, name, &capabilities, true)? {
        Some(mut connection) => connection.call(method, params)?,
        None => call_in_band(name, &capabilities, method, params)?,
    };
    if !result.is_null() {
        crate::cli::print_json(&result);
    }
    Ok(())
}

/// For a host with no server. With no terminal for an answer to come by, the notice goes through ssh as any program's
/// OSC 9 would, and nothing tells whether it was shown.
pub fn notify(paths: &Paths, params: &Value) -> Result<()> {
    if postern_os::tty::open_controlling().is_ok() {
        return call(paths, "postern-notify", "ui/notify", Some(&params.to_string()), Vec::new());
    }
    ensure!(std::env::var_os("SSH_CONNECTION").is_some(), "no server is running; start one with `postern`");
    // OSC 9 has other meanings for a text that starts with a number and a semicolon.
    let notice = format!("\x1b]9; {}\x07", visible(params["message"].as_str().unwrap_or_default()));
    match std::env::var_os("SSH_TTY") {
        Some(terminal) => File::options().append(true).open(terminal)?.write_all(notice.as_bytes())?,
        None => std::io::stderr().write_all(notice.as_bytes())?,
    }
    Ok(())
}

fn call_in_band(name: &str, capabilities: &[String], method: &str, params: Value) -> Result<Value> {
    ensure!(
        method != "terminal/send" || !params["paneId"].is_null(),
        "from here, text for this terminal would be read by this command itself; name another pane with paneId"
    );
    check_unscoped(capabilities)?;
    let mut channel = Channel::open()?;
    channel.hello(name, capabilities, true)?;
    channel.call(&Message::request(1, method, params))
}
