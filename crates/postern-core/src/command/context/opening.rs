//! Starting and ending programs.

use super::{Context, PaneFor, Wanted};
use crate::callers::Pause;
use crate::command::{Outcome, Start, Stop};
use crate::keyboard;
use crate::launch::{self, AfterStart, Focus, Launch};
use crate::{Confining, FolderFailure, PaneRef, covering};
use postern_mux::{NewWorkspace, Placement};
use postern_plugin::rpc::Error;
use postern_trust::{Capability, Extras, Origin, PaneId, Principal, Proof, to};
use std::path::{Path, PathBuf};

/// What is to be opened, and where.
pub(crate) struct Opening {
    pub placement: Placement,
    /// For a placement that makes a tab.
    pub tab_name: Option<String>,
    pub start: Start,
}

impl<'turn> Context<'turn> {
    /// For starting a program beside a pane, which may be any.
    pub(crate) fn run_beside(&mut self, named: Option<PaneRef>) -> Result<(Proof<'turn, to::Run>, PaneId), Stop> {
        let proof = self.allow()?;
        Ok((proof, self.host.mux().pane(self.pane_named(named)?)?.id()))
    }

    /// For starting a program in a new tab: of the workspace with that name, made if need be, or else of that pane's.
    pub(crate) fn run_in_tab(
        &mut self,
        workspace: Option<String>,
        beside: Option<PaneRef>,
    ) -> Result<(Proof<'turn, to::Run>, Placement), Stop> {
        // A script that sets up a workspace goes on to look at it.
        if workspace.is_some() {
            self.will_also_want(Capability::WorkspaceRead);
        }
        let proof = self.allow()?;
        if beside.is_some() {
            self.host.mux().pane(self.pane_named(beside)?)?;
        }
        if workspace.as_deref().is_some_and(|name| name.trim().is_empty()) {
            return Err(Error::invalid("workspace: expected a name").into());
        }
        let placement = match workspace.as_deref().map(|name| self.host.mux().workspace_named(name)) {
            Some(Ok(found)) => Placement::Tab(found.id()),
            Some(Err(_)) => Placement::Workspace(NewWorkspace { name: workspace, ..NewWorkspace::default() }),
            None => launch::tab_beside(self.host, self.pane_named(beside).ok()),
        };
        Ok((proof, placement))
    }

    /// Where the caller's new pane starts unless it names a folder. `None` leaves that to the pane's neighbour.
    pub(super) fn callers_folder(&mut self) -> Result<Option<PathBuf>, Error> {
        // A command knows its folder by the path that its shell came by, symlinks and all.
        if let Some(folder) =
            self.params["postern:folder"].as_str().filter(|folder| folder.starts_with('/') && self.is_on_socket())
        {
            return Ok(Some(folder.into()));
        }
        let Some(process) = self.call().surroundings.folder_of else {
            return Ok(self.principal().own_pane().and_then(|pane| launch::folder_of(self.host, pane)));
        };
        let folder = self.host.desk.programs.probe().working_folder(process.pid);
        folder
            .map(Some)
            .ok_or(Error::invalid("cwd: the caller's own folder has been deleted, or cannot be seen; name another"))
    }

    /// The absolute path of a folder that the caller names. `~` is the user's home, and the base is the caller's folder.
    pub(super) fn folder_named(&mut self, named: &Path) -> Result<PathBuf, Error> {
        if let Ok(below_home) = named.strip_prefix("~") {
            return Ok(self.host.settings.home.join(below_home));
        }
        if named.is_absolute() {
            return Ok(named.into());
        }
        let base = match self.principal() {
            _ if self.is_by_hand() => self.call().active_pane.and_then(|pane| launch::folder_of(self.host, pane)),
            Principal::Plugin(id) => self.host.plugins.get(id).ok().map(|plugin| plugin.installed().dir.clone()),
            principal if principal.is_local() || self.is_on_socket() => self.callers_folder()?,
            _ => None,
        };
        Ok(base.ok_or(Error::invalid("cwd: expected an absolute path, as the caller has no folder here"))?.join(named))
    }

    fn launch_of(&self, command: Vec<String>, folder: PathBuf, keep: bool) -> Launch {
        // A shell is the user's to work in, whatever opened it.
        let environment_of = if command.is_empty() { None } else { self.call().surroundings.environment_of };
        let opened_by = Some(self.principal().clone());
        let confining = Confining::as_that_of(self.principal());
        Launch { command, folder, environment_of, keep, opened_by, confining, ..Launch::default() }
    }

    /// Has the program confined as the caller asks. One that is confined itself has no say.
    fn confine(&mut self, launch: &mut Launch, is_wanted: bool, mut extras: Extras) -> Result<(), Error> {
        if !extras.is_empty() && (!is_wanted || launch.confining.is_some()) {
            return Err(match launch.confining {
                Some(_) => {
                    Error::forbidden("what a confined pane opens is confined as it is, and can be given no more")
                }
                None => Error::invalid("params: expected confined with read, write, host and env"),
            });
        }
        if !is_wanted || launch.confining.is_some() {
            return Ok(());
        }
        if let Some(problem) = &self.host.settings.sandbox_problem {
            return Err(Error::unavailable(format!("nothing can be confined here, so nothing was run: {problem}")));
        }
        if extras.hosts.iter().any(|host| postern_confine::network::permission_for(host).is_none()) {
            return Err(Error::invalid("host: expected HOST or HOST:PORT, such as example.com:443"));
        }
        if extras.env.iter().any(|name| name.is_empty() || name.contains('=')) {
            return Err(Error::invalid("env: expected the name of a variable to keep, with no value"));
        }
        for path in extras.read.iter_mut().chain(&mut extras.write) {
            *path = self.folder_named(path.as_ref())?.to_string_lossy().into_owned();
        }
        launch.confining = Some(Confining::with(extras));
        Ok(())
    }

    /// The caller's own pane, if it is a command in the foreground there.
    pub(crate) fn pane_in_callers_hands(&mut self) -> Option<PaneId> {
        let (pane, process) = (self.principal().own_pane()?, self.call().surroundings.folder_of?);
        self.host.look_at_processes(pane);
        let is_in_front = self.host.desk.programs.foreground(pane)?.processes.foreground().any(|one| one.id == process);
        is_in_front.then_some(pane)
    }

    /// Runs a confined program in the place of the caller's pane. The call is answered when that has ended.
    ///
    /// It takes no permission from a caller that could have run the same program there itself, and unconfined.
    pub(crate) fn take_place(&mut self, pane: PaneId, command: Vec<String>, extras: Extras) -> Outcome {
        let caller = self.call().surroundings.folder_of.ok_or(postern_mux::Error::NoSuchPane)?;
        if self.principal().confined().is_some() || self.host.mux().pane(pane)?.confinement().is_some() {
            return Err(Error::invalid("this pane is confined already, and can be given no more from inside").into());
        }
        let is_local = self.principal().asker().is_some_and(|asker| asker.origin == Origin::Local);
        if !is_local || self.host.desk.programs.probe().may_be_sandboxed(caller.pid) {
            self.allow::<to::Run>()?;
        }
        let folder = self.callers_folder()?.unwrap_or_default();
        let opened_by = self.host.desk.programs.launch_of(pane).and_then(|old| old.opened_by);
        let mut launch = Launch { command, folder, environment_of: Some(caller), opened_by, ..Launch::default() };
        self.confine(&mut launch, true, extras)?;
        if let (Some(confining), Ok(pipes)) =
            (&mut launch.confining, serde_json::from_value(self.params["postern:pipes"].clone()))
        {
            confining.pipes = Some((caller, pipes));
        }
        let stop = self.pause(Pause::Work);
        covering::cover(self.host, pane, launch, self.id);
        Err(stop)
    }

    /// The call is answered once the program has started, or has failed to.
    pub(crate) fn open(&mut self, _: &Proof<'_, to::Run>, opening: Opening) -> Outcome {
        let Opening { placement, tab_name, start: Start { background, cwd, keep, confined, further, command } } =
            opening;
        let folder = match &cwd {
            Some(named) => Some(self.folder_named(named)?),
            None if self.is_by_hand() => self.call().active_pane.and_then(|pane| launch::folder_of(self.host, pane)),
            None => self.callers_folder()?,
        };
        let folder = folder.unwrap_or_else(|| launch::folder_beside(self.host, &placement));
        let mut launch = self.launch_of(command, folder, keep);
        self.confine(&mut launch, confined, further.into())?;
        if self.is_by_hand() && cwd.is_none() && launch.command.is_empty() && !confined {
            launch.if_folder_fails = FolderFailure::StartAtHome;
        }
        let pane =
            self.host.desk.mux.open(placement, launch.first_known_folder(), tab_name.as_deref().unwrap_or_default())?;
        // The user's own pane has the focus at once, for keys typed ahead.
        if self.is_by_hand() && !background {
            self.host.desk.mux.choose(self.view(), pane)?;
        }
        launch::start(
            self.host,
            pane,
            launch,
            AfterStart::Open(self.id, if background { Focus::LeftAlone } else { Focus::Wanted }),
        );
        Err(self.pause(Pause::Work))
    }

    pub(crate) fn is_callers_own(&self, pane: PaneId) -> bool {
        self.principal().is_owner() || self.host.desk.programs.opened_by(pane, self.principal()).is_some()
    }

    /// The rest of the user's line would go to whichever program came next.
    fn check_not_typing_in(&self, pane: PaneId) -> Result<(), Error> {
        if !self.is_by_hand() && self.host.mux().active_pane() == Some(pane) && keyboard::user_is_typing(self.host) {
            return Err(Error::unavailable("the user is typing in that pane; try again in a moment"));
        }
        Ok(())
    }

    /// The user confirms the end of any program that the caller did not start. The panes are added to what is `wanted`.
    pub(crate) fn close<P>(&mut self, panes: &[PaneFor<'_, P>], wanted: Wanted) -> Result<(), Stop> {
        if !panes.iter().all(|pane| self.is_callers_own(pane.id())) {
            let ids: Vec<PaneId> = panes.iter().map(PaneFor::id).collect();
            self.confirm(Wanted(wanted.0, format!("{}{}", wanted.1, super::proofs::listed(&ids))))?;
        }
        for pane in panes {
            self.check_not_typing_in(pane.id())?;
        }
        for pane in panes {
            self.host.desk.mux.close(pane.id())?;
        }
        Ok(())
    }

    /// Ends the pane's program and starts another in its place: by default the same one, where it first started.
    pub(crate) fn respawn(
        &mut self,
        pane: &PaneFor<'_, to::Run>,
        command: Vec<String>,
        cwd: Option<PathBuf>,
        confined: bool,
    ) -> Outcome {
        let id = pane.id();
        let old = self.host.desk.programs.launch_of(id).ok_or(postern_mux::Error::NoSuchPane)?;
        let folder = match cwd {
            Some(named) => self.folder_named(&named)?,
            None => old.folder,
        };
        let is_own = self.is_callers_own(id);
        let is_same_again = command.is_empty();
        let mut launch = self.launch_of(if is_same_again { old.command } else { command }, folder, old.keep);
        // A pane is confined for life.
        launch.confining = launch.confining.or(old.confining);
        self.confine(&mut launch, confined, Extras::default())?;
        // The pane stays its opener's only if that starts it again, and it becomes nobody else's.
        launch.opened_by = old.opened_by.filter(|opener| opener.is_same_as(self.principal()));
        if !is_own {
            // The dialog does not show an environment, so the user's command does not get the caller's.
            launch.environment_of = launch.environment_of.filter(|_| !is_same_again);
            let program = if launch.command.is_empty() { "your shell".into() } else { format!("{:?}", launch.command) };
            let detail = format!("pane {}: {program}, in {}", id.0, launch.folder.display());
            self.confirm(Wanted("end a pane's program and start another", detail))?;
        }
        self.check_not_typing_in(id)?;
        let stop = self.pause(Pause::Work);
        let call = self.id;
        launch::abandon(self.host, id);
        self.host.release_program(id);
        self.host.desk.programs.remove(id, &mut self.host.agenda);
        self.host.desk.mux.restart(id, launch.first_known_folder())?;
        launch::start(self.host, id, launch, AfterStart::Respawn(call));
        Err(stop)
    }
}
