//! What one client sees, and where its input goes. No I/O.
//!
//! The screen is one stack of layers (`layers`). It is painted from the bottom up, and input is offered from the top down.

mod card;
mod client;
mod compose;
mod config;
mod copy;
mod dialog;
mod editor;
mod input;
mod layers;
mod output;
mod overlay;
mod panel;
mod status;
mod text;
mod theme;

pub use card::card_text;
pub use client::{Request, Ui};
pub use config::Config;
pub use output::{Features, Frame, LEAVE, Painter};
pub use overlay::AuditEntry;
