//! What has changed. The screen, plugins and saving all follow these, so nothing is marked as changed by hand.

use crate::{ViewId, WorkspaceId};
use postern_base::{PaneId, TabId};
use postern_vt::Size;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    WorkspaceOpened(WorkspaceId),
    WorkspaceRenamed(WorkspaceId),
    /// Another tab is its current one.
    WorkspaceSelected(WorkspaceId, TabId),
    WorkspaceClosed(WorkspaceId),

    TabOpened(TabId, WorkspaceId),
    TabRenamed(TabId),
    /// It has another number, or is in another workspace.
    TabMoved(TabId, WorkspaceId),
    /// Its layout has changed, or whether it is zoomed or synchronized.
    TabArranged(TabId),
    TabFocused(TabId, PaneId),
    TabClosed(TabId),

    PaneOpened(PaneId, TabId),
    /// It is now in this other tab.
    PaneMoved(PaneId, TabId),
    PaneResized(PaneId, Size),
    PaneTitled(PaneId),
    PaneChangedFolder(PaneId),
    /// Whether it is confined, or how, has changed.
    PaneConfined(PaneId),
    /// Whether it has news for the user has changed.
    PaneMarked(PaneId),
    /// Its program has ended with this code.
    PaneExited(PaneId, i32),
    PaneRestarted(PaneId),
    PaneClosed(PaneId),

    ViewAttached(ViewId),
    /// What is typed in this view now goes to this pane.
    ViewFocused(ViewId, PaneId),
    /// It is the one that was used last.
    ViewUsed(ViewId),
    ViewDetached(ViewId),
    /// The user's keyboard has left one pane, or come to another, or both.
    KeyboardMoved {
        from: Option<PaneId>,
        to: Option<PaneId>,
    },

    BuffersChanged,
    /// Some panes that were kept for the next start no longer are, or one no longer has the focus there.
    LossesForgotten,
}

impl Event {
    /// Whether [`Mux::layout_to_save`](crate::Mux::layout_to_save) may now give something else.
    pub fn bears_on_saved_layout(&self) -> bool {
        !matches!(
            self,
            Self::PaneResized(..)
                | Self::PaneTitled(_)
                | Self::PaneMarked(_)
                | Self::PaneExited(..)
                | Self::KeyboardMoved { .. }
                | Self::BuffersChanged
        )
    }
}
