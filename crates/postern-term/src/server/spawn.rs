//! Starting a pane's program, and hearing later how that went.

use super::source::Source;
use super::{Server, environment};
use crate::paths;
use mio::Interest;
use postern_core::{FolderFailure, Spawn, StartError, Started};
use postern_os::launch::{Failures, Launch, Startup};
use postern_os::{children, inspect};
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use std::ffi::OsString;
use std::io;

pub(super) struct Starting {
    startup: Startup,
    launch: Launch,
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
        match self.fork(&spawn, &launch) {
            Ok((startup, pid)) => drop(self.starting.insert(spawn.pane, Starting { startup, launch, pid })),
            Err(error) => self.host.pane_started(spawn.pane, Err(StartError::Program(error.to_string()))),
        }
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
        let callers = spawn.environment_of.and_then(|caller| inspect::environment(caller.pid));
        let inherited = callers.map_or_else(|| environment::of_login(&self.login), FromIterator::from_iter);
        let umask = spawn.environment_of.and_then(|caller| inspect::umask(caller.pid));
        Launch { commands, folders, umask, environment: environment::for_pane(inherited, spawn.pane, &self.paths) }
    }

    fn fork(&mut self, spawn: &Spawn, launch: &Launch) -> io::Result<(Startup, i32)> {
        let (pty, startup) = launch.start(spawn.size.cols, spawn.size.rows)?;
        let pid = pty.pid;
        let registered = self.sources.add(&pty, Source::Pane(spawn.pane), Interest::READABLE);
        registered
            .and_then(|()| self.sources.add(&startup, Source::Starting(spawn.pane), Interest::READABLE))
            .inspect_err(|_| children::kill(pid))?;
        self.panes.add(spawn.pane, pty);
        Ok((startup, pid))
    }

    /// Tells the host how the start went, if that is known by now.
    pub(super) fn attend_start(&mut self, pane: PaneId) {
        let Some(failures) = self.starting.get_mut(&pane).and_then(|starting| starting.startup.outcome()) else {
            return;
        };
        let Some(Starting { startup, launch, .. }) = self.starting.remove(&pane) else { return };
        self.sources.remove(startup, Source::Starting(pane));
        let outcome = outcome(&launch, &failures);
        for (shell, error) in launch.commands.iter().zip(&failures.commands).filter(|_| outcome.is_ok()) {
            let news = format!("the shell {:?} does not start ({error}); see config.toml and $SHELL", shell[0]);
            self.host.notify("", &news, Tone::Error);
        }
        self.panes.forget_processes();
        self.host.pane_started(pane, outcome);
    }

    /// The pane is closing. A child that has yet to take its terminal would not feel the hang-up.
    pub(super) fn abandon_start(&mut self, pane: PaneId) {
        if let Some(Starting { startup, pid, .. }) = self.starting.remove(&pane) {
            self.sources.remove(startup, Source::Starting(pane));
            children::kill(pid);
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
