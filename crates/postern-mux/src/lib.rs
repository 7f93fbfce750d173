//! The multiplexer, with no I/O. It knows nothing of plugins, grants, agents or processes.
//!
//! A [`Mux`] holds workspaces, which hold tabs, which hold panes. Each client looks at one tab through a [`View`] of
//! its own. Every operation names its target, changes nothing if it fails, and queues [`Event`]s that say what changed.
//!
//! | Module | Operations |
//! |---|---|
//! | `open` | Opening and closing |
//! | `arrange` | Layout within a tab |
//! | `relocate` | Moving panes and tabs |
//! | `focus` | Views, and which pane each types in |
//! | `content` | What is in a pane, and names |
//! | `saved`, `lost` | The layout that comes back after a restart |

mod arrange;
mod buffers;
mod content;
mod error;
mod event;
mod focus;
mod geometry;
mod layout;
mod lost;
mod mux;
mod open;
mod pane;
mod relocate;
mod saved;
mod settle;
mod tab;
mod view;
mod workspace;

pub use arrange::Preset;
pub use buffers::Buffer;
pub use error::{Error, Result};
pub use event::Event;
pub use geometry::{Axis, Border, Direction, Rect};
pub use lost::Loss;
pub use mux::{Mux, Options};
pub use open::{NewWorkspace, Placement, Share, Split};
pub use pane::Pane;
pub use saved::SavedLayout;
pub use tab::Tab;
pub use view::{View, ViewId};
pub use workspace::{Claim, Workspace, WorkspaceId};

pub const PANE_LIMIT: usize = 1000;
pub const PANES_PER_TAB: usize = 64;
/// In characters, of a tab's, workspace's or buffer's name.
pub const NAME_LIMIT: usize = 60;

/// As much of a text as makes a name.
pub fn short_name(text: &str) -> &str {
    postern_base::cut(text.trim(), NAME_LIMIT).trim_end()
}

/// `None` for an empty one.
fn checked_name(name: &str) -> Result<Option<String>> {
    let name = name.trim();
    if short_name(name) != name {
        return Err(Error::NameTooLong);
    }
    Ok(if name.is_empty() { None } else { Some(name.into()) })
}

/// For the lists that run from least to most recently used.
fn bring_last<T: PartialEq>(recent: &mut Vec<T>, item: T) {
    recent.retain(|other| *other != item);
    recent.push(item);
}

/// The item that many places on from `from`, going round at the ends.
fn step<T: Copy + PartialEq>(items: &[T], from: T, by: isize) -> T {
    let position = items.iter().position(|item| *item == from).unwrap_or(0);
    items[(position as isize + by).rem_euclid(items.len() as isize) as usize]
}
