//! The commands that come from the command table. Each is one call; this is only what a command line adds to that.

use super::{input, print_json};
use crate::connection::Connection;
use crate::paths::Paths;
use crate::wire::Role;
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches};
use postern_core::{Input, Output, Row, cell, table_text};
use postern_plugin::rpc::Message;
use serde_json::Value;
use std::io::{IsTerminal, Read, Write};
use std::path::Path;
use std::time::Duration;

/// Adds the options that say only what to read or print.
pub fn adapt(row: &Row, mut command: clap::Command) -> clap::Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    if row.input() != Input::Nothing {
        command = command
            .arg(flag("stdin", "Read the text from standard input, as when it is piped in").conflicts_with("text"));
    }
    match row.output() {
        Output::Table { .. } => command.arg(flag("json", "Print all fields, as JSON")),
        Output::Wait => command.arg(flag("exit-code", "If the pane's program has ended, end with its exit code")),
        _ => command,
    }
}

pub fn run(row: &Row, matches: &ArgMatches, paths: &Paths) -> Result<()> {
    let mut params = row.read_arguments(matches).map_err(anyhow::Error::msg)?;
    if let Input::Text { or_else } = row.input() {
        input::add_text(&mut params, matches.get_flag("stdin"), or_else)?;
    }
    if row.name() == "pane/confine" {
        return super::confine::run(row, params, paths);
    }
    if let Some(named) = params["cwd"].as_str().filter(|named| !Path::new(named).starts_with("~")) {
        ensure!(Path::new(named).is_dir(), "{named} is not a folder");
    }
    let mut connection = match (row.name(), Connection::open(paths, &Role::Command, None)?) {
        (_, Some(connection)) => connection,
        ("tab/new" | "workspace/new", None) => Connection::open_or_start(paths, &Role::Command, None)?,
        // With no server here, this may be the far side of ssh, where the terminal leads to one.
        ("ui/notify", None) => return crate::inband::notify(paths, &params),
        (_, None) => Connection::to_running(paths)?,
    };
    let result = call(&mut connection, row, params.clone())?;
    if let Some(note) = result["note"].as_str() {
        eprintln!("postern: {note}");
    }
    match row.output() {
        Output::Nothing => {}
        Output::Field(name) => say!("{}", postern_trust::visible(&cell(&result[name]))),
        Output::Table { .. } if matches.get_flag("json") => print_json(&result),
        Output::Table { columns, if_empty } => {
            say!("{}", table_text(result.as_array().map_or(&[], |all| all), columns, if_empty))
        }
        Output::Text { ending: "" } if std::io::stdout().is_terminal() => {
            let text = std::io::read_to_string(connection.reader.take(result.as_u64().unwrap_or_default()))?;
            say!(
                "{}",
                text.lines()
                    .map(|line| postern_trust::visible(&line.replace('\t', "    ")))
                    .collect::<Vec<_>>()
                    .join("\n")
            );
        }
        Output::Text { ending } => pass_on_text(&mut connection, result.as_u64().unwrap_or_default(), ending)?,
        Output::Wait => report_wait(&params, &result, matches.get_flag("exit-code"))?,
        Output::Events => print_events(&mut connection)?,
    }
    Ok(())
}

/// The server's errors never quote a request, so what they are about is added here.
pub fn call(connection: &mut Connection, row: &Row, mut params: Value) -> Result<Value> {
    if matches!(row.output(), Output::Text { .. }) {
        params["postern:raw"] = true.into();
    }
    if row.has_parameter("cwd") || row.has_parameter("read") {
        params["postern:folder"] = super::here().into();
    }
    // The server keeps the time of a wait. This is for one that has stopped answering. From a pane, the time starts
    // only once the user has allowed the call.
    let patience = match params["timeoutMs"].as_u64() {
        Some(_) if connection.is_guest => Some(Duration::MAX),
        timeout => timeout.map(|timeout| Duration::from_millis(timeout) + Duration::from_secs(5)),
    };
    let program = Vec::from_iter(params["command"][0].as_str().map(String::from));
    let panes: Vec<String> = ["paneId", "otherId", "to"].iter().filter_map(|name| params.get(name).map(cell)).collect();
    connection.call_within(patience, row.name(), params).map_err(|error| {
        match error.to_string().strip_prefix("no such pane") {
            Some(rest) if !panes.is_empty() => anyhow!("no such pane as {}{rest}", panes.join(" or ")),
            _ => match error.to_string().strip_prefix("params: ") {
                Some(expected) => anyhow!("{expected}; see `postern {} --help`", row.words().unwrap_or_default()),
                None => super::naming_program(error, &program),
            },
        }
    })
}

fn pass_on_text(connection: &mut Connection, length: u64, ending: &str) -> Result<()> {
    let mut text = (&mut connection.reader).take(length);
    let mut out = std::io::stdout();
    if let Err(error) =
        std::io::copy(&mut text, &mut out).and_then(|_| out.write_all(ending.as_bytes())).and_then(|()| out.flush())
    {
        crate::stop_printing(&error);
    }
    ensure!(text.limit() == 0, "the server closed the connection before the end of the text");
    Ok(())
}

fn report_wait(params: &Value, result: &Value, passes_on_exit_code: bool) -> Result<()> {
    if result["found"] == true {
        return Ok(());
    }
    let reached = cell(&result["status"]);
    match params["status"].as_array() {
        Some(wanted) if wanted.contains(&result["status"]) && result["timedOut"] == true => {
            bail!("text is still being typed in the pane, and the wait is over")
        }
        Some(wanted) if wanted.contains(&result["status"]) => say!("{reached}"),
        Some(_) => bail!("the pane's status is {reached}, and the wait is over"),
        None if params["text"].is_null() && result["timedOut"] == false && reached != "exited" => say!("{reached}"),
        None if params["text"].is_null() => bail!("the pane's status is {reached}, and the wait is over"),
        None if result["timedOut"] == true => bail!("the pane has not shown that text, and the wait is over"),
        None => bail!("the pane's program has ended, and has not shown that text"),
    }
    if passes_on_exit_code && reached == "exited" {
        let code = result["exitCode"].as_i64().context("the pane was closed before its program ended")?;
        std::process::exit(code as i32);
    }
    Ok(())
}

fn print_events(connection: &mut Connection) -> Result<()> {
    while let Some(Message::Call { params, .. }) = connection.receive() {
        print_json(&params);
        ensure!(params["event"] != "watch.ended", "the permission was taken away");
        if params["event"] == "server.stopped" {
            return Ok(());
        }
    }
    bail!("the server closed the connection: the events were not read in time, this pane has moved, or the server died")
}
