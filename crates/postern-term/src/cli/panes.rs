//! `postern tab` and `postern pane`. Most are one method of the plugin API, which in a pane the broker checks.

use crate::connection::Connection;
use crate::paths::Paths;
use crate::wire::Role;
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use postern_core::OwnerRequest;
use postern_trust::PaneId;
use postern_vt::input::Chord;
use serde_json::{Value, json};
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args)]
pub struct Launch {
    /// Leave the focus where it is
    #[arg(long, short)]
    background: bool,
    /// Start in this folder rather than the current one
    #[arg(long, short, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Keep the pane, with its text and exit code, after the program has ended
    #[arg(long, short)]
    keep: bool,
    /// The program; by default your shell
    #[arg(last = true, value_name = "CMD")]
    program: Vec<String>,
}

impl Launch {
    /// `params` say where.
    fn open(self, connect: impl FnOnce() -> Result<Connection>, mut params: Value) -> Result<()> {
        let mut folder = super::here();
        if let Some(named) = &self.cwd {
            ensure!(named.is_dir(), "{} is not a folder", named.display());
            // The server takes a relative path from our own folder too, but would know it only by its real path.
            let base = Path::new(folder.as_deref().unwrap_or("."));
            let path = base.join(named).into_os_string().into_string();
            folder = Some(
                path.ok().with_context(|| format!("{} is not UTF-8; run this from that folder", named.display()))?,
            );
        }
        params["cwd"] = json!(folder);
        params["command"] = json!(self.program);
        (params["background"], params["keep"]) = (self.background.into(), self.keep.into());
        let opened =
            connect()?.call("pane/open", params).map_err(|error| super::naming_program(error, &self.program))?;
        say!("{}", opened["paneId"]);
        if let Some(note) = opened["note"].as_str() {
            eprintln!("postern: {note}");
        }
        Ok(())
    }
}

/// One field's entries from every workspace, each after its workspace.
fn list(connection: &mut Connection, field: &str) -> Result<Vec<(Value, Value)>> {
    let mut entries = Vec::new();
    for workspace in connection.call("workspace/list", json!({}))?.as_array_mut().into_iter().flatten() {
        let about = json!({"name": workspace["name"], "active": workspace["active"]});
        entries
            .extend(workspace[field].as_array_mut().into_iter().flatten().map(|entry| (about.clone(), entry.take())));
    }
    Ok(entries)
}

#[derive(Subcommand)]
pub enum TabCommand {
    /// Open a tab, starting the server if need be, and print its pane's id
    New {
        /// Call the tab this, rather than after its program
        #[arg(long, short)]
        name: Option<String>,
        /// Open it in this workspace, making that if need be
        #[arg(long, short, value_name = "NAME")]
        workspace: Option<String>,
        #[command(flatten)]
        launch: Launch,
    },
    /// Name this tab, or from outside the focused one; an empty name lets it go by its program again
    Rename {
        name: String,
        /// Name the tab that holds this pane
        #[arg(long, value_name = "ID")]
        pane: Option<u32>,
    },
    /// List every workspace's tabs, with their panes
    List {
        #[arg(long)]
        json: bool,
    },
}

impl TabCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self {
            Self::New { name, workspace, launch } => launch.open(
                || Connection::open_or_start(paths, &Role::Command, None),
                json!({"name": name, "workspace": workspace}),
            ),
            Self::Rename { name, pane } => {
                Connection::to_running(paths)?.owner(OwnerRequest::RenameTab { pane: pane.map(PaneId), name }).map(drop)
            }
            Self::List { json } => {
                let describe = |(workspace, tab): (Value, Value)| {
                    let focused = workspace["active"] == true && tab["active"] == true;
                    json!({"workspace": workspace["name"], "number": tab["number"], "name": tab["name"], "panes": tab["paneIds"], "focused": focused})
                };
                let tabs: Vec<Value> =
                    list(&mut Connection::to_running(paths)?, "tabs")?.into_iter().map(describe).collect();
                super::print_list(
                    &tabs,
                    &["workspace", "number", "name", "panes", "focused"],
                    json,
                    "There are no tabs.",
                );
                Ok(())
            }
        }
    }
}

#[derive(Subcommand)]
pub enum PaneCommand {
    /// Split a pane and print the new one's id; by default this pane, or from outside the focused one
    #[command(group = clap::ArgGroup::new("side").required(true))]
    Split {
        id: Option<u32>,
        /// Put the new pane at the right
        #[arg(long, group = "side")]
        right: bool,
        /// Put the new pane below
        #[arg(long, group = "side")]
        down: bool,
        #[command(flatten)]
        launch: Launch,
    },
    /// List every pane
    List {
        #[arg(long)]
        json: bool,
    },
    /// Print a pane's text; by default this pane's, or from outside the focused one's
    Read {
        id: Option<u32>,
        /// Include what has scrolled off
        #[arg(long)]
        history: bool,
        /// Print only this many lines from the end
        #[arg(long, short = 'n', value_name = "N")]
        lines: Option<NonZeroUsize>,
    },
    /// Type text into a pane, then press any keys, then Enter if asked
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
    Send {
        id: u32,
        /// Press Enter last
        #[arg(long, group = "what")]
        enter: bool,
        /// Press a key, such as C-c, Escape or Up; may be repeated
        #[arg(long = "key", value_name = "KEY", group = "what", value_parser = key_name)]
        keys: Vec<String>,
        #[arg(allow_hyphen_values = true, group = "what")]
        text: Option<String>,
    },
    /// Wait until a pane has a status, and print it
    Wait {
        id: u32,
        /// One status, or several with commas between them
        #[arg(long, required = true, value_delimiter = ',', value_parser = postern_core::Status::ALL.map(postern_core::Status::name))]
        status: Vec<String>,
        /// Fail after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        /// If the pane's program has ended, end with its exit code
        #[arg(long)]
        exit_code: bool,
    },
    /// Make a pane, and its tab, the current one of its workspace
    Focus { id: u32 },
    /// Close a pane; from a pane, only one that the same program opened
    Close { id: u32 },
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| time.as_millis() <= u32::MAX.into()).ok_or("expected a number of seconds, up to 49 days' worth")
}

fn key_name(name: &str) -> Result<String, String> {
    Chord::try_from(name.to_owned()).map(|_| name.into())
}

impl PaneCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let mut connection = Connection::to_running(paths)?;
        // The server keeps the time of a wait. This is for one that has stopped answering. From a pane, the time
        // starts only once the user has allowed the call.
        let patience = match &self {
            Self::Wait { timeout: Some(_), .. } if connection.is_guest => Some(Duration::MAX),
            Self::Wait { timeout: Some(timeout), .. } => Some(*timeout + Duration::from_secs(5)),
            _ => None,
        };
        let mut call = |method, params: Value| {
            let pane = params["paneId"].clone();
            connection.call_within(patience, method, params).map_err(|error| match error.to_string().as_str() {
                "paneId: no such pane" if !pane.is_null() => {
                    anyhow::anyhow!("no such pane as {pane}; see `postern pane list`")
                }
                _ => error,
            })
        };
        match self {
            Self::Split { id, right, launch, .. } => {
                launch.open(|| Ok(connection), json!({"paneId": id, "split": if right { "right" } else { "down" }}))?
            }
            Self::Focus { id } => drop(connection.owner(OwnerRequest::Focus(PaneId(id)))?),
            Self::List { json } => {
                let panes: Vec<Value> = list(&mut connection, "panes")?.into_iter().map(|(_, pane)| pane).collect();
                super::print_list(&panes, &["id", "tool", "status", "cwd", "title"], json, "There are no panes.");
            }
            Self::Read { id, history, lines } => {
                let length =
                    call("pane/read", json!({"paneId": id, "history": history, "lines": lines, "postern:raw": true}))?;
                let mut text = connection.reader.take(length.as_u64().unwrap_or_default());
                let copied = std::io::copy(&mut text, &mut std::io::stdout());
                say!("");
                copied.context("cannot pass the text on")?;
                ensure!(text.limit() == 0, "the server closed the connection before the end of the text");
            }
            Self::Send { id, enter, keys, text } => {
                call("terminal/send", json!({"paneId": id, "text": text, "keys": keys, "submit": enter}))?;
            }
            Self::Wait { id, status, timeout, exit_code } => {
                let timeout = timeout.map(|time| time.as_millis() as u64);
                let result = call("pane/wait", json!({"paneId": id, "status": status, "timeoutMs": timeout}))?;
                let reached = super::cell(&result["status"]);
                ensure!(status.contains(&reached), "the pane's status is {reached}, and the wait is over");
                say!("{reached}");
                if exit_code && reached == "exited" {
                    let code = result["exitCode"].as_i64().context("the pane was closed before its program ended")?;
                    std::process::exit(code as i32);
                }
            }
            Self::Close { id } => drop(call("pane/close", json!({"paneId": id}))?),
        }
        Ok(())
    }
}
