//! The command line. Help, completions and the man page come from these definitions and from the command table.

mod attach;
mod confine;
mod doctor;
mod grants;
mod input;
mod install;
mod links;
mod plugins;
mod print;
mod scaffold;
mod table;

pub use print::print_json;
use print::{print_list, print_table};

use crate::connection::Connection;
use crate::paths::Paths;
use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use postern_core::Invocation;
use serde_json::json;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A terminal multiplexer in which a program becomes a plugin only by your leave.
///
/// With no command, attaches to the server, starting it if need be. The prefix key is Ctrl-b; Ctrl-b ? shows help.
#[derive(Parser)]
#[command(name = "postern", version, args_conflicts_with_subcommands = true)]
struct Cli {
    /// Show this workspace, making it if there is none of that name
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
    /// Open the program, or a shell, in a confined tab
    #[arg(long)]
    confined: bool,
    /// A program to open in a new tab
    #[arg(last = true, value_name = "CMD")]
    program: Vec<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// End the server and every program in it; the layout comes back at the next start
    Stop,
    /// Ask the user to grant capabilities to a name; exits 0 if they do
    Ask {
        name: String,
        #[arg(value_name = "CAP")]
        capabilities: Vec<String>,
    },
    /// Make one call, from a pane or over ssh, asking for what it needs, and print the result, if it has one
    Call {
        method: String,
        /// The parameters, as a JSON object
        json: Option<String>,
        /// The name to ask under
        #[arg(long, default_value = "postern-call")]
        name: String,
        /// Ask for this capability too
        #[arg(long = "cap", value_name = "CAP")]
        capabilities: Vec<String>,
    },
    /// Run a plugin folder here, on any host, as a plugin of the Postern that this terminal leads to
    Bridge { dir: PathBuf },
    /// Install, manage and write plugins
    #[command(subcommand)]
    Plugin(plugins::PluginCommand),
    /// Follow a postern:// or agentty:// link
    Open {
        #[arg(required_unless_present = "register")]
        link: Option<String>,
        /// Make Postern your desktop's handler for these links
        #[arg(long, conflicts_with = "link")]
        register: bool,
    },
    /// See and take back what you have granted
    #[command(subcommand)]
    Grants(grants::GrantsCommand),
    /// Show each decision and privileged call, oldest first
    Audit {
        #[arg(long)]
        json: bool,
    },
    /// Serve panes and plugins' tools to an agent, as an MCP server on stdio
    Mcp,
    /// Check the terminal, the sandbox, ssh, tmux and Postern's own files
    Doctor,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    #[command(hide = true)]
    Server,
}

/// What a tmux user's fingers type, and what does the same.
const FROM_TMUX: [(&str, &str); 14] = [
    ("a at attach attach-session new new-session", "postern [--workspace NAME]"),
    ("ls list-sessions lsw list-windows", "postern tab list"),
    ("lsp list-panes", "postern pane list"),
    ("neww new-window", "postern tab new"),
    ("splitw split-window", "postern pane split"),
    ("send send-keys", "postern pane send"),
    ("capturep capture-pane", "postern pane read"),
    ("wait wait-for", "postern pane wait"),
    ("killp kill-pane killw kill-window", "postern pane close"),
    ("selectp select-pane selectw select-window", "postern pane focus"),
    ("switchc switch-client", "postern workspace switch"),
    ("renamew rename-window", "postern tab rename"),
    ("detach detach-client", "postern client detach"),
    ("kill-server", "postern stop"),
];

fn command_line() -> clap::Command {
    postern_core::command_line(Cli::command(), table::adapt)
}

pub fn run() -> Result<()> {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if let Some((_, ours)) = FROM_TMUX.iter().find(|(theirs, _)| theirs.split(' ').any(|name| first == name)) {
        anyhow::bail!("that is tmux's command; here it is `{ours}`");
    }
    let words: Vec<String> =
        std::env::args_os().skip(1).take(2).map(|word| word.to_string_lossy().into_owned()).collect();
    if first == "warden" {
        match postern_warden::run().context("only the server starts a warden")? {}
    }
    // Only the one command's definition is built, which is most of what a script's call costs.
    if let Some((row, length)) = Invocation::row_of(&words) {
        let command = table::adapt(row, row.command()).bin_name(format!("postern {}", words[..length].join(" ")));
        return table::run(row, &command.get_matches_from(std::env::args_os().skip(length)), &Paths::find()?);
    }
    let cli = Cli::from_arg_matches(&command_line().get_matches())?;
    let paths = Paths::find()?;
    let Some(command) = cli.command else {
        return attach::attach(&paths, cli.workspace, cli.program, cli.confined.then(Default::default));
    };
    match command {
        Command::Stop => Connection::stop_server(&paths),
        Command::Ask { name, capabilities } => crate::inband::ask(&paths, &name, &capabilities),
        Command::Call { method, json, name, capabilities } => {
            crate::inband::call(&paths, &name, &method, json.as_deref(), capabilities)
        }
        Command::Bridge { dir } => crate::inband::bridge(&paths, &dir),
        Command::Plugin(command) => command.run(&paths),
        Command::Open { link: Some(link), .. } => {
            Connection::to_running(&paths)?.call("link/open", json!({"link": link})).map(drop)
        }
        Command::Open { link: None, .. } => links::register(),
        Command::Grants(command) => command.run(&paths),
        Command::Audit { json } => grants::audit(&paths, json),
        Command::Mcp => crate::mcp::serve(paths),
        Command::Doctor => doctor::run(&paths),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "postern", &mut script);
            say!("{}", String::from_utf8(script)?);
            Ok(())
        }
        Command::Man => man_page(),
        Command::Server => crate::server::run(paths),
    }
}

/// One page, with every command's usage in it.
fn man_page() -> Result<()> {
    fn leaves(command: &clap::Command) -> Vec<clap::Command> {
        let shown = command.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
        shown
            .flat_map(|command| if command.has_subcommands() { leaves(command) } else { vec![command.clone()] })
            .collect()
    }
    let (mut root, mut page) = (command_line(), Vec::new());
    root.build();
    let man = clap_mangen::Man::new(root.clone());
    [
        clap_mangen::Man::render_title,
        clap_mangen::Man::render_name_section,
        clap_mangen::Man::render_synopsis_section,
        clap_mangen::Man::render_description_section,
        clap_mangen::Man::render_options_section,
    ]
    .iter()
    .try_for_each(|render| render(&man, &mut page))?;
    let mut commands = clap_mangen::roff::Roff::new();
    commands.control("SH", ["COMMANDS"]);
    for mut command in leaves(&root) {
        commands.control("SS", [command.get_bin_name().unwrap_or_default()]).control("nf", []);
        for line in command.render_help().to_string().lines() {
            commands.text([clap_mangen::roff::roman(line)]);
        }
        commands.control("fi", []);
    }
    say!("{}{}", String::from_utf8(page)?, commands.to_roff());
    Ok(())
}

/// The current folder by the path that the shell came by, symlinks and all. `None` leaves the server to look, as it
/// must for a path that is not UTF-8.
fn here() -> Option<String> {
    let identity = |path: &Path| path.metadata().ok().map(|folder| (folder.dev(), folder.ino()));
    let current = identity(Path::new("."))?;
    let logical = std::env::var("PWD").ok().filter(|path| path.starts_with('/'));
    let logical = logical.filter(|path| identity(Path::new(path)) == Some(current));
    logical.or_else(|| std::env::current_dir().ok()?.into_os_string().into_string().ok())
}

/// The server's errors never quote a request, so the program's name is added here.
fn naming_program(error: anyhow::Error, program: &[String]) -> anyhow::Error {
    match program.first() {
        Some(name) if error.to_string().starts_with("cannot start") => {
            let hint = if name.contains(' ') { ". A line of shell goes after `-- sh -c`" } else { "" };
            anyhow::anyhow!("{name}: {error}{hint}")
        }
        _ => error,
    }
}
