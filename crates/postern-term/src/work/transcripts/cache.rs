//! Transcripts that have been read, so that reading one again costs only what was added.

use postern_core::Transcript;
use postern_os::files::open_regular;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

/// A longer record is passed over.
pub(super) const RECORD_LIMIT: u64 = 64 << 20;
/// How many transcripts are kept.
const CACHE_LIMIT: usize = 8;
const TAIL_BYTES: u64 = 1024;

#[derive(PartialEq, Eq)]
struct FileId {
    device: u64,
    inode: u64,
    born: Option<SystemTime>,
}

struct Cached {
    file: FileId,
    read_to: u64,
    /// The bytes before `read_to`. If they have changed, the file was rewritten and not just added to.
    tail: Vec<u8>,
    transcript: Arc<Transcript>,
}

/// The most recently used comes first.
fn cache() -> MutexGuard<'static, Vec<Cached>> {
    static CACHE: Mutex<Vec<Cached>> = Mutex::new(Vec::new());
    CACHE.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// The transcript in a file. `begin` gives what comes before the file's first line, if that is to be read.
pub(super) fn read(path: &Path, begin: impl FnOnce() -> io::Result<Transcript>) -> io::Result<Arc<Transcript>> {
    let mut file = open_regular(path)?;
    let about = file.metadata()?;
    let id = FileId { device: about.dev(), inode: about.ino(), born: about.created().ok() };
    let known = cache().extract_if(.., |cached| cached.file == id).next();
    let mut cached = match known {
        Some(cached) if tail(&file, cached.read_to).is_ok_and(|tail| tail == cached.tail) => cached,
        _ => Cached { file: id, read_to: 0, tail: Vec::new(), transcript: Arc::new(begin()?) },
    };
    if cached.read_to < about.len() {
        file.seek(io::SeekFrom::Start(cached.read_to))?;
        cached.read_to += push_lines(&file, Arc::make_mut(&mut cached.transcript))?;
        cached.tail = tail(&file, cached.read_to)?;
    }
    let transcript = cached.transcript.clone();
    let mut cache = cache();
    cache.insert(0, cached);
    cache.truncate(CACHE_LIMIT);
    Ok(transcript)
}

fn tail(file: &File, end: u64) -> io::Result<Vec<u8>> {
    let start = end.saturating_sub(TAIL_BYTES);
    let mut tail = vec![0; (end - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    Ok(tail)
}

/// Returns how many bytes were used. A last line with no end is still being written, and is left.
pub(super) fn push_lines(source: impl Read, transcript: &mut Transcript) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(256 << 10, source);
    let mut line = Vec::new();
    let mut used = 0;
    loop {
        line.clear();
        let length = (&mut reader).take(RECORD_LIMIT).read_until(b'\n', &mut line)? as u64;
        if length < RECORD_LIMIT && !line.ends_with(b"\n") {
            return Ok(used);
        }
        transcript.push_line(&line);
        used += length;
    }
}
