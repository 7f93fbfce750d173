//! Codex's transcript files, which it calls rollouts.
//!
//! A rewind or a fork begins a new rollout. Its header names a *base*: an earlier rollout, and how much of it is part
//! of the conversation. After a rewind the session's id stays the same, so one session can have several rollouts.

use super::cache::{self, RECORD_LIMIT};
use super::entries;
use postern_core::{Agent, Transcript};
use postern_os::files::open_regular;
use serde::Deserialize;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// How many rewinds and forks a conversation is followed through.
const BASES_LIMIT: usize = 1000;
/// A rollout is in `sessions/YEAR/MONTH/DAY`.
const DATE_FOLDERS: usize = 3;
const UUID_CHARS: usize = 36;

#[derive(Deserialize)]
struct FirstRecord {
    payload: Header,
}

#[derive(Deserialize)]
struct Header {
    id: String,
    cwd: String,
    /// A string for a user's session, and an object for a subagent's.
    #[serde(default)]
    source: Value,
    #[serde(default)]
    thread_source: Value,
    forked_from_id: Option<String>,
    history_base: Option<Base>,
}

#[derive(Clone, Deserialize)]
struct Base {
    /// The base's [`Rollout::file_id`].
    thread_id: String,
    end_byte_offset: u64,
}

pub(super) struct Rollout {
    path: PathBuf,
    header: Header,
}

impl Rollout {
    /// `None` for any other file, and for a rollout whose header is not written yet.
    pub fn open(path: &Path) -> Option<Self> {
        file_id(path)?;
        let mut line = Vec::new();
        BufReader::new(open_regular(path).ok()?.take(RECORD_LIMIT)).read_until(b'\n', &mut line).ok()?;
        let first: FirstRecord = serde_json::from_slice(&line).ok()?;
        Some(Self { path: path.into(), header: first.payload })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.header.id
    }

    /// The id of this rollout alone. Codex's ids sort by when they were made.
    pub fn file_id(&self) -> &str {
        file_id(&self.path).unwrap_or_default()
    }

    pub fn folder(&self) -> &str {
        &self.header.cwd
    }

    pub fn is_subagent(&self) -> bool {
        self.header.source.is_object()
    }

    pub fn is_fork_of(&self, other: &Self) -> bool {
        self.header.forked_from_id.as_deref() == Some(other.id())
    }

    /// The conversation, from the start of the oldest base.
    pub fn transcript(&self) -> io::Result<Arc<Transcript>> {
        cache::read(&self.path, || self.read_bases())
    }

    fn read_bases(&self) -> io::Result<Transcript> {
        let mut transcript = Transcript::new(Agent::Codex);
        for (path, bytes) in self.bases()?.into_iter().rev() {
            cache::push_lines(open_regular(&path)?.take(bytes), &mut transcript)?;
        }
        Ok(transcript)
    }

    /// Each base's file and how many of its bytes count, newest first.
    fn bases(&self) -> io::Result<Vec<(PathBuf, u64)>> {
        let mut bases = Vec::new();
        // A side chat is given the main conversation, but does not show it.
        if self.header.history_base.is_none() || self.header.thread_source == "tui_side_chat" {
            return Ok(bases);
        }
        let missing = || io::Error::other("an earlier part of the conversation is missing");
        let home = self.path.ancestors().nth(DATE_FOLDERS + 2).ok_or_else(missing)?;
        let mut files = files_in(home);
        files.extend(entries(&home.join("archived_sessions")));
        let mut next = self.header.history_base.clone();
        while let Some(base) = next {
            if bases.len() == BASES_LIMIT {
                return Err(io::Error::other("the conversation is in too many parts"));
            }
            let path = files.iter().find(|path| file_id(path) == Some(&base.thread_id)).ok_or_else(missing)?;
            next = Self::open(path).ok_or_else(missing)?.header.history_base;
            bases.push((path.clone(), base.end_byte_offset));
        }
        Ok(bases)
    }
}

/// The name is `rollout-TIME-ID.jsonl`, or after a rewind `rollout-TIME-<session>_ID.jsonl`.
fn file_id(path: &Path) -> Option<&str> {
    let stem = path.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
    stem.get(stem.len().checked_sub(UUID_CHARS)?..)
}

/// The files of all sessions that are not archived. `home` is Codex's own folder.
pub(super) fn files_in(home: &Path) -> Vec<PathBuf> {
    let mut paths = vec![home.join("sessions")];
    for _ in 0..=DATE_FOLDERS {
        paths = paths.iter().flat_map(|folder| entries(folder)).collect();
    }
    paths
}

pub(super) fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|about| about.modified()).ok()
}
