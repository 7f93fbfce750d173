//! The rules of confinement, with no I/O: given a real path, a host or a socket, may a confined program have it?
//!
//! `postern-warden` finds out what a call is really about, asks a [`Policy`], and carries out the [`Verdict`].
//!
//! | Module | Decides |
//! |---|---|
//! | `policy` | Reading, changing and moving files |
//! | `guard` | Which paths are guarded for their names, wherever they are |
//! | [`places`] | The lists: what is the system's, a toolchain, a secret, a start-up file |
//! | [`git_config`] | Which changes to git's config can run nothing |
//! | [`network`], [`names`] | Hosts and sockets; the answers to name look-ups |
//! | [`environment`], [`agents`] | Which variables are kept; what each coding agent needs |
//! | [`orders`] | What the server and a warden say to each other |

pub mod agents;
pub mod environment;
pub mod git_config;
mod guard;
pub mod names;
pub mod network;
pub mod orders;
pub mod places;
mod policy;
mod verdict;

pub use policy::{Anchor, Change, Depth, Disk, Layout, Move, Policy, is_in_any};
pub use verdict::{Verdict, Want};
