//! `postern plugin`. With a server running, changes go through it and apply at once.

use super::{install, scaffold};
use crate::connection::Connection;
use crate::paths::Paths;
use crate::store;
use crate::wire::Role;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use postern_core::{AuditRecord, cell};
use postern_plugin::manifest::Access;
use postern_plugin::registry::{Installed, PluginChange};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Install or update a plugin, after showing what it may do
    Install {
        /// A folder, a git URL, or one of the plugins that come with Postern: notes, board
        #[arg(value_name = "DIR|GIT-URL")]
        source: String,
        #[command(flatten)]
        leave: install::Leave,
    },
    /// List the installed plugins
    List {
        #[arg(long)]
        json: bool,
    },
    /// Run one of a plugin's commands
    Run { id: String, command: String },
    /// Open a plugin's panel
    Panel { id: String },
    /// Let a plugin run; one that was put in place by hand shows its card first
    Enable {
        id: String,
        #[command(flatten)]
        leave: install::Leave,
    },
    /// Stop a plugin, and keep it from starting
    Disable { id: String },
    /// Stop a plugin and start it again
    Restart { id: String },
    /// Remove a plugin; its data folder stays
    Uninstall { id: String },
    /// Print what a plugin has printed, and why it stopped
    Logs { id: String },
    /// Let a confined plugin reach more
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
    Allow {
        id: String,
        /// A file or folder that it may read
        #[arg(long, value_name = "PATH", group = "what")]
        read: Vec<PathBuf>,
        /// A file or folder that it may read and change
        #[arg(long, value_name = "PATH", group = "what")]
        write: Vec<PathBuf>,
        /// Let it use TCP and UDP
        #[arg(long, group = "what")]
        network: bool,
        /// Take back all that was allowed this way
        #[arg(long, group = "what", conflicts_with_all = ["read", "write", "network"])]
        reset: bool,
    },
    /// Make a folder with a working plugin in it
    New {
        name: PathBuf,
        /// Write it in Python rather than for Node
        #[arg(long)]
        python: bool,
    },
    /// Run a plugin from its own folder, restarting it whenever a file there changes
    Dev {
        dir: PathBuf,
        #[command(flatten)]
        leave: install::Leave,
    },
}

/// The plugins on disk, and the server if one is running.
pub struct Plugins<'a> {
    pub paths: &'a Paths,
    pub server: Option<Connection>,
}

impl Plugins<'_> {
    pub fn find(&self, id: &str) -> Result<Option<Installed>> {
        Ok(store::plugins::change(self.paths, None)?.into_iter().find(|plugin| plugin.id == id))
    }

    fn installed(&self, id: &str) -> Result<Installed> {
        self.find(id)?.with_context(|| format!("no plugin {id:?} is installed; see `postern plugin list`"))
    }

    pub fn change(&mut self, change: PluginChange) -> Result<()> {
        match &mut self.server {
            Some(server) => {
                let change = serde_json::to_value(change).context("a path is not valid UTF-8")?;
                server.call("plugin/change", json!({"change": change})).map(drop)
            }
            None => store::plugins::change(self.paths, Some(&change))
                .map(|_| super::grants::record(self.paths, AuditRecord::of_plugin_change(&change))),
        }
    }

    fn ask_server(&mut self, method: &str, params: Value) -> Result<Value> {
        self.server.as_mut().context("no server is running; start one with `postern`")?.call(method, params)
    }

    /// What is on disk, with the changes that the server has not managed to save yet.
    fn in_force(&self, unsaved: &Value) -> Result<Vec<Installed>> {
        let mut plugins = store::plugins::change(self.paths, None)?;
        for change in Option::<Vec<PluginChange>>::deserialize(unsaved)?.unwrap_or_default() {
            plugins.retain(|plugin| change != PluginChange::Uninstall { id: plugin.id.clone() });
            if let Some(plugin) = plugins.iter_mut().find(|plugin| plugin.id == change.id()) {
                plugin.consent = change.applied_to(plugin.consent.take());
            }
        }
        Ok(plugins)
    }

    fn list(&mut self, json: bool) -> Result<()> {
        let live = if self.server.is_some() { self.ask_server("plugin/list", json!({}))? } else { Value::Null };
        let states = &live["states"];
        let describe = |plugin: Installed| {
            let (manifest, consent) = (plugin.manifest.as_ref().ok(), plugin.consent.as_ref());
            let both = manifest.zip(consent);
            json!({
                "id": plugin.id, "name": plugin.name(), "version": manifest.map(|manifest| &manifest.version),
                "state": states.get(&plugin.id).filter(|_| plugin.runnable().is_ok()).cloned().unwrap_or_else(|| plugin.resting_state().into()),
                "enabled": plugin.runnable().is_ok(),
                "access": consent.map(|consent| if consent.full_access { "full" } else { "confined" }),
                "permissions": both.map(|(manifest, consent)| consent.caps(manifest)).unwrap_or_default(),
                "sandbox": both.map(|(manifest, consent)| consent.access(manifest)),
                "dir": plugin.dir.to_string_lossy(), "dataDir": plugin.data_dir.to_string_lossy(),
            })
        };
        let plugins: Vec<Value> = self.in_force(&live["unsaved"])?.into_iter().map(describe).collect();
        let none = "No plugin is installed. Try `postern plugin install board`.";
        super::print_list(&plugins, &["id", "version", "access", "permissions", "state"], json, none);
        Ok(())
    }

    /// A plugin that has not run under this server has the log of its last run.
    fn logs(&mut self, plugin: String) -> Result<()> {
        let file = self.paths.plugin_log(&self.installed(&plugin)?.id);
        let live = if self.server.is_some() {
            cell(&self.ask_server("plugin/log", json!({"plugin": plugin}))?)
        } else {
            String::new()
        };
        let log =
            if live.is_empty() { std::fs::read_to_string(file).unwrap_or("It has not run yet.".into()) } else { live };
        log.lines().for_each(|line| say!("{}", postern_trust::visible(line)));
        Ok(())
    }
}

fn real_paths(paths: Vec<PathBuf>, changeable: &[PathBuf]) -> Result<Vec<String>> {
    let real = |path: PathBuf| {
        let real =
            postern_warden::resolve(&path, changeable).with_context(|| format!("cannot allow {}", path.display()))?;
        real.into_os_string().into_string().ok().with_context(|| format!("{} is not valid UTF-8", path.display()))
    };
    paths.into_iter().map(real).collect()
}

impl PluginCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let mut plugins = Plugins { paths, server: Connection::open(paths, &Role::Command, None)? };
        match self {
            Self::New { name, python } => scaffold::new(&name, python),
            Self::Install { source, leave } => install::install(&mut plugins, &source, leave),
            Self::Dev { dir, leave } => install::link(&mut plugins, &dir, leave),
            Self::List { json } => plugins.list(json),
            Self::Logs { id } => plugins.logs(id),
            Self::Run { id, command } => {
                plugins.ask_server("plugin/run", json!({"plugin": id, "command": command})).map(drop)
            }
            Self::Panel { id } => plugins.ask_server("plugin/panel", json!({"plugin": id})).map(drop),
            Self::Restart { id } => plugins.ask_server("plugin/restart", json!({"plugin": id})).map(drop),
            Self::Disable { id } => plugins.change(PluginChange::Enable { id, enabled: false }),
            Self::Enable { id, leave } => match plugins.installed(&id)? {
                plugin if plugin.needs_consent() || plugin.manifest.is_err() || leave.full_access => {
                    install::accept(&mut plugins, plugin, leave)
                }
                _ => plugins.change(PluginChange::Enable { id, enabled: true }),
            },
            Self::Uninstall { id } => {
                plugins.change(PluginChange::Uninstall { id: id.clone() })?;
                let data = paths.plugin_data(&id);
                say!(
                    "Removed {id}.{}",
                    if data.exists() { format!(" Its data stays in {}.", data.display()) } else { String::new() }
                );
                Ok(())
            }
            Self::Allow { id, read, write, network, reset } => {
                let changeable = store::plugins::changeable(paths)?;
                let access =
                    Access { read: real_paths(read, &changeable)?, write: real_paths(write, &changeable)?, network };
                let ours = [&paths.config, &paths.state, &paths.run]
                    .map(|folder| folder.canonicalize().unwrap_or(folder.clone()));
                let inside = access
                    .read
                    .iter()
                    .chain(&access.write)
                    .any(|path| ours.iter().any(|folder| std::path::Path::new(path).starts_with(folder)));
                ensure!(!inside, "Postern's own files are never open to a confined plugin");
                plugins.change(PluginChange::Allow { id, access: Some(access).filter(|_| !reset) })
            }
        }
    }
}
