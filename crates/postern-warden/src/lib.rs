//! The warden: the parent of a confined program, which answers its system calls and outlives all that it starts.
//!
//! There is one for each confined pane and each confined plugin, so nothing here runs on the server's loop. It has no
//! power that the user lacks, and no `unsafe`. What it allows is decided in `postern-confine`.
//!
//! Every call is answered by one rule. The warden copies the arguments, finds the real file or address, asks the policy
//! about that, and then **does the act itself, on what it found**. So another thread gains nothing by changing a path.
//! It lets the kernel run a call only where the kernel would decide rightly whatever the arguments had become: an open
//! for reading, an exec, or a call whose target is a plain number.
//!
//! | Module | Job |
//! |---|---|
//! | `life` | Starting the program, and ending all that is left of it |
//! | `plan` | Before that: finding the project, the toolchains and the guarded paths, and making the environment |
//! | `serve`, `replay` | Taking each call to its handler, and waiting for the user |
//! | `caller`, `lookup` | Reading a call's arguments; finding the file that a path means to the caller |
//! | `files` | Opening, changing and running files |
//! | `net` | Connecting, listening and name look-ups |
//! | `processes` | Signals, and a plugin's forks |
//! | `link` | The connection to the server, and the user's answers |
//! | `stand_in` | Inside the sandbox: loading a program that was allowed later |
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod caller;
mod files;
mod life;
mod link;
mod lookup;
mod net;
mod plan;
mod processes;
mod replay;
mod serve;
mod stand_in;

pub use life::run;
pub use plan::{repository, resolve};
pub use stand_in::load_if_stand_in;

/// A thread that panicked has failed its own call, and left nothing half done that another could be misled by.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
