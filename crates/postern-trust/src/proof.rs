//! The check before every call, and the value that shows it was made.

use crate::{Asker, Broker, Capability, Caps, Origin, PaneId, Place};
use std::marker::PhantomData;

#[derive(Clone, Debug)]
pub enum Principal {
    /// The user, on the owner's socket.
    Owner,
    /// An installed plugin, with the permissions that the user accepted.
    Installed(Caps),
    /// An in-band or socket caller. It holds what it asked for, as far as a live grant still covers it.
    Guest { asker: Asker, asked: Caps },
}

/// What a method needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Being a plugin at all.
    Nothing,
    /// Being an installed plugin.
    Installation,
    Holding(Capability),
    Either(Capability, Capability),
    ReadScreen,
    ReadHistory,
    Type,
}

impl Need {
    /// The capabilities that meet the need for any target, and those that meet it only in the holder's own tab.
    pub fn met_by(self) -> (Caps, Caps) {
        use Capability::{PanesRead, ScreenRead, ScrollbackRead, ShellType, TerminalWrite};
        match self {
            Self::Nothing | Self::Installation => (Caps::NONE, Caps::NONE),
            Self::Holding(capability) => (capability.into(), Caps::NONE),
            Self::Either(first, second) => (Caps::from_iter([first, second]), Caps::NONE),
            Self::ReadScreen => (PanesRead.into(), Caps::from_iter([ScreenRead, ScrollbackRead])),
            Self::ReadHistory => (PanesRead.into(), ScrollbackRead.into()),
            Self::Type => (TerminalWrite.into(), ShellType.into()),
        }
    }

    /// The least that meets the need.
    pub fn least(self, in_own_tab: bool) -> Option<Capability> {
        let (anywhere, nearby) = self.met_by();
        match self {
            Self::Either(first, _) => Some(first),
            _ => nearby.iter().find(|_| in_own_tab).or_else(|| anywhere.iter().next()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// With the least capability that would have allowed the call.
    Missing(Capability),
    NoGrant,
    NotInstalled,
}

/// One turn of the host's work. A [`Proof`] borrows it, and so cannot be kept for later.
#[derive(Default)]
pub struct Turn(PhantomData<()>);

/// Shows that the broker allowed one call on one target. Nothing else can make one.
#[derive(Debug)]
pub struct Proof<'turn> {
    pane: Option<PaneId>,
    used: Option<Capability>,
    held: Caps,
    turn: PhantomData<&'turn Turn>,
}

impl Proof<'_> {
    pub fn pane(&self) -> Option<PaneId> {
        self.pane
    }

    /// The capability that allowed the call.
    pub fn used(&self) -> Option<Capability> {
        self.used
    }

    /// All that the caller holds, which decides the fields that it may see.
    pub fn held(&self) -> Caps {
        self.held
    }
}

impl Broker {
    pub fn caps_of(&self, principal: &Principal) -> Option<Caps> {
        match principal {
            Principal::Owner => Some(Caps::ALL),
            Principal::Installed(accepted) => {
                Some(accepted.with(Caps::from_iter([Capability::Notify, Capability::Ui])))
            }
            Principal::Guest { asker, asked } => self.held(asker).map(|held| held.within(*asked)),
        }
    }

    /// With no `target`, only a capability that reaches every pane will do.
    pub fn check<'turn>(
        &self,
        _: &'turn Turn,
        principal: &Principal,
        need: Need,
        target: Option<Place>,
    ) -> Result<Proof<'turn>, Refusal> {
        let nearby = match principal {
            // From another host, "its own tab" is only the pane that it speaks through.
            Principal::Guest { asker: Asker { place: Some(own), origin, .. }, .. } => {
                target.is_some_and(|target| target == *own || *origin == Origin::Local && target.tab == own.tab)
            }
            _ => false,
        };
        let missing = need.least(nearby).map(Refusal::Missing);
        let held = self.caps_of(principal).ok_or(missing.unwrap_or(Refusal::NoGrant))?;
        let (anywhere, in_own_tab) = need.met_by();
        let used = held.within(if nearby { anywhere.with(in_own_tab) } else { anywhere }).iter().next();
        match (missing, used) {
            (Some(refusal), None) => Err(refusal),
            _ if need == Need::Installation && !matches!(principal, Principal::Installed(_)) => {
                Err(Refusal::NotInstalled)
            }
            _ => Ok(Proof { pane: target.map(|target| target.pane), used, held, turn: PhantomData }),
        }
    }
}
