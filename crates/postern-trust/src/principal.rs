//! Whose permissions a call uses.

use crate::{Asker, Confined, Origin, PaneId, Permissions};

/// It outlives a connection, so that work that ends later can be checked again.
#[derive(Clone, Debug)]
pub enum Principal {
    /// The user: at the keyboard, or outside every pane.
    Owner,
    /// The installed plugin with this id.
    Plugin(String),
    /// An in-band or socket caller. It holds what it asked for, as far as a live grant still covers it.
    Guest { asker: Asker, asked: Permissions },
}

/// A principal's name and origin, as the audit log has them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Who {
    pub name: String,
    pub origin: String,
}

impl Who {
    pub fn new(name: &str, origin: &str) -> Self {
        Self { name: name.into(), origin: origin.into() }
    }

    /// The origin of whatever runs in a pane that is confined to this project.
    pub fn confined_origin(project: &str) -> String {
        format!("confined to {project}")
    }
}

impl Asker {
    pub fn who(&self) -> Who {
        let origin = match self.confined_to() {
            Some(project) if self.origin == Origin::Local => Who::confined_origin(project),
            _ => self.origin.to_string(),
        };
        Who { name: self.name.clone(), origin }
    }
}

impl Principal {
    pub fn is_owner(&self) -> bool {
        matches!(self, Self::Owner)
    }

    pub fn asker(&self) -> Option<&Asker> {
        if let Self::Guest { asker, .. } = self { Some(asker) } else { None }
    }

    pub fn confined(&self) -> Option<&Confined> {
        self.asker()?.confined.as_ref()
    }

    /// The pane that it runs in, or speaks through.
    pub fn own_pane(&self) -> Option<PaneId> {
        Some(self.asker()?.place?.pane)
    }

    pub fn is_local(&self) -> bool {
        self.asker().is_none_or(|asker| asker.origin == Origin::Local)
    }

    /// Whether it is on another host, and this is the pane that it speaks through.
    pub fn types_through_relay_of(&self, pane: PaneId) -> bool {
        self.own_pane() == Some(pane) && !self.is_local()
    }

    /// Whether the two have the same grants, and so the same panes of their own.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Plugin(ours), Self::Plugin(theirs)) => ours == theirs,
            (Self::Guest { asker: ours, .. }, Self::Guest { asker: theirs, .. }) => {
                let is_same_program = ours.origin == theirs.origin && ours.program == theirs.program;
                let confinement = |asker: &Asker| asker.confined.clone().map(|confined| confined.confinement);
                let is_same_place = ours.tab() == theirs.tab() && confinement(ours) == confinement(theirs);
                is_same_program && is_same_place && ours.names().contains(&theirs.name.as_str())
            }
            _ => false,
        }
    }

    pub fn who(&self) -> Who {
        match self {
            Self::Owner => Who::new("cli", "owner"),
            Self::Plugin(id) => Who::new(id, "installed"),
            Self::Guest { asker, .. } => asker.who(),
        }
    }
}
