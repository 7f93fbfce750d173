//! `storage.json` in a plugin's data folder. The plugin can write there, so nothing in it is trusted.

use postern_os::files::open_beneath;
use postern_plugin::rpc::{Error, Outcome};
use postern_plugin::storage::{BYTE_LIMIT, Operation};
use postern_plugin::without_bom;
use serde_json::Map;
use std::io::{self, Read};
use std::path::Path;

const FILE: &str = "storage.json";

pub fn apply(data_dir: &Path, operation: Operation) -> Outcome {
    let failed = |error: &dyn std::fmt::Display| Error::internal(format!("storage failed: {error}"));
    // Room for a full store that someone has indented by hand.
    let text =
        open_beneath(data_dir, FILE.as_ref()).and_then(|file| io::read_to_string(file.take(8 * BYTE_LIMIT as u64)));
    let stored = match text {
        Ok(text) if postern_plugin::rpc::has_too_many_values(text.as_bytes()) => None,
        Ok(text) => serde_json::from_str(without_bom(&text)).ok(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(Map::new()),
        Err(error) if error.raw_os_error().is_some() => return Err(failed(&error)),
        Err(_) => None,
    };
    if stored.is_none() {
        std::fs::rename(data_dir.join(FILE), data_dir.join("storage.corrupt.json")).map_err(|error| failed(&error))?;
    }
    operation.apply(stored.unwrap_or_default(), |bytes| {
        super::replace(&data_dir.join(FILE), bytes).map_err(|error| failed(&error.root_cause()))
    })
}
