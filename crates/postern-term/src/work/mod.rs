//! The jobs that may block, as plain functions, and the threads that run them.

mod desktop;
mod fetch;
mod folders;
mod lanes;
mod transcripts;

pub use lanes::{Lane, Lanes};

use crate::paths::Paths;
use crate::store::{self, explained};
use anyhow::{Result, anyhow};
use postern_core::{Completion, Job, RemoteHost, fault_point};
use postern_os::ssh::{self, Doubt};
use postern_plugin::rpc::{Error, Outcome};
use postern_trust::{GrantKey, ProcessId};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn lane(job: &Job) -> Lane {
    match job {
        Job::Grants(..) | Job::SaveLayout(..) | Job::SaveLog { .. } | Job::NoteLink(..) => Lane::State,
        Job::Plugins { .. } => Lane::Plugins,
        Job::Storage { .. } => Lane::Storage,
        Job::Fetch(..) => Lane::Network,
        Job::Resolve(..) | Job::FindRepository(..) | Job::ReadManifest(..) | Job::ReadLinkedFile(..) => Lane::Folders,
        Job::ResolveSsh(..) | Job::ListAgents(_) | Job::SavePrompt(..) | Job::Open(..) => Lane::Helpers,
        Job::SessionId(..) | Job::Transcript(..) => Lane::Transcripts,
    }
}

/// Turns a panic into an error, so that whoever waits for the work hears of it.
pub fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("Postern had an internal error; see server.log")))
}

fn attempt_explained<T>(work: impl FnOnce() -> Result<T>) -> Result<T, String> {
    explained(attempt(work))
}

fn attempt_call(work: impl FnOnce() -> Outcome) -> Outcome {
    attempt_explained(|| Ok(work())).map_err(Error::internal)?
}

fn resolve_ssh(process: ProcessId, unbound: &[GrantKey]) -> Result<RemoteHost, String> {
    match attempt(|| Ok(ssh::identify(process, unbound))).unwrap_or(Err(Doubt::CannotTell)) {
        Ok(ssh::Destination { identity, escape, has_lost_first_key }) => {
            Ok(RemoteHost { identity, escape, has_lost_first_key })
        }
        Err(Doubt::CannotTell) => Err("ssh".into()),
        Err(Doubt::SettingsChanged) => Err("ssh, whose config has changed since it connected".into()),
        Err(Doubt::KeyChanged) => Err("ssh, to a host whose key is not the known one".into()),
    }
}

/// An error is one that no caller waits to hear of. `login` is the environment of the user's latest login.
pub fn run(job: Job, paths: &Paths, login: &BTreeMap<OsString, OsString>) -> Result<Option<Completion>> {
    Ok(Some(match job {
        Job::SaveLog { plugin, text } => {
            return store::replace(&paths.plugin_log(&plugin), text.as_bytes()).map(|()| None);
        }
        Job::SaveLayout(layout, then) => then.with(attempt_explained(|| store::save(&paths.layout_file(), &layout))),
        Job::Grants(changes, then) => then.with(attempt_explained(|| store::grants(paths, &changes))),
        Job::Plugins { owed, change, then } => then.with(attempt_explained(|| {
            store::plugins::catch_up(paths, &owed)?;
            store::plugins::change(paths, change.as_ref())
        })),
        Job::NoteLink(plugin, then) => then.with(attempt_explained(|| store::links::note(paths, &plugin))),
        Job::ReadManifest(folder, then) => then.with(attempt_explained(|| store::plugins::read_manifest(&folder))),
        Job::Storage { data_dir, operation, then } => {
            then.with(attempt_call(|| store::storage::apply(&data_dir, operation)))
        }
        Job::Fetch(request, then) => then.with(attempt_call(|| fetch::fetch(*request))),
        Job::ResolveSsh(process, unbound, then) => then.with(resolve_ssh(process, &unbound)),
        Job::FindRepository(folder, then) => {
            then.with(attempt(|| Ok(folders::repository(&folder))).unwrap_or_default())
        }
        Job::Resolve(named, then) => {
            then.with(attempt_explained(|| Ok(named.iter().map(|path| folders::resolve(path)).collect())))
        }
        Job::SessionId(query, then) => {
            let found = attempt(|| transcripts::locate(&query).map_err(anyhow::Error::msg));
            then.with(found.ok().map(|found| found.0))
        }
        Job::Transcript(query, turns, then) => then.with(attempt_call(|| transcripts::read(&query, turns))),
        Job::ListAgents(then) => then.with(attempt_call(|| Ok(desktop::agents()))),
        Job::SavePrompt(text, then) => then.with(attempt_explained(|| desktop::save_prompt(paths, &text))),
        Job::ReadLinkedFile(file, then) => then.with(attempt_explained(|| {
            fault_point("worker", file.as_os_str().as_encoded_bytes());
            desktop::read_linked_file(&file)
        })),
        Job::Open(target, then) => then.with(attempt_explained(|| desktop::open(&target, login))),
    }))
}
