//! The jobs that may block, as plain functions, and the threads that run them.

mod desktop;
mod fetch;
mod folders;
mod lanes;
mod transcripts;

pub use lanes::{Lane, Lanes};

use crate::paths::Paths;
use crate::store;
use anyhow::{Result, anyhow};
use postern_core::{Found, Job, JobResult, RemoteHost, fault_point};
use postern_os::ssh::{self, Doubt};
use postern_plugin::rpc::Error;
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
        Job::ResolveSsh(..) | Job::ListAgents | Job::SavePrompt(..) | Job::Open(..) => Lane::Helpers,
        Job::SessionId(..) | Job::Transcript(..) => Lane::Transcripts,
    }
}

/// Turns a panic into an error, so that whoever waits for the work hears of it.
pub fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("Postern had an internal error; see server.log")))
}

/// With all of its causes.
pub fn failure(error: anyhow::Error) -> Error {
    Error::internal(format!("{error:#}"))
}

/// For a failure of something that the caller named.
fn bad_input(error: anyhow::Error) -> Error {
    Error::invalid(format!("{error:#}"))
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

/// `login` is the environment of the user's latest login.
pub fn run(job: Job, paths: &Paths, login: &BTreeMap<OsString, OsString>) -> JobResult {
    let nothing = |done: Result<()>| done.map(|()| Found::Nothing).map_err(failure);
    match job {
        Job::SaveLog { plugin, text } => nothing(store::replace(&paths.plugin_log(&plugin), text.as_bytes())),
        Job::SaveLayout(layout) => nothing(store::save(&paths.layout_file(), &layout)),
        Job::Grants(changes) => store::grants(paths, &changes).map(Found::Grants).map_err(failure),
        Job::Plugins { owed, change } => {
            store::plugins::catch_up(paths, &owed).map_err(failure)?;
            store::plugins::change(paths, change.as_ref()).map(Found::Plugins).map_err(failure)
        }
        Job::NoteLink(plugin) => nothing(store::links::note(paths, &plugin)),
        Job::ReadManifest(folder) => {
            Ok(Found::Manifest(Box::new(store::plugins::read_manifest(&folder).map_err(bad_input)?)))
        }
        Job::Storage { data_dir, operation } => store::storage::apply(&data_dir, operation).map(Found::Json),
        Job::Fetch(request) => fetch::fetch(*request).map(Found::Json),
        Job::ResolveSsh(process, unbound) => {
            resolve_ssh(process, &unbound).map(Found::Host).map_err(Error::unavailable)
        }
        Job::FindRepository(folder) => Ok(folders::repository(&folder).map_or(Found::Nothing, Found::Path)),
        Job::Resolve(named) => Ok(Found::Paths(named.iter().map(|path| folders::resolve(path)).collect())),
        Job::SessionId(query) => Ok(transcripts::locate(&query).map_or(Found::Nothing, |found| Found::Text(found.0))),
        Job::Transcript(query, turns) => transcripts::read(&query, turns).map(Found::Json),
        Job::ListAgents => Ok(Found::Json(desktop::agents())),
        Job::SavePrompt(text) => desktop::save_prompt(paths, &text).map(Found::Path).map_err(failure),
        Job::ReadLinkedFile(file) => {
            fault_point("worker", file.as_os_str().as_encoded_bytes());
            desktop::read_linked_file(&file).map(Found::Text).map_err(bad_input)
        }
        Job::Open(target) => nothing(desktop::open(&target, login)),
    }
}
