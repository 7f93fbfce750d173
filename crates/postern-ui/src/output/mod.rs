//! From a composed frame to the bytes for the user's terminal. Nothing that a pane wrote passes through as it came.

mod features;
mod frame;
mod painter;
mod scroll;

pub use features::{Features, LEAVE};
pub(crate) use features::{Wanted, enter};
pub use frame::Frame;
pub(crate) use frame::style_of;
pub use painter::Painter;
