//! Small errands on the user's computer.

use crate::paths::Paths;
use anyhow::{Context, Result, ensure};
use postern_core::Agent;
use postern_os::{children, user};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

const LINKED_FILE_LIMIT: u64 = 1 << 20;
/// Past this, the oldest saved prompts go.
const SAVED_PROMPT_BYTES: u64 = 256 << 20;

/// Which model an account may use is the agent's affair, so only its default is offered.
pub(super) fn agents() -> Value {
    let installed = Agent::ALL.into_iter().filter(|agent| user::find_program(agent.name()).is_some());
    installed
        .map(|agent| json!({"id": agent.name(), "name": agent.title(), "models": [{"id": "", "label": "Default"}]}))
        .collect()
}

pub(super) fn save_prompt(paths: &Paths, text: &str) -> Result<PathBuf> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (_turn, folder) = (ONE_AT_A_TIME.lock(), paths.state.join("prompts"));
    let mut saved: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
    saved.sort_by_key(|entry| Reverse(entry.file_name()));
    let mut bytes = text.len() as u64;
    for entry in saved {
        bytes += entry.metadata().map_or(0, |file| file.len());
        if bytes > SAVED_PROMPT_BYTES {
            std::fs::remove_file(entry.path())?;
        }
    }
    let now = std::time::UNIX_EPOCH.elapsed()?.as_millis();
    let file = (now..)
        .map(|stamp| folder.join(format!("prompt-{stamp}.md")))
        .find(|file| !file.exists())
        .context("no free name")?;
    crate::store::replace(&file, text.as_bytes()).map(|()| file)
}

/// A link may come from any web page, so it may name only an ordinary note.
pub(super) fn read_linked_file(file: &Path) -> Result<String> {
    ensure!(file.is_absolute(), "the link's file must be an absolute path");
    let file = file.canonicalize().context("cannot find the link's file")?;
    let hidden = file
        .components()
        .any(|part| matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b".")));
    let is_note = file
        .extension()
        .is_some_and(|kind| ["md", "markdown", "txt"].iter().any(|known| kind.eq_ignore_ascii_case(known)));
    ensure!(
        is_note && !hidden && file.is_file(),
        "the link's file must be a .md, .markdown or .txt file outside hidden folders"
    );
    let text = std::io::read_to_string(std::fs::File::open(file)?.take(LINKED_FILE_LIMIT + 1))
        .context("cannot read the link's file")?;
    ensure!(text.len() as u64 <= LINKED_FILE_LIMIT, "the link's file is over 1 MiB");
    Ok(postern_plugin::without_bom(&text).into())
}

/// The opener may become the browser itself, so a thread of its own waits for it.
pub(super) fn open(target: &str, login: &BTreeMap<OsString, OsString>) -> Result<()> {
    let mut command = Command::new("xdg-open");
    command.arg(target).env_clear().envs(login).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    children::start_clean(&mut command);
    let mut opener = command.spawn().context("cannot run xdg-open, which opens addresses and folders")?;
    Ok(std::thread::Builder::new().spawn(move || opener.wait()).map(drop)?)
}
