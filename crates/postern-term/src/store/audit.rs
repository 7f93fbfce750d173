//! The audit log: JSON lines in two files, of which the older is dropped when the newer is full.

use super::VERSION;
use crate::paths::{Paths, make_private};
use anyhow::{Context, Result};
use postern_core::AuditRecord;
use postern_ui::AuditEntry;
use serde::{Deserialize, Serialize};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

const FILE_LIMIT: u64 = 4 << 20;
const FILES: [&str; 2] = ["audit.old.jsonl", "audit.jsonl"];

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
    let [old, current] = FILES.map(|name| paths.state.join(name));
    make_private(&paths.state)?;
    let write = || -> Result<()> {
        if current.metadata().is_ok_and(|file| file.len() >= FILE_LIMIT) {
            fs::rename(&current, &old)?;
        }
        let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&current)?;
        // A crash or a full disk may have left half a line, which must not spoil the next.
        let (mut last, mut bytes) = ([b'\n'], Vec::new());
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        bytes.extend((last != *b"\n").then_some(b'\n'));
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        Ok(file.write_all(&bytes)?)
    };
    write().with_context(|| format!("cannot write the audit log {}", current.display()))
}

/// The newest `most` lines, oldest first. Lines cut short, or of a newer format, are passed over.
pub fn read(paths: &Paths, most: usize) -> Result<Vec<Line>> {
    let mut newest = Vec::new();
    for name in FILES.iter().rev() {
        let file = paths.state.join(name);
        let bytes = if file.exists() {
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
        } else {
            Vec::new()
        };
        let lines = bytes.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        newest.extend(lines.filter(|line| line.version <= VERSION).take(most - newest.len()));
    }
    newest.reverse();
    Ok(newest)
}
