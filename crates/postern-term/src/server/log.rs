//! `trace.log`: what the server itself has done, for bug reports. No pane's content, title or input is ever in it.
//!
//! Lines gather in memory, and a worker writes them, so the loop never waits for the disk.

use super::Server;
use crate::paths::Paths;
use crate::work::Lane;
use postern_trust::Time;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, MutexGuard};
use tracing::Level;

/// How long lines wait, so that many are written at once.
pub(super) const DELAY: Time = Time::from_millis(250);
/// More lines than this between two writes are dropped.
const WAITING_LIMIT: usize = 1 << 20;
/// A longer file becomes `trace.log.1`, in place of the one before.
const FILE_LIMIT: u64 = 4 << 20;

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    /// `POSTERN_LOG` names the least level that is kept.
    pub fn begin() -> Self {
        let log = Self::default();
        let level = std::env::var("POSTERN_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
        let writer = log.clone();
        tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(move || writer.clone()).init();
        log
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().expect("nothing panics under the lock")
    }

    pub fn has_lines(&self) -> bool {
        !self.waiting().is_empty()
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut waiting = self.waiting();
        if waiting.len() < WAITING_LIMIT {
            waiting.extend(line);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn append(paths: &Paths, lines: &[u8]) -> io::Result<()> {
    let file = paths.state.join("trace.log");
    if file.metadata().is_ok_and(|file| file.len() > FILE_LIMIT) {
        std::fs::rename(&file, paths.state.join("trace.log.1"))?;
    }
    File::options().append(true).create(true).mode(0o600).open(file)?.write_all(lines)
}

impl Server {
    /// With a state folder that cannot be written, the server runs without this log.
    pub(super) fn flush_log(&mut self) {
        let lines = std::mem::take(&mut *self.log.waiting());
        let paths = self.paths.clone();
        self.lanes.run(Lane::State, move || drop(append(&paths, &lines)));
    }
}
