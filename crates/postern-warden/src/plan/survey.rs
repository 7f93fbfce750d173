//! Looking round the disk for what is readable, secret and guarded. Lists name paths, and rules need their real ones.

use super::links::{Traced, links_in, trace};
use super::project;
use postern_confine::orders::{Orders, Variables};
use postern_confine::{Anchor, Depth, Layout, is_in_any, places};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

const ON_PATH: &str = "This folder is on your PATH, so your shell would run what is put here, unconfined.";
const SETTING: &str = "Your shell, editor or git reads this when it starts, and runs what it names, unconfined.";
const HOOK: &str = "Git runs this as a hook, unconfined.";
const LINKED: &str = "A guarded file is a link to this, and other programs run what it names, unconfined.";
/// How deep git's config files may include each other.
const INCLUDE_LIMIT: usize = 4;

pub(super) struct Survey {
    layout: Layout,
    /// Where confined programs write. No link in these is followed to something readable.
    changeable: Vec<PathBuf>,
    /// The user's own hooks folder, which may be relative to each project.
    hooks: Vec<PathBuf>,
    /// Why something that needs guarding may have been missed.
    problem: Option<io::Error>,
}

pub(super) fn variable<'a>(environment: &'a Variables, name: &str) -> Option<&'a OsStr> {
    environment.iter().find(|(known, value)| known == name && !value.is_empty()).map(|(_, value)| value.as_os_str())
}

pub(super) fn real(path: impl AsRef<Path>) -> PathBuf {
    trace("/".as_ref(), path.as_ref()).real
}

/// All that belongs with a program: the packages beside a Node program, or else only the file.
fn package_of(program: &Path) -> &Path {
    program.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(program)
}

impl Survey {
    pub fn new(orders: &Orders, changeable: Vec<PathBuf>) -> Self {
        let home = real(&orders.home);
        let mut layout = Layout { home: home.clone(), ..Layout::default() };
        layout.own_code = vec![real(&orders.binary), real("/proc/self/exe")];
        let mut links = Vec::new();
        for path in &orders.protected {
            let traced = trace("/".as_ref(), path.as_ref());
            layout.protected.push(traced.real);
            links.extend(traced.links);
        }
        // A link on the way to Postern's files decides which those are.
        layout.own_code.extend(links);
        layout.readable = places::SYSTEM.iter().filter_map(|path| Path::new(path).canonicalize().ok()).collect();
        layout.readable.retain(|folder| !home.starts_with(folder));
        layout.secrets =
            places::SECRETS.iter().map(|(path, holds)| (trace(&home, path.as_ref()).real, *holds)).collect();
        Self { layout, changeable, hooks: Vec::new(), problem: None }
    }

    pub fn finish(mut self) -> io::Result<Layout> {
        self.layout.readable.sort();
        self.layout.readable.dedup_by(|inner, outer| inner.starts_with(outer));
        self.problem.map_or(Ok(self.layout), Err)
    }

    pub fn changeable(&self) -> &[PathBuf] {
        &self.changeable
    }

    pub fn home(&self) -> &Path {
        &self.layout.home
    }

    /// A relative path is in the home folder.
    fn trace(&self, path: impl AsRef<Path>) -> Traced {
        let path = path.as_ref();
        trace(&self.layout.home, path.strip_prefix("~").unwrap_or(path))
    }

    /// Its real path, if it exists and the user's own links lead there.
    pub fn trusted(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let traced = self.trace(path);
        let is_trusted = traced.problem.is_none() && traced.suspect_link(&self.changeable).is_none();
        (is_trusted && !self.layout.home.starts_with(&traced.real)).then_some(traced.real)
    }

    /// The same for a path in the user's config, which may be as wide as they like.
    pub fn configured(&self, path: &str) -> Option<PathBuf> {
        let traced = self.trace(path);
        traced.suspect_link(&self.changeable).is_none().then_some(traced.real)
    }

    pub fn allow_reading(&mut self, path: impl AsRef<Path>) {
        self.layout.readable.extend(self.trusted(path));
    }

    pub fn allow_program(&mut self, path: &Path) {
        if let Some(program) = self.trusted(path).filter(|program| postern_os::user::is_executable(program)) {
            self.allow_reading(package_of(&program));
        }
    }

    /// Guards where the path leads, and each link on the way.
    fn guard(&mut self, traced: Traced, depth: Depth, caution: &'static str) {
        let links = traced.links.into_iter().map(|path| Anchor { path, depth: Depth::All, caution });
        self.layout.anchors.extend(links.chain([Anchor { path: traced.real, depth, caution }]));
    }

    /// The same, and for a folder also where the links in it lead.
    fn guard_with_links(&mut self, traced: Traced, caution: &'static str) {
        for link in traced.problem.is_none().then(|| links_in(&traced.real)).into_iter().flatten() {
            self.guard(self.trace(link), Depth::All, caution);
        }
        self.guard(traced, Depth::All, caution);
    }

    pub fn guard_plugin(&mut self, folder: &Path) {
        self.layout.always_guarded.push(self.trace(folder).real);
    }

    pub fn guard_users_settings(&mut self, environment: &Variables, project: &Path) {
        for path in places::SETTINGS.iter().chain(places::RUN_AT_LOGIN) {
            self.guard_with_links(self.trace(path), SETTING);
        }
        for name in ["BASH_ENV", "ENV", "GIT_CONFIG_GLOBAL"] {
            if let Some(path) = variable(environment, name) {
                self.guard(self.trace(path), Depth::All, SETTING);
            }
        }
        // The pane's own `PATH` may be a script's. The server's is that of the user's login.
        let login_path = std::env::var_os("PATH");
        let mut folders: Vec<PathBuf> = variable(environment, "PATH")
            .into_iter()
            .chain(login_path.as_deref())
            .flat_map(std::env::split_paths)
            .collect();
        folders.sort();
        folders.dedup();
        for folder in folders {
            self.guard(self.trace(project.join(folder)), Depth::Entries, ON_PATH);
        }
        for config in [".gitconfig", ".config/git/config"] {
            self.follow_git_config(&self.layout.home.join(config), 0);
        }
    }

    /// Guards the files that it includes, notes its hooks folder, and returns the files that git will read for it.
    fn follow_git_config(&mut self, file: &Path, depth: usize) -> Vec<PathBuf> {
        let mut named = Vec::new();
        let entries = project::config_in(file).map_err(|error| self.problem = Some(error)).unwrap_or_default();
        for entry in entries {
            let Some(value) = entry.value.map(PathBuf::from) else { continue };
            let is_include =
                entry.key == "include.path" || entry.key.starts_with("includeif.") && entry.key.ends_with(".path");
            if is_include && depth < INCLUDE_LIMIT {
                let included =
                    if value.starts_with("~") { self.trace(&value).real } else { file.with_file_name("").join(value) };
                self.guard(self.trace(&included), Depth::All, SETTING);
                named.extend(self.follow_git_config(&included, depth + 1));
                named.push(included);
            } else if entry.key == "core.hookspath" {
                named.extend((value.has_root() || value.starts_with("~")).then(|| value.clone()));
                self.hooks.push(value);
            } else if ["core.excludesfile", "core.attributesfile", "commit.template", "init.templatedir"]
                .contains(&&*entry.key)
            {
                named.push(value);
            }
        }
        named
    }

    /// Guards what git and the guarded names at the top of this folder lead to. Nothing in it makes anything readable.
    pub fn guard_project(&mut self, project: &Path) {
        let git_folder = project::outer_git_folder(project).unwrap_or(project.join(".git"));
        let known = self.layout.anchors.len() + self.hooks.len();
        self.follow_git_config(&git_folder.join("config"), 0);
        // Without the config, the next pane would not know of what that leads to.
        if self.layout.anchors.len() + self.hooks.len() > known {
            self.guard(self.trace(git_folder.join("config")), Depth::All, SETTING);
        }
        if let Err(error) = git_folder.join("hooks").read_dir()
            && error.kind() == io::ErrorKind::PermissionDenied
        {
            self.problem = Some(io::Error::other(format!("cannot list {}/hooks: {error}", git_folder.display())));
        }
        for hooks in self.hooks.clone().into_iter().chain([git_folder.join("hooks")]) {
            let traced = if hooks.starts_with("~") { self.trace(hooks) } else { trace(project, &hooks) };
            // The usual folder is guarded for its name, which lets git put its samples there.
            if traced.real == git_folder.join("hooks") {
                for link in links_in(&traced.real) {
                    self.guard(self.trace(link), Depth::All, HOOK);
                }
            } else {
                self.guard_with_links(traced, HOOK);
            }
        }
        let names = places::guarded_in_project().into_iter().map(PathBuf::from);
        for name in names.chain([git_folder.join("config")]) {
            let traced = trace(project, &name);
            if !traced.links.is_empty() {
                self.guard(traced, Depth::All, LINKED);
            }
        }
    }

    /// What a shell needs: the user's toolchains and ordinary settings. Returns the settings that are to be filtered.
    pub fn allow_users_tools(&mut self, environment: &Variables) -> Vec<PathBuf> {
        for path in places::TOOLCHAINS {
            self.allow_reading(path);
        }
        for path in places::SETTINGS {
            let Some(real) = self.trusted(path) else { continue };
            for link in links_in(&real) {
                self.allow_reading(link);
            }
            self.layout.readable.push(real);
        }
        for name in places::TOOLCHAIN_VARIABLES.iter().chain(&places::CERTIFICATE_VARIABLES) {
            if let Some(path) = variable(environment, name) {
                self.allow_reading(path);
            }
        }
        for config in [".gitconfig", ".config/git/config"] {
            for named in self.follow_git_config(&self.layout.home.join(config), 0) {
                self.allow_reading(named);
            }
        }
        let system = places::SYSTEM.iter().map(PathBuf::from).collect::<Vec<_>>();
        for folder in variable(environment, "PATH").into_iter().flat_map(std::env::split_paths) {
            // Another project's confined program could have put a link to anywhere in the place of a folder on `PATH`.
            let is_as_named = |real: &PathBuf| folder.is_absolute() && real.file_name() == folder.file_name();
            let Some(real) = self.trusted(&folder).filter(|real| is_as_named(real) && !is_in_any(real, &system)) else {
                continue;
            };
            for link in links_in(&real) {
                self.allow_program(&link);
            }
            if let Some(prefix) = real.parent().filter(|prefix| real.ends_with("bin") && *prefix != self.layout.home) {
                let beside = places::BESIDE_BIN.iter().map(|name| prefix.join(name));
                self.layout
                    .readable
                    .extend(beside.filter(|path| path.symlink_metadata().is_ok_and(|file| !file.is_symlink())));
            }
            self.layout.readable.push(real);
        }
        self.layout.quietly_refused = places::QUIETLY_REFUSED.iter().map(|path| self.trace(path).real).collect();
        places::FILTERED.iter().filter_map(|path| self.trusted(path)).filter(|file| file.is_file()).collect()
    }
}
