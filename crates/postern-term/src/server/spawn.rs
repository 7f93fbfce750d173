//! Starting a pane's program, and hearing later how that went.

use super::source::Source;
use super::wardens::{Channel, PaneWarden};
use super::{Server, environment};
use crate::paths::{self, GUEST_SOCKET};
use mio::Interest;
use postern_confine::orders::{Orders, PaneOrders, Subject};
use postern_core::{Confining, FolderFailure, Spawn, StartError, Started, Writer};
use postern_os::launch::{Failures, Launch, Startup};
use postern_os::{children, inspect};
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use std::ffi::OsString;
use std::io;
use std::rc::Rc;

pub(super) struct Starting {
    /// `None` once a warden runs, which says itself how its program's start went.
    startup: Option<Startup>,
    launch: Launch,
    is_confined: bool,
    pid: i32,
}

impl Server {
    pub(super) fn spawn_pane(&mut self, spawn: Spawn) {
        self.has_had_pane = true;
        // Each start holds a descriptor, and a restore makes many in one turn.
        for earlier in self.starting.keys().copied().collect::<Vec<_>>() {
            self.attend_start(earlier);
        }
        let launch = self.launch_for(&spawn);
        let started = match &spawn.confining {
            Some(confining) => self.fork_warden(&spawn, confining, launch),
            None => self.fork(&spawn, launch).map(drop),
        };
        if let Err(error) = started {
            self.host.pane_started(spawn.pane, Err(StartError::Program(error.to_string())));
        }
    }

    /// The warden is not confined, so nothing of the program's environment is its own. That goes in its orders.
    fn fork_warden(&mut self, spawn: &Spawn, confining: &Confining, program: Launch) -> io::Result<()> {
        let of_login = || Rc::new(environment::of_login(&self.login));
        let from_before =
            |parent| self.wardens.users_environment(parent).or(self.wardens.users_environment(spawn.pane));
        let inherited = confining.inherited_from.map(|parent| from_before(parent).unwrap_or_else(of_login));
        let mut pipes = [None, None, None];
        if let Some((caller, numbers)) = confining.pipes {
            for (index, number) in numbers.into_iter().enumerate() {
                pipes[index] = number.map(|number| inspect::open_pipe(caller.pid, number, index == 0)).transpose()?;
            }
        }
        let plugin_folders = self.host.plugins().installed().map(|plugin| &plugin.installed().dir);
        let pane = PaneOrders {
            confinement: confining.confinement.clone(),
            may_start_in_project: spawn.if_folder_fails == FolderFailure::StartAtHome,
            configured: self.config.confine.clone(),
            users_environment: inherited.as_ref().map(|inherited| Vec::from_iter((**inherited).clone())),
            saved_writable: self.host.consent().broker().saved().writable_by_projects(),
            linked_plugins: plugin_folders
                .filter(|folder| !folder.starts_with(&self.paths.state))
                .map(Into::into)
                .collect(),
            stores: self.paths.confined().into(),
            guest_socket: self.paths.run.join(GUEST_SOCKET).into(),
            tools: self.paths.run.join("bin").into(),
        };
        let orders = Orders {
            commands: program.commands,
            folder: spawn.folder.clone().into(),
            environment: Vec::from_iter(program.environment.clone()),
            home: paths::home().into(),
            protected: self.paths.protected(),
            binary: self.paths.program.clone().into(),
            subject: Subject::Pane(Box::new(pane)),
        };
        let (channel, theirs) = Channel::open(&orders, pipes, Source::Warden(spawn.pane), &self.sources)?;
        let warden = Launch {
            commands: vec![vec!["postern".into(), "warden".into()]],
            folders: vec!["/".into()],
            environment: std::env::vars_os().collect(),
            umask: program.umask,
            channel: Some(theirs.into()),
        };
        let pid = self.fork(spawn, warden)?;
        let users_environment = inherited.unwrap_or(Rc::new(program.environment));
        self.wardens.add(spawn.pane, PaneWarden { channel, pid, confinement: None, users_environment, unsent: None });
        let typed_ahead = self.panes.take_typed_ahead(spawn.pane);
        self.write_pane(spawn.pane, typed_ahead, Writer::User);
        Ok(())
    }

    fn launch_for(&self, spawn: &Spawn) -> Launch {
        let words = |command: &[String]| command.iter().map(OsString::from).collect::<Vec<_>>();
        let mut commands = vec![words(&spawn.command)];
        if spawn.command.is_empty() {
            // A shell that does not start gives way to the next, so that a wrong setting locks nobody out.
            let from_environment = Vec::from_iter(std::env::var_os("SHELL").filter(|shell| !shell.is_empty()));
            commands = vec![words(&self.config.shell), from_environment, vec!["/bin/sh".into()]];
            commands.retain(|shell| !shell.is_empty());
        }
        let mut folders = vec![spawn.folder.clone()];
        if spawn.if_folder_fails == FolderFailure::StartAtHome {
            folders.extend([paths::home(), "/".into()]);
        }
        let callers = spawn.environment_of.and_then(|caller| {
            // Its connection may have outlived it, and its number have passed to another.
            inspect::environment(caller.pid).filter(|_| inspect::is_alive(caller))
        });
        let inherited = callers.map_or_else(|| environment::of_login(&self.login), FromIterator::from_iter);
        let umask = spawn.environment_of.and_then(|caller| inspect::umask(caller.pid));
        let environment = environment::for_pane(inherited, spawn.pane, &self.paths);
        Launch { commands, folders, umask, environment, channel: None }
    }

    fn fork(&mut self, spawn: &Spawn, mut launch: Launch) -> io::Result<i32> {
        let (pty, startup) = launch.start(spawn.size.cols, spawn.size.rows)?;
        let pid = pty.pid;
        let registered = self.sources.add(&pty, Source::Pane(spawn.pane), Interest::READABLE);
        registered
            .and_then(|()| self.sources.add(&startup, Source::Starting(spawn.pane), Interest::READABLE))
            .inspect_err(|_| children::kill(pid))?;
        self.panes.add(spawn.pane, pty);
        let is_confined = launch.channel.take().is_some();
        self.starting.insert(spawn.pane, Starting { startup: Some(startup), launch, is_confined, pid });
        Ok(pid)
    }

    /// Tells the host how the start went, if that is known by now.
    pub(super) fn attend_start(&mut self, pane: PaneId) {
        let Some(starting) = self.starting.get_mut(&pane) else { return };
        let failures = starting.startup.as_mut().and_then(Startup::outcome);
        if let Some(startup) = starting.startup.take_if(|_| failures.is_some()) {
            self.sources.remove(startup, Source::Starting(pane));
        }
        let has_failed = failures.as_ref().is_some_and(|failures| outcome(&starting.launch, failures).is_err());
        if starting.is_confined && !has_failed {
            self.attend_warden(pane);
            return;
        }
        let Some((failures, Starting { launch, .. })) =
            failures.and_then(|failures| Some((failures, self.starting.remove(&pane)?)))
        else {
            return;
        };
        let outcome = outcome(&launch, &failures);
        for (shell, error) in launch.commands.iter().zip(&failures.commands).filter(|_| outcome.is_ok()) {
            let news = format!("the shell {:?} does not start ({error}); see config.toml and $SHELL", shell[0]);
            self.host.notify("", &news, Tone::Error);
        }
        self.panes.forget_processes();
        self.host.pane_started(pane, outcome);
    }

    /// A program that started may say why that was in its project, and not in its folder.
    pub(super) fn confined_start_ended(&mut self, pane: PaneId, outcome: Result<Option<String>, StartError>) {
        if self.forget_start(pane).is_none() {
            return;
        }
        let project = self.host.mux().pane(pane).ok().and_then(|pane| pane.confinement()?.project.clone());
        let started = |problem: Option<String>| match project.zip(problem) {
            Some((project, problem)) => Started::Elsewhere(project.into(), problem),
            None => Started::AsAsked,
        };
        self.panes.forget_processes();
        self.host.pane_started(pane, outcome.map(started));
    }

    fn forget_start(&mut self, pane: PaneId) -> Option<Starting> {
        let mut starting = self.starting.remove(&pane)?;
        if let Some(startup) = starting.startup.take() {
            self.sources.remove(startup, Source::Starting(pane));
        }
        Some(starting)
    }

    /// The pane is closing. A child that has yet to take its terminal would not feel the hang-up.
    pub(super) fn abandon_start(&mut self, pane: PaneId) {
        if let Some(starting) = self.forget_start(pane) {
            children::kill(starting.pid);
        }
    }
}

fn outcome(launch: &Launch, failures: &Failures) -> Result<Started, StartError> {
    if let Some(error) = &failures.setup {
        return Err(StartError::Program(error.to_string()));
    }
    if let Some(error) = failures.commands.get(launch.commands.len() - 1) {
        return Err(StartError::Program(error.to_string()));
    }
    match (failures.folders.first(), launch.folders.get(failures.folders.len())) {
        (None, _) => Ok(Started::AsAsked),
        (Some(error), Some(other)) => Ok(Started::Elsewhere(other.clone(), error.to_string())),
        (Some(error), None) => Err(StartError::Folder(error.to_string())),
    }
}
