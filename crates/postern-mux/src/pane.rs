//! One terminal, and what the user is told of it.

use postern_base::{Confinement, PaneId, Place, TabId};
use postern_vt::Terminal;
use std::path::{Path, PathBuf};

pub struct Pane {
    pub(crate) id: PaneId,
    pub(crate) tab: TabId,
    pub(crate) terminal: Terminal,
    pub(crate) folder: PathBuf,
    /// The saved folder that it could not start in. It stays saved until the pane goes to another.
    pub(crate) awaited_folder: Option<PathBuf>,
    pub(crate) confinement: Option<Confinement>,
    pub(crate) given_title: Option<String>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) has_news: bool,
    pub(crate) was_chosen: bool,
}

impl Pane {
    pub fn id(&self) -> PaneId {
        self.id
    }

    pub fn place(&self) -> Place {
        Place { tab: self.tab, pane: self.id }
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    /// Its program's folder when last looked at, or else the one that it started in.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The mux only keeps this, and saves it with the layout.
    pub fn confinement(&self) -> Option<&Confinement> {
        self.confinement.as_ref()
    }

    /// The title that it was given, or else the one that its program set. It may be empty.
    pub fn title(&self) -> &str {
        self.given_title.as_deref().unwrap_or(self.terminal.title().trim())
    }

    /// Once its program has ended. For a signal it is 128 more than the signal's number.
    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    /// Whether something has happened in it since it last had the user's keyboard.
    pub fn has_news(&self) -> bool {
        self.has_news
    }

    /// Whether the user has ever gone to it by their own hand.
    pub fn was_chosen(&self) -> bool {
        self.was_chosen
    }

    pub(crate) fn folder_to_save(&self) -> &Path {
        self.awaited_folder.as_deref().unwrap_or(&self.folder)
    }
}
