//! `postern tab` and `postern pane`. Each is one method of the plugin API; in a pane, the broker checks it.

use crate::connection::Connection;
use crate::paths::Paths;
use crate::wire::Role;
use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

#[derive(Args)]
pub struct Launch {
    /// Leave the focus where it is
    #[arg(long, short)]
    background: bool,
    /// The program; by default your shell
    #[arg(last = true, value_name = "CMD")]
    program: Vec<String>,
}

impl Launch {
    fn open(self, mut connection: Connection, split: Option<&str>) -> Result<()> {
        let params = json!({"command": super::on_our_path(&self.program), "cwd": super::here(), "background": self.background, "split": split});
        let opened =
            connection.call("pane/open", params).map_err(|error| super::naming_program(error, &self.program))?;
        say!("{}", opened["paneId"]);
        Ok(())
    }
}

#[derive(Subcommand)]
pub enum TabCommand {
    /// Open a tab in the current folder, starting the server if need be, and print its pane's id
    New(Launch),
}

impl TabCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let Self::New(launch) = self;
        launch.open(Connection::open_or_start(paths, &Role::Command, None)?, None)
    }
}

#[derive(Subcommand)]
pub enum PaneCommand {
    /// Split this pane, or from outside the focused one, and print the new pane's id
    #[command(group = clap::ArgGroup::new("side").required(true))]
    Split {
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
    },
    /// Type text into a pane
    Send {
        id: u32,
        /// Press Enter after it
        #[arg(long)]
        enter: bool,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Wait until a pane has a status, and print it
    Wait {
        id: u32,
        /// One status, or several with commas between them
        #[arg(long, required = true, value_delimiter = ',', value_parser = postern_core::Status::ALL.map(postern_core::Status::name))]
        status: Vec<String>,
        /// Fail after this long
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<f64>,
    },
    /// Close a pane; from a pane, only one that the same program opened
    Close { id: u32 },
}

impl PaneCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let mut connection = Connection::to_running(paths)?;
        match self {
            Self::Split { right, launch, .. } => {
                return launch.open(connection, Some(if right { "right" } else { "down" }));
            }
            Self::List { json } => {
                let Value::Array(workspaces) = connection.call("workspace/list", json!({}))? else { return Ok(()) };
                let panes: Vec<Value> = workspaces
                    .iter()
                    .filter_map(|workspace| workspace["panes"].as_array())
                    .flatten()
                    .cloned()
                    .collect();
                super::print_list(&panes, &["id", "tool", "status", "cwd", "title"], json, "There are no panes.");
            }
            Self::Read { id, history } => {
                say!(
                    "{}",
                    connection.call("pane/read", json!({"paneId": id, "history": history}))?["text"]
                        .as_str()
                        .unwrap_or_default()
                );
            }
            Self::Send { id, enter, text } => {
                drop(connection.call("terminal/send", json!({"paneId": id, "text": text, "submit": enter}))?)
            }
            Self::Wait { id, status, timeout } => {
                let params = json!({"paneId": id, "status": status, "timeoutMs": timeout.map(|seconds| (seconds * 1000.0) as u32)});
                let reached = super::cell(&connection.call("pane/wait", params)?["status"]);
                ensure!(status.contains(&reached), "the pane's status is {reached}, and the wait is over");
                say!("{reached}");
            }
            Self::Close { id } => drop(connection.call("pane/close", json!({"paneId": id}))?),
        }
        Ok(())
    }
}
