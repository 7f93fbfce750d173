//! From the process that a caller acts for, to the program that its grants are for.

use crate::typing::Author;
use crate::{Host, Job, Pane, Then, agents};
use postern_trust::{Actor, Origin, Process, ProcessId, Program, Unnamed};
use std::collections::VecDeque;
use std::path::PathBuf;

/// How many agents' projects are remembered. One that is forgotten is looked up again.
const PROJECT_LIMIT: usize = 256;

pub(crate) enum Identity {
    Local(Program),
    /// Behind a relay, or not to be inspected.
    Unidentified(Origin),
    /// An agent whose project has yet to be found: see [`Host::find_project`].
    NeedsProject(ProcessId, PathBuf),
}

/// The project of each agent that has asked for something.
#[derive(Default)]
pub(crate) struct Projects(VecDeque<(ProcessId, PathBuf)>);

fn unidentified(process: &Process) -> Identity {
    Identity::Unidentified(Origin::Unidentified { process: process.id, via: process.executable_name().into() })
}

impl Host {
    pub(crate) fn identify(&self, pane: &Pane, actor: &Actor<'_>) -> Identity {
        let unnamed = |unnamed| Identity::Local(Program::Unnamed(unnamed));
        match *actor {
            Actor::Program(process) => self.identify_program(pane, process),
            Actor::Relay(process) => unidentified(process),
            Actor::Prompt { shell, ref job } => match pane.input.author_of(job) {
                Author::User => Identity::Local(Program::User),
                Author::StartUp => unnamed(Unnamed::Code { process: shell.id, line: 0 }),
                Author::PassedCode(line) => unnamed(Unnamed::Code { process: shell.id, line }),
                Author::Indirect(line) => unnamed(Unnamed::Indirect { shell: shell.id, line }),
                Author::Caller(typist) => unnamed(Unnamed::Typed { shell: shell.id, typist }),
            },
            Actor::Code(process) => unnamed(Unnamed::Code { process: process.id, line: 0 }),
            Actor::Pipeline(head) => unnamed(Unnamed::Pipeline(head.id)),
            Actor::Nobody => unnamed(Unnamed::Nobody),
        }
    }

    fn identify_program(&self, pane: &Pane, process: &Process) -> Identity {
        // As it was first seen, so that changing its folder makes it no other script, and puts it in no other project.
        let is_same = |seen: &&Process| seen.id == process.id && seen.executable == process.executable;
        let process = pane.foreground.processes.all.iter().find(is_same).unwrap_or(process);
        let Some(command) = process.command() else { return unidentified(process) };
        let Some(title) = agents::title_of(process) else { return Identity::Local(Program::Command(command)) };
        let known = self.projects.0.iter().find(|(agent, _)| *agent == process.id);
        match (known, &process.folder) {
            (Some((_, project)), _) => {
                // Its escapes keep two paths that are not UTF-8 apart.
                let project = project.to_str().map_or_else(|| format!("{project:?}"), String::from);
                Identity::Local(Program::Agent { title: title.into(), command, project })
            }
            (None, Some(folder)) => Identity::NeedsProject(process.id, folder.clone()),
            (None, None) => unidentified(process),
        }
    }

    /// `then` is called once [`Self::identify`] knows the project of the agent that started in this folder.
    pub(crate) fn find_project(
        &mut self,
        agent: ProcessId,
        folder: PathBuf,
        then: impl FnOnce(&mut Host) + Send + 'static,
    ) {
        let started_in = folder.clone();
        let found = Then::new(move |host, repository: Option<PathBuf>| {
            host.projects.0.push_front((agent, repository.unwrap_or(started_in)));
            host.projects.0.truncate(PROJECT_LIMIT);
            then(host);
        });
        self.start(Job::FindRepository(folder, found));
    }
}
