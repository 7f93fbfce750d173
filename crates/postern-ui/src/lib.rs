//! What one client sees, and where its input goes. No I/O.
//!
//! The screen is a stack: panes, chrome, the plugin panel, overlays, and a trusted dialog on top. It is painted
//! from the bottom up (`compose`), and input is offered from the top down (`input`).

mod card;
mod client;
mod compose;
mod config;
mod copy;
mod dialog;
mod editor;
mod input;
mod output;
mod overlay;
mod panel;
mod status;
mod text;
mod theme;

pub use card::card_text;
pub use client::{Request, Ui};
pub use config::{ACTIONS, Config};
pub use output::{Features, Frame, LEAVE, Painter};
pub use overlay::AuditEntry;
