//! Which transcript is that of the Claude Code in a pane.

use super::{NO_SESSION, agent_home, entries};
use postern_core::AgentQuery;
use postern_trust::ProcessId;
use serde_json::Value;
use std::io::{BufReader, Read};
use std::path::PathBuf;

const ENTRY_BYTES: u64 = 1 << 20;

/// The session's id, and its file once there is one.
pub(super) fn locate(query: &AgentQuery) -> Result<(String, Option<PathBuf>), &'static str> {
    query.processes.iter().find_map(|process| registered(*process)).ok_or(NO_SESSION)
}

/// Claude Code registers each process. An entry outlives a killed one, so its start time must match too.
fn registered(process: ProcessId) -> Option<(String, Option<PathBuf>)> {
    let home = agent_home(process, "CLAUDE_CONFIG_DIR", ".claude")?;
    let file = postern_os::files::open_regular(&home.join(format!("sessions/{}.json", process.pid))).ok()?;
    let entry: Value = serde_json::from_reader(BufReader::new(file.take(ENTRY_BYTES))).ok()?;
    let started = entry["procStart"].as_u64().or_else(|| entry["procStart"].as_str()?.parse().ok());
    let id = entry["sessionId"].as_str()?;
    if id.contains('/') || started.is_some_and(|started| started != process.started) {
        return None;
    }
    let mut files = entries(&home.join("projects")).map(|project| project.join(format!("{id}.jsonl")));
    Some((id.into(), files.find(|file| file.is_file())))
}
