//! The few words that the multiplexer and the broker share, so that neither need know the other.

mod address;
mod confinement;
mod text;

pub use address::is_public_address;
pub use confinement::{Confinement, Extras};
pub use text::{counted, cut, visible, visible_json};

use serde::{Deserialize, Serialize};

/// The time since any fixed moment, on a clock that never goes back.
pub type Time = std::time::Duration;

/// Never reused while the server runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PaneId(pub u32);

/// Never reused while the server runs. It is not the number that the user sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TabId(pub u32);

/// A pane, and the tab that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub tab: TabId,
    pub pane: PaneId,
}
