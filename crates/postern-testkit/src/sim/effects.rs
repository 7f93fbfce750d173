//! Carrying out a simulated host's effects, with the failures and delays that a test asks for.

use super::Sim;
use postern_core::{Effect, FolderFailure, Found, Job, JobResult, RemoteHost, Resolved, Spawn, StartError, Started};
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::rpc::Error;
use postern_trust::{HostIdentity, HostKey};
use serde_json::json;
use std::path::{Path, PathBuf};

const DISK_FULL: &str = "No space left on device";

/// What is wrong with the made-up world.
#[derive(Default)]
pub struct Troubles {
    pub disk_is_full: bool,
    /// These do not exist, nor does anything below them. Every other path is a folder.
    pub missing: Vec<PathBuf>,
    /// How many more programs can be started, if there is a limit.
    pub programs_left: Option<usize>,
}

impl Troubles {
    fn exists(&self, path: &Path) -> bool {
        !self.missing.iter().any(|missing| path.starts_with(missing))
    }

    fn write(&self) -> Result<(), Error> {
        if self.disk_is_full { Err(Error::internal(DISK_FULL)) } else { Ok(()) }
    }
}

impl Sim {
    /// Carries out effects until there are none.
    pub fn settle(&mut self) {
        loop {
            let effects = self.host.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                match &mut self.held {
                    Some(held) if matches!(effect, Effect::Job(..) | Effect::Spawn(..)) => held.push(effect),
                    _ => self.carry_out(effect),
                }
            }
        }
    }

    /// From now on jobs and the starts of programs wait to be let go.
    pub fn hold(&mut self) {
        self.settle();
        self.held.get_or_insert_default();
    }

    /// How many are waiting.
    pub fn held(&mut self) -> usize {
        self.settle();
        self.held.as_ref().map_or(0, Vec::len)
    }

    /// Lets one go, by its place in the order that they were asked for.
    pub fn let_go(&mut self, index: usize) {
        let effect = self.held.as_mut().expect("held effects").remove(index);
        self.carry_out(effect);
        self.settle();
    }

    /// Lets them all go, the newest first, and holds no more.
    pub fn release(&mut self) {
        self.settle();
        for effect in self.held.take().unwrap_or_default().into_iter().rev() {
            self.carry_out(effect);
        }
        self.settle();
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Spawn(spawn) => {
                let pane = spawn.pane;
                if let Some(confining) = &spawn.confining {
                    let mut confinement = confining.confinement.clone();
                    confinement.project.get_or_insert(spawn.folder.to_string_lossy().into());
                    self.host.pane_confined(pane, confinement);
                }
                let started = self.spawn(spawn);
                self.host.pane_started(pane, started);
            }
            Effect::Write { pane, bytes, .. } => self.written.entry(pane).or_default().extend(bytes),
            Effect::Send { caller, line } => {
                self.sent.entry(caller).or_default().push(serde_json::from_slice(&line).unwrap())
            }
            Effect::StartPlugin { caller, plugin } => drop(self.runs.insert(plugin.id, caller)),
            Effect::SignalPlugin { signal, .. } => self.signals.push(signal),
            Effect::Drain(pane) => self.host.pane_drained(pane),
            Effect::Audit(record) => self.audit.push(record),
            Effect::Copy(text) => self.desktop.push(format!("copy {}", String::from_utf8(text).unwrap())),
            Effect::Alert(text) => self.desktop.push(format!("alert {text}")),
            Effect::Job(id, job) => {
                let result = self.job(job);
                self.host.job_ended(id, result);
            }
            Effect::Attached(_, view) => self.attached = view.ok(),
            Effect::Close(pane) => drop(self.system.borrow_mut().processes.remove(&pane)),
            Effect::SetRights(pane, rights) => drop(self.rights.insert(pane, rights)),
            Effect::Cover(_) | Effect::Uncover(_) => {}
            Effect::Exit => self.has_exited = true,
            Effect::Resize { .. } | Effect::WatchRelays { .. } | Effect::Disconnect(_) | Effect::Bell => {}
        }
    }

    fn spawn(&mut self, mut spawn: Spawn) -> Result<Started, StartError> {
        let mut started = Started::AsAsked;
        if !self.troubles.exists(&spawn.folder) {
            let problem = "No such file or directory".to_owned();
            if spawn.if_folder_fails == FolderFailure::StartNothing {
                return Err(StartError::Folder(problem));
            }
            spawn.folder = self.host.settings().home.clone();
            started = Started::Elsewhere(spawn.folder.clone(), problem);
        }
        if let Some(left) = &mut self.troubles.programs_left {
            *left = left.checked_sub(1).ok_or(StartError::Program("Resource temporarily unavailable".into()))?;
        }
        let program = self.new_process(spawn.command.first().map_or("bash", String::as_str));
        self.put_processes(spawn.pane, vec![program]);
        self.spawned.push(spawn);
        Ok(started)
    }

    fn change_plugins<'a>(&mut self, changes: impl Iterator<Item = &'a PluginChange>) -> Result<Vec<Installed>, Error> {
        for change in changes {
            self.troubles.write()?;
            if let Some(plugin) = self.installed.iter_mut().find(|plugin| plugin.id == change.id()) {
                plugin.consent = change.applied_to(plugin.consent.take());
            }
        }
        Ok(self.installed.clone())
    }

    fn job(&mut self, job: Job) -> JobResult {
        Ok(match job {
            Job::ResolveSsh(process, _) => {
                let keys =
                    vec![HostKey { kind: "ED25519".into(), fingerprint: "SHA256:key".into(), is_authority: false }];
                let identity = HostIdentity { address: format!("me@host{}:22", process.pid), keys };
                Found::Host(RemoteHost { identity, escape: '~', has_lost_first_key: false })
            }
            Job::FindRepository(_) | Job::SaveLog { .. } => Found::Nothing,
            Job::Resolve(paths) => {
                let resolve = |path: PathBuf| self.troubles.exists(&path).then_some(Resolved::Folder(path));
                Found::Paths(paths.into_iter().map(resolve).collect())
            }
            Job::Grants(changes) => {
                for change in changes {
                    self.troubles.write()?;
                    self.saved.apply(&change);
                }
                Found::Grants(self.saved.clone())
            }
            Job::Plugins { owed, change } => Found::Plugins(self.change_plugins(owed.iter().chain(&change))?),
            Job::NoteLink(_) => self.troubles.write().map(|()| Found::Nothing)?,
            Job::Storage { operation, .. } => Found::Json(operation.apply(Default::default(), |_| Ok(()))?),
            Job::Fetch(_) => Found::Json(json!({"status": 200})),
            Job::ListAgents => Found::Json(json!([])),
            Job::SessionId(_) => Found::Text("secret-session".into()),
            Job::Transcript(..) => {
                Found::Json(json!({"sessionId": "secret-session", "cwd": "/home/secret-folder", "turns": []}))
            }
            Job::SavePrompt(_) => self.troubles.write().map(|()| Found::Path("/prompts/prompt-1.md".into()))?,
            Job::ReadLinkedFile(_) => Found::Text("from the file".into()),
            Job::ReadManifest(_) => return Err(Error::invalid("no files here")),
            Job::Open(target) => {
                self.desktop.push(format!("open {target}"));
                Found::Nothing
            }
            Job::SaveLayout(layout) => {
                self.troubles.write()?;
                self.layout = layout;
                Found::Nothing
            }
        })
    }
}
