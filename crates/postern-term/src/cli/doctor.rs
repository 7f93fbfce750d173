//! `postern doctor`: each check says what it found and, if something is amiss, what to do.

use crate::connection::Connection;
use crate::inband::Channel;
use crate::paths::Paths;
use crate::store::{self, explained};
use crate::wire::Role;
use anyhow::{Result, ensure};
use postern_os::{children, inspect, sandbox, user};
use postern_ui::Features;
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

enum Finding {
    Fine(String),
    /// Some feature is not available.
    Note(String),
    Problem(String),
}

use Finding::{Fine, Note, Problem};

impl From<Result<String, String>> for Finding {
    fn from(checked: Result<String, String>) -> Self {
        checked.map_or_else(Problem, Fine)
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn terminal() -> Finding {
    let (term, locale) =
        (variable("TERM"), ["LC_ALL", "LC_CTYPE", "LANG"].map(variable).into_iter().find(|value| !value.is_empty()));
    match Features::guess(&term, &variable("COLORTERM")) {
        _ if !std::io::stdin().is_terminal() => Note("input is not a terminal, so it was not checked".into()),
        _ if matches!(term.as_str(), "" | "dumb") => {
            Problem(format!("TERM is {term:?}; Postern needs a terminal that can move its cursor"))
        }
        _ if !locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8")) => {
            Note("the locale is not UTF-8, so programs may garble text; set LANG=C.UTF-8 or your own".into())
        }
        Features { truecolor: true, .. } => Fine(format!("{term}, with truecolour")),
        _ => Note(format!("{term}; colours are reduced unless it reports truecolour, or you set COLORTERM=truecolor")),
    }
}

fn requests() -> Finding {
    if !std::io::stdin().is_terminal() {
        return Note("input is not a terminal, so none was tried".into());
    }
    explained(Channel::open()).map_or_else(Note, |_| Fine("they reach a Postern from this terminal".into()))
}

fn confinement() -> Finding {
    match sandbox::support() {
        Ok(abi) => Fine(format!("Landlock {abi} and seccomp")),
        Err(problem) => Problem(format!(
            "{problem}, so no pane can be confined, and plugins run only as WebAssembly or with full access"
        )),
    }
}

fn processes() -> Finding {
    match inspect::can_list_children() {
        true => Fine("Postern can see what runs in a pane".into()),
        false => Problem(
            "this kernel lacks CONFIG_PROC_CHILDREN, so every request is Unidentified and no agent is recognised"
                .into(),
        ),
    }
}

fn ssh() -> Finding {
    match ["ssh", "ssh-keygen"].map(user::find_program) {
        [Some(ssh), Some(_)] => Fine(format!("hosts reached with {} are identified", ssh.display())),
        _ => Note("ssh and ssh-keygen are not both on PATH, so no host is identified; install OpenSSH's client".into()),
    }
}

fn tmux() -> Finding {
    let Some(tmux) = user::find_program("tmux") else { return Fine("not installed".into()) };
    let mut command = Command::new(tmux);
    command.args(["show", "-gv", "allow-passthrough"]);
    match children::output_within(command, Duration::from_secs(3)).unwrap_or_default().trim() {
        "on" | "all" => Fine("allow-passthrough is on, so requests pass through it".into()),
        "off" => Note("requests from inside it are blocked; add `set -g allow-passthrough on` to its config".into()),
        _ => Fine("not running. Requests from inside it need `set -g allow-passthrough on`".into()),
    }
}

fn runtimes() -> Finding {
    match ["node", "python3"]
        .into_iter()
        .filter(|name| user::find_program(name).is_none())
        .collect::<Vec<_>>()
        .join(" or ")
    {
        missing if missing.is_empty() => Fine("node and python3".into()),
        missing => Note(format!("plugins that need {missing} cannot run until that is on PATH")),
    }
}

/// The last value that logind's files give a setting. Files in the `.d` folders come last, in the order of their names.
fn logind_setting(name: &str) -> Option<String> {
    let roots = ["/usr/lib", "/usr/local/lib", "/run", "/etc"].map(|root| Path::new(root).join("systemd"));
    let main = roots.iter().map(|root| root.join("logind.conf")).rfind(|file| file.exists());
    let entries = roots.iter().flat_map(|root| root.join("logind.conf.d").read_dir().into_iter().flatten().flatten());
    let mut additions: BTreeMap<_, _> = entries.map(|entry| (entry.file_name(), entry.path())).collect();
    additions.retain(|_, file| file.extension().is_some_and(|kind| kind == "conf"));
    let mut value = None;
    for file in main.into_iter().chain(additions.into_values()) {
        for line in std::fs::read_to_string(file).unwrap_or_default().lines() {
            if let Some((key, set)) = line.split_once('=')
                && key.trim() == name
            {
                value = Some(set.trim().to_lowercase());
            }
        }
    }
    value
}

fn logout() -> Finding {
    match logind_setting("KillUserProcesses").as_deref() {
        Some("yes" | "y" | "true" | "t" | "on" | "1") => Note(
            "logind has KillUserProcesses=yes, so logging out may end the server and its panes. Run \
             `loginctl enable-linger` once, and start it with `systemd-run --user --scope postern`"
                .into(),
        ),
        _ => Fine("logind's files do not turn KillUserProcesses on".into()),
    }
}

fn plugins(paths: &Paths) -> Result<String> {
    let plugins = store::plugins::change(paths, None)?;
    let broken: Vec<String> = plugins
        .iter()
        .filter_map(|plugin| Some(format!("{}: {}", plugin.id, plugin.manifest.as_ref().err()?)))
        .collect();
    ensure!(broken.is_empty(), broken.join("; "));
    Ok(format!("{} installed", plugins.len()))
}

pub fn run(paths: &Paths) -> Result<()> {
    let server = Connection::open(paths, &Role::Command, None)
        .map(|server| if server.is_some() { "running" } else { "not running" }.into());
    let layout = store::load::<postern_mux::SavedLayout>(&paths.layout_file());
    let findings = [
        ("terminal", terminal()),
        ("requests", requests()),
        ("sandbox", confinement()),
        ("processes", processes()),
        ("ssh", ssh()),
        ("tmux", tmux()),
        ("runtimes", runtimes()),
        ("logout", logout()),
        ("server", explained(server).into()),
        ("config", explained(store::config(paths).map(|_| paths.config_file().display().to_string())).into()),
        ("grants", explained(store::grants(paths, &[]).map(|saved| format!("{} saved", saved.grants.len()))).into()),
        ("plugins", explained(plugins(paths)).into()),
        ("layout", explained(layout.map(|_| paths.layout_file().display().to_string())).into()),
    ];
    let row = |(name, finding): &(&str, Finding)| match finding {
        Fine(text) => vec!["ok".into(), name.to_string(), text.clone()],
        Note(text) => vec!["note".into(), name.to_string(), text.clone()],
        Problem(text) => vec!["PROBLEM".into(), name.to_string(), text.clone()],
    };
    super::print_table(&findings.iter().map(row).collect::<Vec<_>>());
    ensure!(
        !findings.iter().any(|(_, finding)| matches!(finding, Problem(_))),
        "something needs your attention; see above"
    );
    Ok(())
}
