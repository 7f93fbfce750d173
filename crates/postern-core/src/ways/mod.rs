//! The three ways in. Each finds out who is calling and hands whole messages to `dispatch`.

mod inband;
mod installed;
mod owner;
mod socket;
mod token;

pub(crate) use inband::PaneChannel;
pub use installed::{Stream, initialize_params};
pub use owner::OwnerRequest;
pub(crate) use socket::SocketLink;
pub use socket::{NOT_IN_A_PANE, Peer, SocketRole};
pub(crate) use token::Token;
