//! The jobs that may block, as plain functions, and the threads that run them.

mod desktop;
mod fetch;
mod lanes;
mod transcripts;

pub use lanes::{Lane, Lanes};

use crate::paths::Paths;
use crate::store::{self, explained};
use postern_core::{Completion, Job, RemoteHost};

pub fn lane(job: &Job) -> Lane {
    match job {
        Job::Grants(..) | Job::Plugins(..) | Job::ReadManifest(..) | Job::SaveLayout(_) | Job::SaveLog { .. } => {
            Lane::State
        }
        Job::Storage { .. } => Lane::Storage,
        Job::Fetch(..) => Lane::Network,
        Job::ResolveSsh(..) | Job::ListAgents(_) | Job::SavePrompt(..) | Job::ReadLinkedFile(..) | Job::Open(..) => {
            Lane::Helpers
        }
        Job::SessionId(..) | Job::Transcript(..) => Lane::Transcripts,
    }
}

/// An error is one that no caller waits to hear of. `login` is the environment of the user's latest login.
pub fn run(job: Job, paths: &Paths, login: &[(String, String)]) -> anyhow::Result<Option<Completion>> {
    Ok(Some(match job {
        Job::SaveLayout(layout) => return store::save(&paths.layout_file(), &layout).map(|()| None),
        Job::SaveLog { plugin, text } => {
            return store::replace(&paths.plugin_log(&plugin), text.as_bytes()).map(|()| None);
        }
        Job::Grants(change, then) => then.with(explained(store::grants(paths, change.as_ref()))),
        Job::Plugins(change, then) => then.with(explained(store::plugins::change(paths, change.as_ref()))),
        Job::ReadManifest(folder, then) => then.with(explained(store::plugins::read_manifest(&folder))),
        Job::Storage { data_dir, operation, then } => then.with(store::storage::apply(&data_dir, operation)),
        Job::Fetch(request, then) => then.with(fetch::fetch(*request)),
        Job::ResolveSsh(process, then) => {
            then.with(postern_os::ssh::identify(process).map(|(identity, escape)| RemoteHost { identity, escape }))
        }
        Job::SessionId(query, then) => then.with(transcripts::locate(&query).ok().map(|found| found.0)),
        Job::Transcript(query, turns, then) => then.with(transcripts::read(&query, turns)),
        Job::ListAgents(then) => then.with(Ok(desktop::agents())),
        Job::SavePrompt(text, then) => then.with(explained(desktop::save_prompt(paths, &text))),
        Job::ReadLinkedFile(file, then) => then.with(explained(desktop::read_linked_file(&file))),
        Job::Open(target, then) => then.with(explained(desktop::open(&target, login))),
    }))
}
