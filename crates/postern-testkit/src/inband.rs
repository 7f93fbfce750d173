//! The plugin's end of the Fuzzball wire, written out by hand so that it checks the product's.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde_json::{Value, json};

pub fn frame(body: &str) -> String {
    format!("\x1bP=Fz{body}\x1b\\")
}

pub fn call_body(id: u32, token: &str, message: &Value) -> String {
    let payload = BASE64.encode(message.to_string());
    format!("pc;id={id},token={token},len={}:{payload}", payload.len())
}

pub fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// The bodies of the Fuzzball messages in a stream.
pub fn bodies(stream: &str) -> Vec<String> {
    stream.split("\x1bP=Fz").skip(1).filter_map(|rest| Some(rest.split_once("\x1b\\")?.0.to_owned())).collect()
}

#[track_caller]
pub fn token(reply: &str) -> String {
    reply.split_once("token=").unwrap_or_else(|| panic!("no token in {reply}")).1[..32].to_owned()
}

/// The JSON that chunks carry. A reply with none comes back as its text.
pub fn payload(chunks: &[String]) -> Value {
    let encoded: String = chunks.iter().filter_map(|chunk| Some(chunk.split_once(':')?.1)).collect();
    serde_json::from_slice(&BASE64.decode(encoded).unwrap_or_default()).unwrap_or_else(|_| chunks.concat().into())
}
