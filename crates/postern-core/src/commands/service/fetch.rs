//! `net/fetch`

use crate::command::{Command, Context, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Make an HTTP request from this computer
///
/// 4 at a time, 3 redirects, 1 MiB out, 4 MiB back, trusting the system's certificate authorities. Link-local addresses
/// are closed to all, and loopback and private ones to other hosts.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetch {
    url: String,
    method: Option<Value>,
    headers: Option<Value>,
    body: Option<Value>,
    timeout_ms: Option<Value>,
    proxy: Option<Value>,
}

impl Command for Fetch {
    const RESULT: &str = "{status, statusText, url, headers, body, truncated, binary, bytes, durationMs}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Fetch>()?;
        context.fetch(&proof)
    }
}
