//! All that Postern needs from the operating system, and all of its `unsafe`.
//!
//! The modules at this level hold for any Unix. What only Linux has is under `linux`; another system would be one
//! more module with the same items.
#![allow(unsafe_code, clippy::disallowed_methods, clippy::disallowed_types)]

#[cfg(not(target_os = "linux"))]
compile_error!("Postern runs on Linux only");

pub mod launch;
mod linux;
pub mod pty;
pub mod signals;
pub mod ssh;
pub mod tty;
pub mod user;

pub use linux::{ancestry, children, descriptors, files, inspect, pane_tree, sandbox, socket};
