//! The wire formats that plugins speak, and the rules of each. No I/O.
//!
//! No error from this crate about a request repeats any of the request's text: a reply may land on a terminal.

pub mod fetch;
pub mod inband;
pub mod lines;
pub mod link;
pub mod manifest;
pub mod registry;
pub mod rpc;
pub mod storage;
pub mod tree;

/// The newest plugin API that Postern implements.
pub const API_VERSION: u32 = 5;
/// The longest message on any way in, in bytes.
pub const MESSAGE_LIMIT: usize = 16 << 20;

/// Editors on Windows put a byte-order mark before the text.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
