//! From the agent in a pane to its transcript. When in doubt there is none: another pane's would be a leak.

mod cache;
mod claude;
mod codex;
mod rollout;

use postern_core::{Agent, AgentQuery, Transcript};
use postern_os::inspect;
use postern_plugin::rpc::{Error, Outcome};
use postern_trust::ProcessId;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

/// How long after an agent reports a turn finished its transcript is given to catch up.
const LAG_LIMIT: Duration = Duration::from_secs(2);
const BETWEEN_LOOKS: Duration = Duration::from_millis(15);
const NO_SESSION: &str = "the agent has no session yet";

struct Session {
    id: String,
    /// The folder, if the file's header names it.
    folder: Option<String>,
    transcript: Arc<Transcript>,
}

/// The session's id, and its file once there is one.
pub(super) fn locate(query: &AgentQuery) -> Result<(String, Option<PathBuf>), &'static str> {
    match query.agent {
        Agent::Claude => claude::locate(query),
        Agent::Codex => codex::locate(query).map(|rollout| (rollout.id().into(), Some(rollout.path().into()))),
    }
}

/// The last `turns` turns of the conversation. If the agent has just finished a turn, this waits for it to be written.
pub(super) fn read(query: &AgentQuery, turns: usize) -> Outcome {
    let session = open_when_written(query)?;
    // A turn that has finished is the last thing to have happened, and the screen may not show it yet.
    let screen = if query.finished_turn.is_some() { None } else { Some(query.screen.as_str()) };
    let mut json = session.transcript.to_json(turns, screen);
    json["sessionId"] = session.id.into();
    if let Some(folder) = session.folder {
        json["cwd"] = folder.into();
    }
    Ok(json)
}

fn open_when_written(query: &AgentQuery) -> Result<Session, Error> {
    let Some(turn) = query.finished_turn else { return open(query) };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let began = now.saturating_sub(turn.began_ago);
    let deadline = Instant::now() + LAG_LIMIT.saturating_sub(turn.ended_ago);
    loop {
        // A session's first turn may not even have a file yet.
        let session = open(query);
        let is_written = session.as_ref().is_ok_and(|session| !session.transcript.lacks_turn(began));
        if is_written || Instant::now() >= deadline {
            return session;
        }
        thread::sleep(BETWEEN_LOOKS);
    }
}

fn open(query: &AgentQuery) -> Result<Session, Error> {
    let unreadable = |error: io::Error| Error::unavailable(format!("cannot read the transcript: {error}"));
    match query.agent {
        Agent::Claude => {
            let (id, file) = claude::locate(query).map_err(Error::unavailable)?;
            let file = file.ok_or(Error::unavailable(NO_SESSION))?;
            let transcript = cache::read(&file, || Ok(Transcript::new(Agent::Claude))).map_err(unreadable)?;
            Ok(Session { id, folder: None, transcript })
        }
        Agent::Codex => {
            let rollout = codex::locate(query).map_err(Error::unavailable)?;
            let transcript = rollout.transcript().map_err(unreadable)?;
            Ok(Session { id: rollout.id().into(), folder: Some(rollout.folder().into()), transcript })
        }
    }
}

/// The agent's own folder, as its environment has it.
fn agent_home(process: ProcessId, variable: &str, default: &str) -> Option<PathBuf> {
    let set = |name| inspect::variable(process.pid, name).filter(|value| !value.is_empty()).map(PathBuf::from);
    set(variable).or_else(|| Some(set("HOME")?.join(default)))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
