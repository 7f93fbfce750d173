//! What a call needs, and which capabilities meet that, how far.

use crate::{Capability, Caps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Being a plugin at all.
    Nothing,
    /// Being an installed plugin.
    Installation,
    /// Being the user.
    Ownership,
    Holding(Capability),
    Either(Capability, Capability),
    ReadScreen,
    ReadHistory,
    Type,
    /// Seeing a pane's status.
    Follow,
    Arrange,
}

/// The capabilities that meet a need, by the panes that they meet it for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub anywhere: Caps,
    pub own_tab: Caps,
    /// The panes that the holder opened.
    pub opened: Caps,
}

impl Reach {
    pub fn all(self) -> Caps {
        self.anywhere.with(self.own_tab).with(self.opened)
    }
}

impl Need {
    pub fn reach(self) -> Reach {
        use Capability::{
            Arrange, PanesRead, Run, ScreenRead, ScrollbackRead, ShellType, TerminalWrite, WorkspaceRead,
        };
        let on_panes = |anywhere: Capability, own_tab: &[Capability]| Reach {
            anywhere: anywhere.into(),
            own_tab: own_tab.iter().copied().collect(),
            opened: Run.into(),
        };
        match self {
            Self::Nothing | Self::Installation | Self::Ownership => Reach::default(),
            Self::Holding(capability) => Reach { anywhere: capability.into(), ..Reach::default() },
            Self::Either(first, second) => Reach { anywhere: Caps::from_iter([first, second]), ..Reach::default() },
            Self::ReadScreen => on_panes(PanesRead, &[ScreenRead, ScrollbackRead]),
            Self::ReadHistory => on_panes(PanesRead, &[ScrollbackRead]),
            Self::Type => on_panes(TerminalWrite, &[ShellType]),
            Self::Follow => on_panes(WorkspaceRead, &[]),
            Self::Arrange => on_panes(Arrange, &[]),
        }
    }

    /// The least that meets the need, for a pane in the holder's own tab or for any.
    pub fn least(self, is_in_own_tab: bool) -> Option<Capability> {
        let reach = self.reach();
        match self {
            Self::Either(first, _) => Some(first),
            _ if is_in_own_tab && reach.own_tab != Caps::NONE => reach.own_tab.iter().next(),
            _ => reach.anywhere.iter().next(),
        }
    }
}
