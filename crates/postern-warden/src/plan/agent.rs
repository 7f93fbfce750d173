//! Giving a coding agent state of its own for one project, with the user's settings and login.

use super::links::{links_in, resolve};
use super::survey::{Survey, variable};
use super::{make_private, on_path};
use postern_confine::agents::{Originals, Profile, host_of};
use postern_confine::orders::Variables;
use postern_confine::{Layout, network};
use postern_trust::Capability;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// The most that is read of an agent's settings.
const FILE_BYTES: u64 = 64 << 20;

pub(super) struct AgentHomes {
    store: PathBuf,
    project: PathBuf,
    home: PathBuf,
    changeable: Vec<PathBuf>,
    environment: Variables,
}

/// What one agent adds to a pane's policy.
pub(super) struct AgentPlaces {
    profile: &'static Profile,
    own: PathBuf,
    shared: Vec<PathBuf>,
    /// The user's own, if they have logged in.
    login: Option<PathBuf>,
    hosts: Vec<String>,
    variables: Vec<String>,
}

impl AgentHomes {
    pub fn new(store: &Path, project: &Path, survey: &Survey, environment: &Variables) -> Self {
        Self {
            store: store.into(),
            project: project.into(),
            home: survey.home().into(),
            changeable: survey.changeable().into(),
            environment: environment.clone(),
        }
    }

    /// Its real path, if it exists and the user's own links lead there.
    fn trusted(&self, path: &Path) -> Option<PathBuf> {
        resolve(path, &self.changeable).ok().filter(|real| !self.home.starts_with(real))
    }

    pub fn own_state(&self, profile: &Profile) -> PathBuf {
        self.store.join(profile.name)
    }

    /// The agent may have put anything in its folder. So an entry is only ever replaced, and never written through.
    pub fn prepare(&self, profile: &'static Profile) -> io::Result<AgentPlaces> {
        let own = self.own_state(profile);
        make_private(&own)?;
        let moved = variable(&self.environment, profile.state_variable).map(PathBuf::from);
        let users = moved.clone().unwrap_or(self.home.join(profile.usual_state));
        let mut hosts: Vec<String> = profile.hosts.iter().map(|host| host.to_string()).collect();
        let endpoints =
            profile.endpoint_variables.iter().filter_map(|name| variable(&self.environment, name)?.to_str());
        hosts.extend(endpoints.filter_map(host_of));
        let mut variables = Vec::new();
        for copied in profile.copied {
            let original =
                if copied.is_usually_in_home && moved.is_none() { &self.home } else { &users }.join(copied.name);
            let failure = |cause: String| io::Error::other(format!("{}: {cause}", original.display()));
            let text = match std::fs::read_to_string(&original) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
                read => read.map_err(|error| failure(error.to_string()))?,
            };
            let earlier = postern_os::files::open_beneath(&own, copied.name.as_ref());
            let earlier = earlier.and_then(|file| io::read_to_string(file.take(FILE_BYTES))).unwrap_or_default();
            let originals =
                Originals { users: &text, earlier_copy: &earlier, project: &self.project.to_string_lossy() };
            let adapted = (copied.adapt)(&originals).map_err(failure)?;
            if adapted.text != earlier {
                let mut copy = tempfile::NamedTempFile::new_in(&self.store)?;
                copy.write_all(adapted.text.as_bytes())?;
                copy.persist(own.join(copied.name))?;
            }
            hosts.extend(adapted.endpoints.iter().filter_map(|endpoint| host_of(endpoint)));
            variables.extend(adapted.variables);
        }
        let share = |name: &str| {
            let real = self.trusted(&users.join(name))?;
            let _ = std::fs::remove_file(own.join(name));
            let _ = std::os::unix::fs::symlink(&real, own.join(name));
            Some(real)
        };
        let login = share(profile.login);
        let mut shared: Vec<PathBuf> = profile.shared.iter().filter_map(|name| share(name)).collect();
        shared.extend(
            shared
                .iter()
                .flat_map(|folder| links_in(folder))
                .filter_map(|link| self.trusted(&link))
                .collect::<Vec<_>>(),
        );
        Ok(AgentPlaces { profile, own, shared, login, hosts, variables })
    }
}

impl AgentPlaces {
    pub fn profile(&self) -> &'static Profile {
        self.profile
    }

    pub fn owns_variable(&self, name: &str) -> bool {
        self.profile.own_variables.iter().any(|start| name.starts_with(start))
            || self.variables.iter().any(|own| own == name)
    }

    /// A renewed login ends the old one. So there is only ever the user's file, and no copy to fall out of step.
    pub fn login_for(&self, path: &Path) -> Option<PathBuf> {
        let is_login = path.file_name()? == self.profile.login && path.parent()? == self.own;
        self.login.clone().filter(|_| is_login)
    }

    pub fn add_to(&self, layout: &mut Layout) {
        layout.own.push(self.own.clone());
        layout.readable.extend(self.shared.iter().cloned());
        // The agent brings its plugins up to date as it starts.
        layout.quietly_refused.extend(self.shared.iter().filter(|folder| folder.ends_with("plugins")).cloned());
        if let Some(login) = &self.login {
            layout.secrets.push((login.clone(), "your agent's login"));
            layout.given.extend(on_path(Capability::SecretsRead, login));
        }
        layout.given.extend(self.hosts.iter().filter_map(|host| network::permission_for(host)));
        layout.given.push(self.profile.want().permission);
    }
}
