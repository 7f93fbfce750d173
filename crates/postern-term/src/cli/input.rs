//! Taking a command's text from its standard input.

use anyhow::{Context, Result, ensure};
use postern_plugin::MESSAGE_LIMIT;
use serde_json::Value;
use std::fs::Metadata;
use std::io::{IsTerminal, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};

/// Escaped as JSON, the text must still fit in one message.
const TEXT_LIMIT: usize = MESSAGE_LIMIT / 2 - 1024;

/// Whether the input was piped or redirected to this very command. In a `while read` loop it is the loop's.
fn is_meant_for_us() -> bool {
    let identity = |file: &Metadata| (file.dev(), file.ino());
    let Ok(ours) = std::fs::metadata("/proc/self/fd/0") else { return false };
    let parents = std::fs::metadata(format!("/proc/{}/fd/0", std::os::unix::process::parent_id()));
    (ours.is_file() || ours.file_type().is_fifo()) && parents.is_ok_and(|parents| identity(&parents) != identity(&ours))
}

/// `or_else` are the parameters with which the command means something without a text.
pub fn add_text(params: &mut Value, was_asked: bool, or_else: &[&str]) -> Result<()> {
    let needs_text = or_else.iter().all(|name| params[name].is_null());
    if !params["text"].is_null() || !(was_asked || needs_text || is_meant_for_us()) {
        return Ok(());
    }
    ensure!(was_asked || !std::io::stdin().is_terminal(), "there is no text; give it as an argument, or pipe it in");
    let mut bytes = Vec::new();
    std::io::stdin().take(TEXT_LIMIT as u64 + 1).read_to_end(&mut bytes).context("cannot read the standard input")?;
    ensure!(bytes.len() <= TEXT_LIMIT, "the standard input has 8 MiB or more, so none of it was used");
    let whole = String::from_utf8(bytes).context("the standard input is not UTF-8")?;
    let mut text = postern_plugin::without_bom(&whole);
    // Enter stands for the last line end.
    if params["submit"] == true {
        text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    }
    params["text"] = text.into();
    Ok(())
}
