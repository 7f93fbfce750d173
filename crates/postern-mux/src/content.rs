//! What is in a pane, and what panes, tabs and workspaces are called.

use crate::{Error, Event, Mux, Result, WorkspaceId, checked_name};
use postern_base::{Confinement, PaneId, TabId, cut};
use std::path::PathBuf;

const TITLE_CHARS: usize = 1024;

impl Mux {
    /// Takes a program's output, and returns what that asks of the host. Changed cells make no event: a terminal has a
    /// version of its own.
    pub fn feed(&mut self, id: PaneId, bytes: &[u8]) -> Result<Vec<postern_vt::Event>> {
        let pane = self.pane_mut(id)?;
        pane.terminal.feed(bytes);
        let asked = pane.terminal.take_events();
        if pane.given_title.is_none() && asked.iter().any(|event| matches!(event, postern_vt::Event::TitleChanged)) {
            self.events.push(Event::PaneTitled(id));
        }
        Ok(asked)
    }

    pub fn end_synchronized_update(&mut self, id: PaneId) -> Result<()> {
        self.pane_mut(id)?.terminal.end_synchronized_update();
        Ok(())
    }

    /// Does a small step of it. Returns whether more is left.
    pub fn compress_history(&mut self, id: PaneId) -> Result<bool> {
        Ok(self.pane_mut(id)?.terminal.compress_history())
    }

    pub fn clear_history(&mut self, id: PaneId) -> Result<()> {
        self.pane_mut(id)?.terminal.clear_history();
        Ok(())
    }

    /// Gives the pane an empty terminal.
    pub fn reset_terminal(&mut self, id: PaneId) -> Result<()> {
        self.pane_mut(id)?.terminal = self.new_terminal(self.pane(id)?.terminal.size());
        self.events.push(Event::PaneTitled(id));
        Ok(())
    }

    /// The pane's program has ended. Its text stays, the mouse is the user's again, and there is no cursor.
    pub fn mark_exited(&mut self, id: PaneId, code: i32) -> Result<()> {
        let pane = self.pane_mut(id)?;
        pane.exit_code = Some(code);
        pane.terminal.feed(b"\x18\x1b[?9;25;1000;1002;1003;2026l");
        self.events.push(Event::PaneExited(id, code));
        Ok(())
    }

    /// Another program takes over the pane, and finds its text as it is and its modes as new.
    pub fn hand_over(&mut self, id: PaneId) -> Result<()> {
        self.pane_mut(id)?.terminal.hand_over();
        Ok(())
    }

    pub fn set_confinement(&mut self, id: PaneId, confinement: Option<Confinement>) -> Result<()> {
        let pane = self.pane_mut(id)?;
        if pane.confinement != confinement {
            pane.confinement = confinement;
            self.events.push(Event::PaneConfined(id));
        }
        Ok(())
    }

    /// Empties the pane for a new program.
    pub fn restart(&mut self, id: PaneId, folder: PathBuf) -> Result<()> {
        self.reset_terminal(id)?;
        self.pane_mut(id)?.exit_code = None;
        self.events.push(Event::PaneRestarted(id));
        self.set_folder(id, folder)
    }

    /// Notes that the pane has news, unless the user's keyboard is in it.
    pub fn mark_news(&mut self, id: PaneId) -> Result<()> {
        if self.keyboard != Some(id) && !std::mem::replace(&mut self.pane_mut(id)?.has_news, true) {
            self.events.push(Event::PaneMarked(id));
        }
        Ok(())
    }

    pub fn set_folder(&mut self, id: PaneId, folder: PathBuf) -> Result<()> {
        let pane = self.pane_mut(id)?;
        if pane.folder != folder {
            pane.folder = folder;
            pane.awaited_folder = None;
            self.events.push(Event::PaneChangedFolder(id));
        }
        Ok(())
    }

    /// The pane could not start in its folder, which stays in the saved layout all the same.
    pub fn set_stand_in_folder(&mut self, id: PaneId, folder: PathBuf) -> Result<()> {
        let awaited = self.pane(id)?.folder_to_save().to_owned();
        self.set_folder(id, folder)?;
        self.pane_mut(id)?.awaited_folder = Some(awaited);
        Ok(())
    }

    /// It stands in place of its program's titles. An empty one gives those back.
    pub fn set_title(&mut self, id: PaneId, title: &str) -> Result<()> {
        let title = title.trim();
        if cut(title, TITLE_CHARS) != title {
            return Err(Error::TitleTooLong);
        }
        self.pane_mut(id)?.given_title = if title.is_empty() { None } else { Some(title.into()) };
        self.events.push(Event::PaneTitled(id));
        Ok(())
    }

    /// An empty name takes its name away.
    pub fn rename_tab(&mut self, id: TabId, name: &str) -> Result<()> {
        self.tab_mut(id)?.name = checked_name(name)?;
        self.events.push(Event::TabRenamed(id));
        Ok(())
    }

    pub fn rename_workspace(&mut self, id: WorkspaceId, name: &str) -> Result<()> {
        let name = checked_name(name)?.ok_or(Error::NameEmpty)?;
        if self.workspace_named(&name).is_ok_and(|other| other.id != id) {
            return Err(Error::NameTaken);
        }
        self.workspace_mut(id)?.name = name;
        self.events.push(Event::WorkspaceRenamed(id));
        Ok(())
    }
}
