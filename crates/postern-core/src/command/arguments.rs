//! Arguments that several commands share.

use postern_mux::{Direction, Share};
use postern_plugin::rpc::Error;
use postern_trust::{Extras, PaneId};
use serde::{Deserialize, Deserializer, Serialize};
use std::path::PathBuf;
use std::str::FromStr;

/// A pane's id, or `active` for the focused one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "invalid, expected a pane's id, or active")]
pub enum PaneRef {
    Id(PaneId),
    Active(Active),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Active {
    Active,
}

impl FromStr for PaneRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "active" => Ok(Self::Active(Active::Active)),
            _ => text.parse().map(|id| Self::Id(PaneId(id))).or(Err("expected a pane's id, or active")),
        }
    }
}

// These are parts of other commands' arguments, where a doc comment would replace that command's help.

#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(default)]
#[group(id = "side", multiple = false)]
pub(crate) struct Side {
    /// To the left
    #[arg(long)]
    left: bool,
    /// To the right
    #[arg(long)]
    right: bool,
    /// Upward
    #[arg(long)]
    up: bool,
    /// Downward
    #[arg(long)]
    down: bool,
}

impl Side {
    pub fn direction(&self) -> Result<Option<Direction>, Error> {
        let all = [
            (self.left, Direction::Left),
            (self.right, Direction::Right),
            (self.up, Direction::Up),
            (self.down, Direction::Down),
        ];
        match all.into_iter().filter(|(is_given, _)| *is_given).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(_, direction)] => Ok(Some(direction)),
            _ => Err(Error::invalid("params: expected only one of left, right, up and down")),
        }
    }

    /// `size` is a number of cells, or a percentage.
    pub fn share(size: Option<&serde_json::Value>) -> Result<Share, Error> {
        let Some(size) = size.map(super::cell) else { return Ok(Share::Half) };
        let share = match size.strip_suffix('%') {
            Some(percent) => percent.parse().map(Share::Percent),
            None => size.parse().map(Share::Cells),
        };
        share.or(Err(Error::invalid("size: expected a number of cells, or a percentage such as 30%")))
    }
}

#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(default)]
#[group(multiple = false)]
pub(crate) struct Switch {
    /// Turn it on, however it is now
    #[arg(long)]
    on: bool,
    /// Turn it off, however it is now
    #[arg(long)]
    off: bool,
}

impl Switch {
    /// With neither, it is turned over.
    pub fn applied_to(&self, now: bool) -> Result<bool, Error> {
        match (self.on, self.off) {
            (true, true) => Err(Error::invalid("params: expected only one of on and off")),
            (false, false) => Ok(!now),
            (on, _) => Ok(on),
        }
    }
}

#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(default)]
#[group(multiple = false)]
pub(crate) struct Relative {
    /// The next one, going round at the end
    #[arg(long)]
    next: bool,
    /// The one before it
    #[arg(long)]
    previous: bool,
    /// The one that was in use before
    #[arg(long)]
    last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Places(isize),
    Last,
}

impl Relative {
    pub fn step(&self) -> Result<Option<Step>, Error> {
        match (self.next, self.previous, self.last) {
            (false, false, false) => Ok(None),
            (true, false, false) => Ok(Some(Step::Places(1))),
            (false, true, false) => Ok(Some(Step::Places(-1))),
            (false, false, true) => Ok(Some(Step::Last)),
            _ => Err(Error::invalid("params: expected only one of next, previous and last")),
        }
    }
}

#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(default)]
pub(crate) struct Start {
    /// Leave the focus where it is
    #[arg(long, short)]
    pub background: bool,
    /// Start in this folder rather than the current one
    #[arg(long, short, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Keep the pane, with its text and exit code, after the program has ended
    #[arg(long, short)]
    pub keep: bool,
    /// Hold it to its project, and ask before it reaches further
    #[arg(long)]
    pub confined: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub further: Further,
    /// The program and its arguments; by default your shell
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<String>,
}

#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(default)]
pub(crate) struct Further {
    /// When confined, it may read this file or folder too
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// When confined, it may change this file or folder too
    #[arg(long, value_name = "PATH")]
    write: Vec<String>,
    /// When confined, it may connect to this host
    #[arg(long, value_name = "HOST[:PORT]")]
    host: Vec<String>,
    /// When confined, it keeps this variable, though that looks like a credential
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
}

impl From<Further> for Extras {
    fn from(Further { read, write, host, env }: Further) -> Self {
        Self { read, write, hosts: host, env }
    }
}

/// For a list that may be given as its one item.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "invalid, expected a string or a list of them")]
    enum Given {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Given::deserialize(deserializer)? {
        Given::One(item) => vec![item],
        Given::Many(items) => items,
    })
}
