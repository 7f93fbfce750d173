//! The audit log: JSON lines in two files, of which the older is dropped when the newer is full.
//!
//! The user's decisions in a file that is dropped move to a second such pair, where no flood of calls can reach them.

use super::VERSION;
use crate::paths::{Paths, make_private};
use anyhow::{Context, Result};
use postern_core::AuditRecord;
use postern_ui::AuditEntry;
use serde::{Deserialize, Serialize};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

const FILE_LIMIT: u64 = 4 << 20;
/// In each pair the older comes first.
const FILES: [&str; 2] = ["audit.old.jsonl", "audit.jsonl"];
const DECISION_FILES: [&str; 2] = ["audit.decisions.old.jsonl", "audit.decisions.jsonl"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    version: u32,
    /// Seconds since 1970.
    pub time: u64,
    /// How many identical records this stands for.
    pub count: u64,
    #[serde(flatten)]
    pub record: AuditRecord,
}

impl Line {
    pub fn new(record: AuditRecord, count: u64) -> Self {
        Self { version: VERSION, time: crate::unix_seconds(), count, record }
    }

    pub fn into_entry(self) -> AuditEntry {
        AuditEntry { when: postern_os::user::format_time(self.time), count: self.count, record: self.record }
    }
}

pub fn append(paths: &Paths, lines: &[Line]) -> Result<()> {
    make_private(&paths.state)?;
    let [old, current] = FILES.map(|name| paths.state.join(name));
    if is_full(&current) {
        let decisions: Vec<Line> = lines_in(&contents(&old)?).filter(|line| line.record.is_decision()).collect();
        let [old_decisions, current_decisions] = DECISION_FILES.map(|name| paths.state.join(name));
        if is_full(&current_decisions) {
            fs::rename(&current_decisions, old_decisions)?;
        }
        append_to(&current_decisions, &decisions)?;
        fs::rename(&current, &old)?;
    }
    append_to(&current, lines)
}

fn is_full(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.len() >= FILE_LIMIT)
}

fn append_to(path: &Path, lines: &[Line]) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
        // A crash or a full disk may have left half a line, which must not spoil the next.
        let mut last = [b'\n'];
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        let mut bytes = if last == *b"\n" { Vec::new() } else { vec![b'\n'] };
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        Ok(file.write_all(&bytes)?)
    };
    write().with_context(|| format!("cannot write the audit log {}", path.display()))
}

fn contents(file: &Path) -> Result<Vec<u8>> {
    if file.exists() {
        fs::read(file).with_context(|| format!("cannot read {}", file.display()))
    } else {
        Ok(Vec::new())
    }
}

/// `None` for a line that was cut short, or is of a newer format.
fn parse(line: &[u8]) -> Option<Line> {
    serde_json::from_slice::<Line>(line).ok().filter(|line| line.version <= VERSION)
}

fn lines_in(contents: &[u8]) -> impl Iterator<Item = Line> {
    contents.split(|byte| *byte == b'\n').filter_map(parse)
}

/// The newest `most` decisions and the newest `most` other records, oldest first.
pub fn read(paths: &Paths, most: usize) -> Result<Vec<Line>> {
    let mut newest = Vec::new();
    let mut decisions = 0;
    let mut others = 0;
    for name in DECISION_FILES.iter().chain(&FILES).rev() {
        for text in contents(&paths.state.join(name))?.rsplit(|byte| *byte == b'\n') {
            if others == most && is_call(text) {
                continue;
            }
            let Some(line) = parse(text) else { continue };
            let count = if line.record.is_decision() { &mut decisions } else { &mut others };
            if *count < most {
                *count += 1;
                newest.push(line);
            }
        }
    }
    newest.reverse();
    Ok(newest)
}

/// Whether the line's action is a method. Nearly all are, and this is far quicker than parsing them.
fn is_call(line: &[u8]) -> bool {
    const KEY: &[u8] = br#""action":""#;
    let Some(at) = memchr::memmem::find(line, KEY) else { return false };
    line[at + KEY.len()..].iter().take_while(|byte| **byte != b'"').any(|byte| *byte == b'/')
}
