//! The three ways in. Each finds out who is calling and hands whole messages to `dispatch`.

mod inband;
mod installed;
mod owner;
mod socket;
mod token;

pub(crate) use inband::PaneChannel;
pub use installed::{Stream, initialize_params};
pub use owner::OwnerRequest;
pub use socket::Peer;
pub(crate) use token::Token;
