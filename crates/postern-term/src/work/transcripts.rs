//! From the agent in a pane to its transcript. When in doubt there is none: another pane's would be a leak.

use postern_core::{Agent, AgentQuery, Transcript};
use postern_os::inspect;
use postern_plugin::rpc::{Error, Outcome};
use postern_trust::ProcessId;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

/// A longer record is passed over.
const RECORD_LIMIT: u64 = 64 << 20;
/// How many transcripts are kept, so that reading one again costs only what was added.
const CACHE_LIMIT: usize = 8;

struct Cached {
    /// The device, inode and birth of the file.
    file: (u64, u64, Option<SystemTime>),
    read_to: u64,
    transcript: Arc<Transcript>,
}

fn parse(agent: Agent, path: &Path) -> io::Result<Arc<Transcript>> {
    static CACHE: Mutex<Vec<Cached>> = Mutex::new(Vec::new());
    let cache = || CACHE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let mut file = File::open(path)?;
    let about = file.metadata()?;
    let identity = (about.dev(), about.ino(), about.created().ok());
    let known =
        cache().extract_if(.., |cached| cached.file == identity).next().filter(|cached| cached.read_to <= about.len());
    let mut cached =
        known.unwrap_or_else(|| Cached { file: identity, read_to: 0, transcript: Arc::new(Transcript::new(agent)) });
    file.seek(io::SeekFrom::Start(cached.read_to))?;
    let (mut reader, mut line) = (BufReader::with_capacity(256 << 10, file), Vec::new());
    // A last line with no end is still being written.
    while (&mut reader).take(RECORD_LIMIT).read_until(b'\n', &mut line)? as u64 == RECORD_LIMIT || line.ends_with(b"\n")
    {
        cached.read_to += line.len() as u64;
        Arc::make_mut(&mut cached.transcript).push_line(&line);
        line.clear();
    }
    let (transcript, mut cache) = (cached.transcript.clone(), cache());
    cache.insert(0, cached);
    cache.truncate(CACHE_LIMIT);
    Ok(transcript)
}

/// The agent's own folder, as its environment has it.
fn agent_home(process: ProcessId, variable: &str, default: &str) -> Option<PathBuf> {
    let set = |name| inspect::variable(process.pid, name).filter(|value| !value.is_empty()).map(PathBuf::from);
    set(variable).or_else(|| Some(set("HOME")?.join(default)))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Claude Code registers each process. An entry outlives a killed one, so its start time must match too.
fn claude(process: ProcessId) -> Option<(String, Option<PathBuf>)> {
    let home = agent_home(process, "CLAUDE_CONFIG_DIR", ".claude")?;
    let entry: Value =
        serde_json::from_slice(&fs::read(home.join(format!("sessions/{}.json", process.pid))).ok()?).ok()?;
    let started = entry["procStart"].as_u64().or_else(|| entry["procStart"].as_str()?.parse().ok());
    let id = entry["sessionId"]
        .as_str()
        .filter(|id| !id.contains('/') && started.is_none_or(|started| started == process.started))?;
    let file =
        entries(&home.join("projects")).map(|project| project.join(format!("{id}.jsonl"))).find(|file| file.is_file());
    Some((id.into(), file))
}

fn is_rollout(file: &Path) -> bool {
    file.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with("rollout-") && name.ends_with(".jsonl"))
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|about| about.modified()).ok()
}

fn codex_folder(file: &Path) -> Option<String> {
    let (mut first, mut transcript) = (Vec::new(), Transcript::new(Agent::Codex));
    BufReader::new(File::open(file).ok()?.take(RECORD_LIMIT)).read_until(b'\n', &mut first).ok()?;
    transcript.push_line(&first);
    transcript.folder
}

/// Codex holds its transcript open, unless a shared daemon does. Then it is the one session, of this folder and
/// written since the pane's Codex started or resumed by it, that the pane's screen shows.
fn codex(query: &AgentQuery) -> Result<PathBuf, &'static str> {
    let open =
        query.processes.iter().flat_map(|process| inspect::open_files(process.pid)).filter(|file| is_rollout(file));
    if let Some(newest) = open.max_by_key(|file| modified(file)) {
        return Ok(newest);
    }
    let process = *query.processes.first().ok_or(NO_SESSION)?;
    let since = inspect::start_time(process).filter(|_| !query.resumes).map(|started| started - Duration::from_secs(1));
    let sessions = agent_home(process, "CODEX_HOME", ".codex").ok_or(NO_SESSION)?.join("sessions");
    let files = (0..4).fold(vec![sessions], |folders, _| folders.iter().flat_map(|folder| entries(folder)).collect());
    let here = |file: &PathBuf| {
        is_rollout(file)
            && modified(file) >= since
            && codex_folder(file).is_some_and(|folder| query.folder == Path::new(&folder))
    };
    let evidence = |file: PathBuf| Some((parse(Agent::Codex, &file).ok()?.evidence_in(&query.screen), file));
    let mut candidates: Vec<(u8, PathBuf)> =
        files.into_iter().filter(here).filter_map(evidence).filter(|(evidence, _)| *evidence > 0).collect();
    candidates.sort();
    match (candidates.pop(), candidates.pop()) {
        (Some(best), Some(next)) if best.0 == next.0 => {
            Err("several Codex sessions match this pane; start Codex with --no-daemon")
        }
        (best, _) => best.map(|(_, file)| file).ok_or(NO_SESSION),
    }
}

const NO_SESSION: &str = "the agent has no session yet";

/// The session's id, and its file once there is one.
pub(super) fn locate(query: &AgentQuery) -> Result<(String, Option<PathBuf>), &'static str> {
    match query.agent {
        Agent::Claude => query.processes.iter().find_map(|process| claude(*process)).ok_or(NO_SESSION),
        Agent::Codex => {
            // The name is `rollout-YYYY-MM-DDThh-mm-ss-ID.jsonl`.
            let file = codex(query)?;
            Ok((file.file_stem().and_then(|stem| stem.to_str()?.get(28..)).unwrap_or_default().into(), Some(file)))
        }
    }
}

pub(super) fn read(query: &AgentQuery, turns: usize) -> Outcome {
    let (id, file) = locate(query).map_err(Error::unavailable)?;
    let transcript = parse(query.agent, &file.ok_or(Error::unavailable(NO_SESSION))?);
    let transcript = transcript.map_err(|error| Error::unavailable(format!("cannot read the transcript: {error}")))?;
    let mut session = transcript.to_json(turns);
    session["sessionId"] = transcript.session_id.clone().unwrap_or(id).into();
    Ok(session)
}
