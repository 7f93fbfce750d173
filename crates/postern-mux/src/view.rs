//! What one client is looking at.

use postern_base::{PaneId, TabId};
use postern_vt::Size;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ViewId(pub u32);

/// The last view to be detached stays, and the next client takes it over. So there is always one.
pub struct View {
    pub(crate) id: ViewId,
    pub(crate) is_attached: bool,
    /// The user's keyboard is in this client's window.
    pub(crate) has_keyboard: bool,
    pub(crate) size: Size,
    /// The tabs that it has shown, of which the last is on show.
    pub(crate) history: Vec<TabId>,
    /// The pane of the last `ViewFocused`.
    pub(crate) announced: Option<PaneId>,
}

impl View {
    pub(crate) fn new(id: ViewId, size: Size) -> Self {
        Self { id, is_attached: false, has_keyboard: true, size, history: Vec::new(), announced: None }
    }

    pub fn id(&self) -> ViewId {
        self.id
    }

    pub fn is_attached(&self) -> bool {
        self.is_attached
    }

    /// The area that it has for panes.
    pub fn size(&self) -> Size {
        self.size
    }

    /// `None` only while there are no tabs at all.
    pub fn tab(&self) -> Option<TabId> {
        self.history.last().copied()
    }
}
