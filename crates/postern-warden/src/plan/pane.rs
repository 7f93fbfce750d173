//! The plan for a confined pane: its project, its own folders, and its environment.

use super::agent::AgentHomes;
use super::survey::{Survey, real, variable};
use super::{PanePlaces, Plan, Prepared, Start, links, make_private, on_path, project};
use postern_confine::agents::{self, PROFILES};
use postern_confine::orders::{Orders, PaneOrders, Variables};
use postern_confine::{environment, network, places};
use postern_os::sandbox::Profile;
use postern_trust::{Capability, Confinement};
use rustix::fs::{Mode, OFlags};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

fn refusal(text: String) -> io::Error {
    io::Error::other(text)
}

fn text_of(path: PathBuf) -> io::Result<String> {
    path.into_os_string().into_string().map_err(|path| refusal(format!("{} is not UTF-8", path.display())))
}

fn agent_run_by(command: &[OsString]) -> Option<&'static agents::Profile> {
    agents::Profile::named(Path::new(command.first()?).file_name()?.to_str()?)
}

/// Where confined panes write, or once could: their own folders, every project, and what the user saved or configured.
fn ever_writable(orders: &Orders, pane: &PaneOrders) -> Vec<PathBuf> {
    let stores = Path::new(&pane.stores).read_dir().into_iter().flatten().flatten();
    let projects = stores.filter_map(|store| store.path().join("project").read_link().ok());
    let given =
        pane.configured.write.iter().chain(&pane.saved_writable).map(|path| real(in_home(path, orders.home.as_ref())));
    projects.chain(given).chain([real(&pane.stores)]).collect()
}

fn in_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or(path.into(), |below| home.join(below))
}

/// For a pane's first program: finds the project and the agent, and the real paths of what the user gave.
fn settle(mut confinement: Confinement, orders: &Orders, pane: &PaneOrders) -> io::Result<Confinement> {
    if confinement.project.is_some() {
        return Ok(confinement);
    }
    let (folder, home) = (std::env::current_dir()?, real(&orders.home));
    let project = project::repository(&folder, &home).unwrap_or(folder);
    if home.starts_with(&project) {
        let what = if project == home { "your home folder".into() } else { project.to_string_lossy() };
        return Err(refusal(format!("{what} is not a project; start in the folder that it is to work in")));
    }
    if orders.protected.iter().any(|protected| project.starts_with(real(protected))) {
        return Err(refusal("Postern's own folder is not a project".into()));
    }
    let changeable = [vec![project.clone()], ever_writable(orders, pane)].concat();
    for path in confinement.extras.read.iter_mut().chain(&mut confinement.extras.write) {
        let named = in_home(path, &home);
        *path = text_of(links::resolve(&named, &changeable).map_err(|error| refusal(format!("{path}: {error}")))?)?;
    }
    confinement.agent =
        orders.commands.first().and_then(|command| agent_run_by(command)).map(|agent| agent.name.into());
    confinement.project = Some(text_of(project)?);
    Ok(confinement)
}

/// The project's folder among the stores. Its name is the project's, and a hash of the whole path.
fn store_of(project: &Path, stores: &Path) -> io::Result<PathBuf> {
    // FNV-1a, which never changes. Two projects with one hash are told apart by the note in the folder.
    let path = project.as_os_str().as_encoded_bytes();
    let hash = path
        .iter()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3));
    let name: String = project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(12)
        .collect();
    let store = stores.join(format!("{name}-{:08x}", hash >> 32));
    make_private(&store)?;
    let note = store.join("project");
    if std::os::unix::fs::symlink(project, &note).is_err() && note.read_link()? != project {
        return Err(refusal(format!("{} is another project's; remove it", store.display())));
    }
    store.canonicalize()
}

/// The file that a command's first word names.
fn find_program(command: &[OsString], environment: &Variables) -> Option<PathBuf> {
    let name = Path::new(command.first()?);
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return std::path::absolute(name).ok();
    }
    let folders = std::env::split_paths(variable(environment, "PATH")?);
    folders.map(|folder| folder.join(name)).find(|file| file.is_absolute() && postern_os::user::is_executable(file))
}

pub(super) fn prepare(orders: &Orders, pane: &PaneOrders) -> io::Result<Prepared> {
    let confinement = settle(pane.confinement.clone(), orders, pane)?;
    let project = PathBuf::from(confinement.project.clone().unwrap_or_default());
    let users = pane.users_environment.as_ref().unwrap_or(&orders.environment);
    let store = store_of(&project, pane.stores.as_ref())?;
    let own = store.join("own");
    let temporary = tempfile::Builder::new().prefix(places::TEMPORARY).tempdir()?;
    let scratch = temporary.path().canonicalize()?;
    std::fs::set_permissions(&scratch, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    // The confined program may have put anything under these names. That is its own affair: none is written through.
    make_private(&own)?;
    for name in ["home", "cache", "state"] {
        let _ = std::fs::create_dir(own.join(name));
    }

    let mut writable = vec![project.clone()];
    writable.extend(project::outer_git_folder(&project));
    writable.extend(confinement.extras.write.iter().map(PathBuf::from));
    let mut survey = Survey::new(orders, [writable.clone(), ever_writable(orders, pane)].concat());
    let configured = |paths: &[String]| paths.iter().filter_map(|path| survey.configured(path)).collect::<Vec<_>>();
    let readable =
        [confinement.extras.read.iter().map(PathBuf::from).collect(), configured(&pane.configured.read)].concat();
    writable.extend(configured(&pane.configured.write));
    survey.guard_users_settings(users, &project);
    for folder in &pane.linked_plugins {
        survey.guard_plugin(folder.as_ref());
    }
    for folder in &writable {
        survey.guard_project(folder);
    }
    let filtered = survey.allow_users_tools(users);
    if pane.users_environment.is_none() {
        for program in orders.commands.iter().filter_map(|command| find_program(command, users)) {
            survey.allow_program(&program);
        }
    }
    let agent_homes = AgentHomes::new(&store, &project, &survey, users);
    let agent = confinement.agent.as_deref().and_then(agents::Profile::named);
    let agent = agent.map(|profile| agent_homes.prepare(profile)).transpose()?;

    let mut layout = survey.finish()?;
    layout.repository_mark = Some(project.join(".git")).filter(|mark| mark.exists());
    layout.project = Some(project);
    layout.own.extend([own.clone(), scratch.clone()]);
    layout.own_code.push(real(&pane.tools));
    layout.given.extend(readable.iter().filter_map(|path| on_path(Capability::FilesRead, path)));
    layout.given.extend(writable.iter().filter_map(|path| on_path(Capability::FilesWrite, path)));
    for host in confinement.extras.hosts.iter().chain(&pane.configured.hosts) {
        layout
            .given
            .push(network::permission_for(host).ok_or_else(|| refusal(format!("{host:?} is not HOST or HOST:PORT")))?);
    }
    if let Some(agent) = &agent {
        agent.add_to(&mut layout);
    }

    let is_kept = |name: &str| {
        let mut named = confinement.extras.env.iter().chain(&pane.configured.env);
        named.any(|kept| kept == name) || agent.as_ref().is_some_and(|agent| agent.owns_variable(name))
    };
    let mut environment = orders.environment.clone();
    environment.retain(|(name, value)| {
        let name = name.to_string_lossy();
        is_kept(&name) || !environment::is_credential(&name, &value.to_string_lossy())
    });
    let mut set = |name: &str, value: &OsStr| {
        environment.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        environment.push((name.into(), value.into()));
    };
    for name in ["TMPDIR", "TMPPREFIX", "XDG_RUNTIME_DIR", "TMUX_TMPDIR", "CLAUDE_CODE_TMPDIR"] {
        set(name, if name == "TMPPREFIX" { scratch.join("zsh") } else { scratch.clone() }.as_os_str());
    }
    for (name, place) in environment::CACHES {
        set(name, own.join(place).as_os_str());
    }
    for profile in &PROFILES {
        set(profile.state_variable, agent_homes.own_state(profile).as_os_str());
        for (name, value) in profile.settings {
            set(name, value.as_ref());
        }
    }
    // Fish would not take a stand-in for its history. With this it keeps none.
    set("fish_history", "".as_ref());
    set("POSTERN_CONFINED", confinement.project.as_deref().unwrap_or_default().as_ref());
    link_cargo_config(&own, &layout.home);

    let mut commands = orders.commands.clone();
    for command in &mut commands {
        let arguments = agent_run_by(command).map_or(&[][..], |agent| agent.arguments);
        let missing: Vec<OsString> =
            arguments.iter().map(OsString::from).filter(|argument| !command.contains(argument)).collect();
        command.splice(1.min(command.len())..1.min(command.len()), missing);
    }
    let pane_places = PanePlaces {
        histories: own.join("home"),
        filtered,
        guest_socket: real(&pane.guest_socket),
        ssh_agent: variable(users, "SSH_AUTH_SOCK").map(PathBuf::from),
        agent,
        agent_homes,
    };
    Ok(Prepared {
        plan: Plan::new(Profile::Pane, layout, scratch, Some(pane_places)),
        start: Start { commands, environment, confinement: Some(confinement), _temporary: Some(temporary) },
        turns: std::fs::File::open(&store)?.into(),
    })
}

/// The confined program may have put a link in its place.
fn open_own(folder: &Path) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(folder, OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

/// Cargo finds the user's config by itself only for a project in the home folder.
fn link_cargo_config(own: &Path, home: &Path) {
    let (folder, config) = (own.join("cargo"), home.join(".cargo/config.toml"));
    let _ = std::fs::create_dir(&folder);
    if config.exists() && !std::env::current_dir().is_ok_and(|folder| folder.starts_with(home)) {
        let _ = open_own(&folder).and_then(|folder| rustix::fs::symlinkat(config, folder, "config.toml"));
    }
}
