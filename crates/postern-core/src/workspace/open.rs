//! Opening a pane and starting its program.

use super::WorkspaceId;
use super::lost::Loss;
use super::pane::{Ending, Opener, Starting};
use crate::caller::{CallId, Holder};
use crate::{CallerId, Effect, FolderFailure, Host, Spawn, StartError, Started, Then};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, ProcessId};
use postern_vt::Size;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub(crate) enum Placement {
    /// With no name, it is numbered. With no size, it takes the front workspace's.
    Workspace {
        name: Option<String>,
        size: Option<Size>,
    },
    /// For the caller of this name and origin.
    OwnWorkspace {
        name: String,
        owner: (String, String),
    },
    Tab(WorkspaceId),
    Split {
        of: PaneId,
        across: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub if_folder_fails: FolderFailure,
    pub environment_of: Option<ProcessId>,
    pub tab_name: Option<String>,
    /// The pane stays, with its text, when its program ends.
    pub keep: bool,
    pub opened_by: Option<Holder>,
    /// If this call is cancelled before the program has started, it never does.
    pub call: Option<CallId>,
}

impl Host {
    /// A new tab in the front workspace, or the first workspace.
    pub(crate) fn tab_placement(&self) -> Placement {
        self.front().map_or(Placement::Workspace { name: None, size: None }, Placement::Tab)
    }

    /// A new tab in the workspace of this pane.
    pub(crate) fn tab_placement_beside(&self, pane: Option<PaneId>) -> Placement {
        pane.and_then(|pane| self.workspace_of(pane)).map_or(self.tab_placement(), Placement::Tab)
    }

    /// Prepares for a client: finds the named workspace, or the last used, making it if need be, and opens `command`
    /// in a new tab. `done` is given the pane to show. `folder` is the client's own, by the path that it knows it by.
    pub fn attach(
        &mut self,
        (name, size): (Option<String>, Size),
        command: Vec<String>,
        (client, folder): (ProcessId, Option<PathBuf>),
        done: impl FnOnce(Result<PaneId, StartError>) + Send + 'static,
    ) {
        let found = name.as_ref().map_or(self.front(), |name| self.workspace_named(name));
        if let Some(id) = found {
            self.resize(id, size);
        }
        if let Some(workspace) = found.and_then(|id| self.workspace(id))
            && command.is_empty()
        {
            return done(Ok(workspace.tab().focus()));
        }
        let placement = found.map_or(Placement::Workspace { name, size: Some(size) }, Placement::Tab);
        let mut launch = Launch { command, ..Launch::default() };
        launch.folder = folder.or_else(|| self.probe.working_folder(client.pid)).unwrap_or_default();
        if launch.command.is_empty() {
            launch.if_folder_fails = FolderFailure::StartAtHome;
        } else {
            launch.environment_of = Some(client);
        }
        self.open_pane(placement, launch, |_, opened| done(opened));
    }

    /// Opens a shell for the user, who sees any failure as a notice. It has the focus at once, for keys typed ahead.
    pub(crate) fn open_for_user(&mut self, placement: Placement) {
        let folder = self.folder_beside(&placement);
        let launch = Launch { folder, if_folder_fails: FolderFailure::StartAtHome, ..Launch::default() };
        let report = |host: &mut Host, opened: Result<PaneId, StartError>| {
            if let Err(problem) = opened {
                host.notify("", &problem.to_string(), Tone::Error);
            }
        };
        if let Some(pane) = self.open_pane(placement, launch, report) {
            self.focus(pane);
        }
    }

    /// The folder of the pane that a new one would open beside.
    pub(crate) fn folder_beside(&mut self, placement: &Placement) -> PathBuf {
        let beside = match *placement {
            Placement::Split { of, .. } => Some(of),
            Placement::Tab(id) => self.workspace(id).map(|workspace| workspace.tab().focus()),
            Placement::Workspace { .. } | Placement::OwnWorkspace { .. } => self.focused_pane(),
        };
        beside.and_then(|pane| self.folder_of(pane)).unwrap_or_else(|| self.settings.home.clone())
    }

    fn folder_of(&mut self, pane: PaneId) -> Option<PathBuf> {
        self.look_at_folder(pane);
        Some(self.pane(pane)?.folder.clone())
    }

    /// Where a caller's new pane starts unless it names a folder. `None` leaves that to the pane's neighbour.
    pub(crate) fn callers_folder(&mut self, caller: CallerId, holder: &Holder) -> Result<Option<PathBuf>, Error> {
        let Some(process) = self.callers.get(&caller).and_then(|caller| caller.surroundings.folder_of) else {
            return Ok(holder.own_pane().and_then(|pane| self.folder_of(pane)));
        };
        match self.probe.working_folder(process.pid) {
            Some(folder) => Ok(Some(folder)),
            None => {
                Err(Error::invalid("cwd: the caller's own folder has been deleted, or cannot be seen; name another"))
            }
        }
    }

    /// The absolute path of a folder that a caller names. `~` is the user's home, and the base is the caller's folder.
    pub(crate) fn folder_named_by(
        &mut self,
        caller: CallerId,
        holder: &Holder,
        named: &Path,
    ) -> Result<PathBuf, Error> {
        if let Ok(below_home) = named.strip_prefix("~") {
            return Ok(self.settings.home.join(below_home));
        }
        if named.is_absolute() {
            return Ok(named.into());
        }
        let base = match holder {
            Holder::Plugin(id) => self.installed(id).ok().map(|plugin| plugin.installed.dir.clone()),
            _ if holder.is_local() || self.is_on_socket(caller) => self.callers_folder(caller, holder)?,
            _ => None,
        };
        let base = base.ok_or(Error::invalid("cwd: expected an absolute path, as the caller has no folder here"))?;
        Ok(base.join(named))
    }

    /// The pane is in the background. `done` is called once its program has started or failed to.
    pub(crate) fn open_pane(
        &mut self,
        placement: Placement,
        launch: Launch,
        done: impl FnOnce(&mut Host, Result<PaneId, StartError>) + Send + 'static,
    ) -> Option<PaneId> {
        let id = match self.add_pane(placement, launch.folder.clone(), launch.tab_name.clone()) {
            Ok(id) => id,
            Err(reason) => {
                done(self, Err(StartError::Refused(reason.into())));
                return None;
            }
        };
        let started = move |host: &mut Host, started: Result<Started, StartError>| {
            match &started {
                Ok(Started::AsAsked) => {}
                Ok(Started::Elsewhere(folder, problem)) => host.tell_of_other_folder(id, folder, problem),
                Err(_) => host.close_pane(id),
            }
            done(host, started.map(|_| id));
        };
        self.spawn(id, launch, started);
        Some(id)
    }

    /// Starts a shell in a pane of the saved layout. What cannot come back now stays in that layout.
    pub(super) fn restore_pane(&mut self, id: PaneId) {
        let Some(saved_folder) = self.pane(id).map(|pane| pane.folder.clone()) else { return };
        let launch =
            Launch { folder: saved_folder.clone(), if_folder_fails: FolderFailure::StartAtHome, ..Launch::default() };
        self.spawn(id, launch, move |host, started| match started {
            Ok(Started::AsAsked) => {}
            Ok(Started::Elsewhere(folder, problem)) => {
                host.tell_of_other_folder(id, &folder, &problem);
                if let Some(pane) = host.panes.get_mut(&id) {
                    pane.awaited_folder = Some(saved_folder);
                }
            }
            Err(problem) if host.pane(id).is_some() => {
                let news = format!("a pane could not be restored, and stays in the saved layout: {problem}");
                host.notify("", &news, Tone::Error);
                host.lose_pane(id, Loss::NotRestored);
            }
            Err(_) => {}
        });
    }

    fn tell_of_other_folder(&mut self, id: PaneId, folder: &Path, problem: &str) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let asked = std::mem::replace(&mut pane.folder, folder.into());
        let lost = if asked.as_os_str().is_empty() { "its folder".into() } else { asked.to_string_lossy() };
        let news = format!("pane {} started in {}, as it cannot enter {lost}: {problem}", id.0, folder.display());
        self.notify("", &news, Tone::Error);
        self.layout_changed();
    }

    fn spawn(
        &mut self,
        id: PaneId,
        launch: Launch,
        done: impl FnOnce(&mut Host, Result<Started, StartError>) + Send + 'static,
    ) {
        let Launch { command, folder, if_folder_fails, environment_of, keep, opened_by, call, .. } = launch;
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.starting = Some(Starting { call });
        pane.opener = opened_by.map(|holder| Opener { holder, at: self.now });
        pane.ending = match (keep, command.is_empty()) {
            (true, _) => Ending::Keep,
            (false, true) => Ending::Close,
            (false, false) => Ending::Report,
        };
        let spawn = Spawn { pane: id, command, folder, if_folder_fails, environment_of, size: pane.terminal.size() };
        let then = Then::new(move |host, started: Result<Started, StartError>| {
            let Some(pane) = host.panes.get_mut(&id) else {
                return done(host, Err(StartError::Refused("the pane was closed before its program started".into())));
            };
            pane.starting = None;
            let has_started = started.is_ok();
            if has_started {
                host.look_at_processes(id);
                host.note_activity(id, true);
            }
            done(host, started);
        });
        self.effects.push(Effect::Spawn(spawn, then));
    }

    /// Closes the pane that a cancelled call was still starting.
    pub(crate) fn abandon_start(&mut self, call: CallId) {
        let is_its_pane = |starting: &Starting| starting.call == Some(call);
        if let Some(pane) = self.panes.values().find(|pane| pane.starting.as_ref().is_some_and(is_its_pane)) {
            self.close_pane(pane.place.pane);
        }
    }
}
