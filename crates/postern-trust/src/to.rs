//! The purposes that a [`Proof`](crate::Proof) can be for, each a type, so that one cannot stand in for another.

use crate::{Capability, Need};

pub trait Purpose {
    const NEED: Need;
}

macro_rules! purposes {
    ($($name:ident => $need:expr,)*) => {$(
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Purpose for $name {
            const NEED: Need = $need;
        }
    )*};
}

purposes! {
    Connect => Need::Nothing,
    Store => Need::Installation,
    Administer => Need::Ownership,
    Read => Need::ReadScreen,
    ReadHistory => Need::ReadHistory,
    Type => Need::Type,
    Follow => Need::Follow,
    Arrange => Need::Arrange,
    Switch => Need::Either(Capability::Arrange, Capability::Run),
    Run => Need::Holding(Capability::Run),
    List => Need::Holding(Capability::WorkspaceRead),
    Prompt => Need::Holding(Capability::PromptInject),
    ReadConversation => Need::Holding(Capability::SessionRead),
    Notify => Need::Holding(Capability::Notify),
    Show => Need::Holding(Capability::Ui),
    Fetch => Need::Holding(Capability::NetRequest),
    UseTools => Need::Holding(Capability::McpTools),
    Register => Need::Either(Capability::Ui, Capability::McpTools),
    ReadBuffers => Need::Holding(Capability::PanesRead),
    WriteBuffers => Need::Holding(Capability::TerminalWrite),
}
