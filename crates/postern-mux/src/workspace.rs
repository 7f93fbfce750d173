//! Tabs that belong together.

use crate::step;
use postern_base::TabId;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkspaceId(pub u32);

/// Two words by which whoever made a workspace finds it again, whatever it is then called.
pub type Claim = (String, String);

/// Never empty: it closes with its last tab.
pub struct Workspace {
    pub(crate) id: WorkspaceId,
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(crate) claim: Option<Claim>,
    /// In the order of their numbers.
    pub(crate) tabs: Vec<TabId>,
    /// The same, from least to most recently chosen.
    pub(crate) recent: Vec<TabId>,
}

impl Workspace {
    pub fn id(&self) -> WorkspaceId {
        self.id
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where its first pane started.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn claim(&self) -> Option<&Claim> {
        self.claim.as_ref()
    }

    /// In the order of their numbers.
    pub fn tabs(&self) -> &[TabId] {
        &self.tabs
    }

    /// The tab that was chosen last, which a view that comes here shows.
    pub fn current_tab(&self) -> TabId {
        *self.recent.last().expect("a workspace has a tab")
    }

    /// The tab that many places on, going round at the ends.
    pub fn tab_after(&self, tab: TabId, places: isize) -> TabId {
        step(&self.tabs, tab, places)
    }
}
