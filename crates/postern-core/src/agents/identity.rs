//! From the process that a caller acts for, to the program that its grants are for.

use crate::Desk;
use crate::typing::{Author, Typing};
use postern_trust::{Actor, Origin, PaneId, Process, ProcessId, Program, Unnamed};
use std::path::PathBuf;

pub(crate) enum Identity {
    Local(Program),
    /// Behind a relay, or not to be inspected.
    Unidentified(Origin),
    /// An agent whose project has yet to be found, and the folder that it started in.
    NeedsProject(ProcessId, PathBuf),
}

fn unidentified(process: &Process) -> Identity {
    Identity::Unidentified(Origin::Unidentified { process: process.id, via: process.executable_name().into() })
}

pub(crate) fn identify(actor: &Actor<'_>, pane: PaneId, desk: &Desk, typing: &Typing) -> Identity {
    let unnamed = |unnamed| Identity::Local(Program::Unnamed(unnamed));
    match *actor {
        Actor::Program(process) => identify_program(process, pane, desk),
        Actor::Relay(process) => unidentified(process),
        Actor::Prompt { shell, ref job } => match typing.author_of(pane, job) {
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

fn identify_program(process: &Process, pane: PaneId, desk: &Desk) -> Identity {
    // As it was first seen, so that changing its folder makes it no other script, and puts it in no other project.
    let is_same = |seen: &&Process| seen.id == process.id && seen.executable == process.executable;
    let seen = desk.programs.foreground(pane).and_then(|foreground| foreground.processes.all.iter().find(is_same));
    let process = seen.unwrap_or(process);
    let Some(command) = process.command() else { return unidentified(process) };
    let Some(title) = super::title_of(process) else { return Identity::Local(Program::Command(command)) };
    match (desk.agents.project(process.id), &process.folder) {
        (Some(project), _) => {
            // Its escapes keep two paths that are not UTF-8 apart.
            let project = project.to_str().map_or_else(|| format!("{project:?}"), String::from);
            Identity::Local(Program::Agent { title: title.into(), command, project })
        }
        (None, Some(folder)) => Identity::NeedsProject(process.id, folder.clone()),
        (None, None) => unidentified(process),
    }
}
