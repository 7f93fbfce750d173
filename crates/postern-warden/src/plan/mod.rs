//! Working out, before a program starts, all that holds for it without a question.

mod agent;
mod links;
mod pane;
mod project;
mod survey;

pub use links::resolve;
pub use project::repository;

use crate::lock;
use agent::{AgentHomes, AgentPlaces};
use postern_confine::agents::Profile as AgentProfile;
use postern_confine::orders::{Orders, PluginOrders, Subject, Variables};
use postern_confine::{Layout, Policy, environment, names, places};
use postern_os::sandbox::Profile;
use postern_trust::{Capability, Confinement, Permission, Rights, Scope};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use survey::Survey;
use tempfile::TempDir;

/// These lead to other processes and to terminals, so the kernel is never told to allow them.
const KERNELS_OWN: [&str; 3] = ["/proc", "/dev", "/sys"];

pub(crate) struct Plan {
    profile: Profile,
    policy: Arc<Policy>,
    /// What Landlock lets the program read and run.
    kernel_paths: Vec<PathBuf>,
    /// Those of them that are left to the kernel to open. The rest may be replaced, and its rules follow the old file.
    kernel_folders: Vec<PathBuf>,
    /// Where the program's own shared memory is.
    shared_memory: PathBuf,
    pane: Option<PanePlaces>,
    late_agents: Mutex<LateAgents>,
}

struct PanePlaces {
    /// Where it has its own histories.
    histories: PathBuf,
    /// The real paths of the settings that are read without their credentials.
    filtered: Vec<PathBuf>,
    guest_socket: PathBuf,
    ssh_agent: Option<PathBuf>,
    agent: Option<AgentPlaces>,
    agent_homes: AgentHomes,
}

/// The agents that the user let a pane use after it had started.
#[derive(Default)]
struct LateAgents {
    prepared: Vec<AgentPlaces>,
    /// The policy with those of these names.
    policy: Option<(Vec<&'static str>, Arc<Policy>)>,
}

/// How the program is started.
pub(crate) struct Start {
    pub commands: Vec<Vec<OsString>>,
    pub environment: Variables,
    pub confinement: Option<Confinement>,
    /// It is removed when this is dropped.
    _temporary: Option<TempDir>,
}

pub(crate) struct Prepared {
    pub plan: Plan,
    pub start: Start,
    /// What the wardens of one project lock in turn. No confined program can open it.
    pub turns: OwnedFd,
}

fn on_path(capability: Capability, path: &Path) -> Option<Permission> {
    Some(Permission { capability, scope: Scope::Path(path.to_str()?.into()) })
}

fn make_private(folder: &Path) -> io::Result<()> {
    std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700).create(folder)
}

/// Landlock can only allow. So a folder above one that is left out is replaced by its other entries, level by level.
fn around(path: PathBuf, left_out: &[PathBuf]) -> Vec<PathBuf> {
    if left_out.iter().any(|inner| path.starts_with(inner)) {
        Vec::new()
    } else if left_out.iter().any(|inner| inner.starts_with(&path)) {
        path.read_dir().into_iter().flatten().flatten().flat_map(|entry| around(entry.path(), left_out)).collect()
    } else {
        vec![path]
    }
}

impl Plan {
    /// The warden is already in the program's folder.
    pub fn prepare(orders: &Orders) -> io::Result<Prepared> {
        match &orders.subject {
            Subject::Pane(pane) => pane::prepare(orders, pane),
            Subject::Plugin(plugin) => Self::prepare_plugin(orders, plugin),
        }
    }

    fn prepare_plugin(orders: &Orders, plugin: &PluginOrders) -> io::Result<Prepared> {
        let mut survey = Survey::new(orders, plugin.write.iter().map(PathBuf::from).collect());
        survey.guard_users_settings(&std::env::vars_os().collect(), "/".as_ref());
        for folder in &plugin.write {
            survey.guard_project(folder.as_ref());
        }
        let mut layout = survey.finish()?;
        let data = Path::new(&plugin.data).canonicalize()?;
        let shared_memory = data.join("tmp");
        let turns = std::fs::File::open(data.parent().unwrap_or(&data))?.into();
        layout.own.push(data);
        layout.own_code.extend(plugin.code.iter().map(PathBuf::from));
        for (capability, paths) in [(Capability::FilesRead, &plugin.read), (Capability::FilesWrite, &plugin.write)] {
            layout.given.extend(paths.iter().filter_map(|path| on_path(capability, path.as_ref())));
        }
        // A card that names a folder shows the user all that it gives, and there is no later question for the secrets.
        let is_on_card =
            |secret: &&(PathBuf, &str)| plugin.read.iter().chain(&plugin.write).any(|path| secret.0.starts_with(path));
        let secrets =
            layout.secrets.iter().filter(is_on_card).filter_map(|(path, _)| on_path(Capability::SecretsRead, path));
        layout.given.extend(secrets.collect::<Vec<_>>());
        let profile = if plugin.has_network { Profile::PluginWithNetwork } else { Profile::Plugin };
        let start = Start {
            commands: orders.commands.clone(),
            environment: orders.environment.clone(),
            confinement: None,
            _temporary: None,
        };
        Ok(Prepared { plan: Self::new(profile, layout, shared_memory, None), start, turns })
    }

    fn new(profile: Profile, layout: Layout, shared_memory: PathBuf, pane: Option<PanePlaces>) -> Self {
        let mut left_out = layout.protected.clone();
        left_out.extend(layout.secrets.iter().map(|(secret, _)| secret.clone()).chain(KERNELS_OWN.map(PathBuf::from)));
        left_out.extend(pane.iter().flat_map(|pane| pane.filtered.iter().cloned()));
        let mut kernel_folders = [&layout.own[..], &layout.own_code].concat();
        kernel_folders
            .extend(layout.project.iter().chain(&layout.readable).flat_map(|path| around(path.clone(), &left_out)));
        let mut kernel_paths = kernel_folders.clone();
        for permission in &layout.given {
            if let (Capability::FilesRead | Capability::FilesWrite, Scope::Path(path)) =
                (permission.capability, &permission.scope)
            {
                kernel_paths.extend(around(path.into(), &left_out));
            }
        }
        kernel_paths.sort();
        kernel_paths.dedup_by(|inner, outer| inner.starts_with(outer));
        kernel_paths.retain(|path| path.symlink_metadata().is_ok_and(|file| !file.is_symlink()));
        kernel_folders.retain(|path| path.symlink_metadata().is_ok_and(|file| file.is_dir()));
        let policy = Arc::new(Policy::new(layout));
        Self { profile, policy, kernel_paths, kernel_folders, shared_memory, pane, late_agents: Mutex::default() }
    }

    pub fn profile(&self) -> Profile {
        self.profile
    }

    pub fn kernel_paths(&self) -> &[PathBuf] {
        &self.kernel_paths
    }

    pub fn kernel_reads(&self, path: &Path) -> bool {
        postern_confine::is_in_any(path, &self.kernel_folders)
    }

    pub fn kernel_runs(&self, path: &Path) -> bool {
        postern_confine::is_in_any(path, &self.kernel_paths)
    }

    pub fn policy_under(&self, rights: &Rights) -> Arc<Policy> {
        let mut late = lock(&self.late_agents);
        let is_allowed = |agent: &&AgentPlaces| self.policy.has(&agent.profile().want().permission, rights);
        let allowed: Vec<&AgentPlaces> = late.prepared.iter().filter(is_allowed).collect();
        let names: Vec<&str> = allowed.iter().map(|agent| agent.profile().name).collect();
        match &late.policy {
            _ if allowed.is_empty() => self.policy.clone(),
            Some((known, policy)) if *known == names => policy.clone(),
            _ => {
                let mut layout = self.policy.layout().clone();
                for agent in allowed {
                    agent.add_to(&mut layout);
                }
                late.policy.insert((names, Arc::new(Policy::new(layout)))).1.clone()
            }
        }
    }

    /// For an agent that the pane may use.
    pub fn prepare_agent(&self, profile: &'static AgentProfile) -> io::Result<()> {
        let (Some(pane), mut late) = (&self.pane, lock(&self.late_agents)) else { return Ok(()) };
        if !pane.agent.iter().chain(&late.prepared).any(|agent| agent.profile().name == profile.name) {
            late.prepared.push(pane.agent_homes.prepare(profile)?);
        }
        Ok(())
    }

    /// The file that the program gets when it names this one.
    pub fn stand_in_for(&self, path: &Path) -> Option<PathBuf> {
        let (folder, name) = (path.parent()?.as_os_str(), path.file_name()?);
        if folder == "/dev/shm" {
            return Some(self.shared_memory.join(name));
        }
        let pane = self.pane.as_ref()?;
        if folder == self.policy.layout().home && name.to_str().is_some_and(places::is_history) {
            return Some(pane.histories.join(name));
        }
        pane.agent.iter().chain(&lock(&self.late_agents).prepared).find_map(|agent| agent.login_for(path))
    }

    pub fn is_discarded(&self, path: &Path) -> bool {
        self.pane.is_some() && path.ends_with(places::DISCARDED) && path.parent() == Some(&self.policy.layout().home)
    }

    /// What the program reads in place of this file.
    pub fn text_in_place_of(&self, path: &Path) -> Option<String> {
        let pane = self.pane.as_ref()?;
        if path == Path::new("/etc/resolv.conf") {
            return Some(names::RESOLVER_SETTINGS.into());
        }
        if path == Path::new("/etc/hosts") {
            return Some(names::hosts_file(&rustix::system::uname().nodename().to_string_lossy()));
        }
        let text = pane.filtered.iter().find(|filtered| *filtered == path).and_then(|file| std::fs::read(file).ok())?;
        Some(environment::without_credentials(&String::from_utf8_lossy(&text)))
    }

    /// These two are often links, so it is their own names that count.
    pub fn is_resolver_file(&self, path: &Path) -> bool {
        self.pane.is_some() && (path == Path::new("/etc/resolv.conf") || path == Path::new("/etc/hosts"))
    }

    /// Any program can run ssh, so these files are no secret. Others that read them are asked about all the same.
    pub fn is_ssh_reading_its_settings(&self, path: &Path, reader: impl FnOnce() -> PathBuf) -> bool {
        let is_setting = path.file_name().and_then(OsStr::to_str).is_some_and(places::is_ssh_setting);
        let is_in_ssh_folder =
            || self.policy.layout().home.join(".ssh").canonicalize().ok().as_deref() == path.parent();
        self.pane.is_some() && is_setting && is_in_ssh_folder() && reader() == Path::new("/usr/bin/ssh")
    }

    pub fn guest_socket(&self) -> Option<&Path> {
        Some(&self.pane.as_ref()?.guest_socket)
    }

    pub fn is_ssh_agent(&self, socket: &Path) -> bool {
        let named = self.pane.as_ref().and_then(|pane| pane.ssh_agent.as_ref());
        named.is_some_and(|named| named.canonicalize().is_ok_and(|real| real == socket))
    }
}
