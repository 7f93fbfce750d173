//! Following changes to the config, the saved grants, the plugins' folder and plugins that are being written.

use super::source::{Source, Sources};
use super::{Chore, Server};
use crate::paths::{Paths, make_private};
use crate::store;
use crate::work::Lane;
use mio::Interest;
use postern_os::files::Watcher;
use postern_plugin::tree::Tone;
use postern_trust::Time;
use postern_ui::Config;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// An editor saves in several steps.
const SETTLE: Time = Time::from_millis(100);
/// How many folders of a linked plugin are watched.
const FOLDER_LIMIT: usize = 200;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Config,
    Grants,
    Plugins,
    Linked(String),
}

pub(super) struct Reload {
    /// `None` if the user's watches are used up. Then files are read only as the server starts.
    watcher: Option<Arc<Watcher>>,
    /// Where `config.toml` leads, if it is a symlink.
    config_target: Option<PathBuf>,
    changes: BTreeSet<Change>,
}

impl Reload {
    pub fn new(sources: &Sources) -> Self {
        let watcher =
            Watcher::new().ok().filter(|watcher| sources.add(watcher, Source::Files, Interest::READABLE).is_ok());
        Self { watcher: watcher.map(Arc::new), config_target: None, changes: BTreeSet::new() }
    }
}

fn watch_own_folders(watcher: &Watcher, paths: &Paths) {
    for folder in [&paths.config, &paths.state, &paths.plugins(), &paths.run] {
        let _ = make_private(folder);
        let _ = watcher.watch(folder);
    }
}

fn watch_tree(watcher: &Watcher, root: PathBuf) {
    let mut folders = vec![root];
    for _ in 0..FOLDER_LIMIT {
        let Some(folder) = folders.pop() else { return };
        let _ = watcher.watch(&folder);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inside = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inside.map(|entry| entry.path()).filter(|path| !is_clutter(path)));
    }
}

/// The settings, and where the file leads if it is a symlink, which is then watched too.
fn read_config(watcher: Option<&Watcher>, paths: &Paths) -> (anyhow::Result<Config>, Option<PathBuf>) {
    let file = paths.config_file();
    let target = if file.is_symlink() { file.canonicalize().ok() } else { None };
    if let Some((watcher, folder)) = watcher.zip(target.as_deref().and_then(Path::parent)) {
        let _ = watcher.watch(folder);
    }
    (store::config(paths), target)
}

/// What tools and editors leave in a folder, as against what its author writes.
fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || name.ends_with('~') || matches!(&*name, "node_modules" | "__pycache__" | "target")
}

impl Server {
    fn linked_plugins(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.host
            .plugins()
            .installed()
            .filter_map(|plugin| Some((&plugin.installed().id, plugin.installed().consent.as_ref()?.linked.as_ref()?)))
    }

    pub(super) fn watch_linked_plugins(&self) {
        let Some(watcher) = &self.reload.watcher else { return };
        for (_, root) in self.linked_plugins() {
            let (watcher, root) = (watcher.clone(), root.clone());
            self.lanes.run(Lane::Folders, move || watch_tree(&watcher, root));
        }
    }

    pub(super) fn watch_own_folders(&self) {
        if let Some(watcher) = &self.reload.watcher {
            watch_own_folders(watcher, &self.paths);
        }
    }

    pub(super) fn files_changed(&mut self) {
        let ours = || {
            vec![
                self.paths.config_file(),
                self.paths.grants_file(),
                self.paths.registry_file(),
                self.paths.server_lock(),
            ]
        };
        for path in self.reload.watcher.as_deref().and_then(Watcher::take_changes).unwrap_or_else(ours) {
            if path.starts_with(&self.paths.run) || path == self.paths.server_lock() {
                self.schedule(Chore::Listen, SETTLE);
                continue;
            }
            let linked = self.linked_plugins().find(|(_, folder)| path.starts_with(folder) && !is_clutter(&path));
            let change = match linked {
                _ if path == self.paths.config_file() || Some(&path) == self.reload.config_target.as_ref() => {
                    Change::Config
                }
                _ if path == self.paths.grants_file() => Change::Grants,
                _ if path == self.paths.registry_file() || path.starts_with(self.paths.plugins()) => Change::Plugins,
                Some((id, _)) => Change::Linked(id.clone()),
                None => continue,
            };
            self.reload.changes.insert(change);
            self.schedule(Chore::Reload, SETTLE);
        }
    }

    pub(super) fn reload(&mut self) {
        for change in std::mem::take(&mut self.reload.changes) {
            match change {
                Change::Config => self.reload_config(),
                Change::Grants => self.host.reload_grants(),
                Change::Plugins => self.host.rescan_plugins(),
                Change::Linked(id) => self.offload(
                    Lane::Plugins,
                    |paths| store::plugins::change(paths, None),
                    move |server, found| {
                        server.host.reload_plugin(&id, store::explained(found));
                        server.watch_linked_plugins();
                    },
                ),
            }
        }
    }

    pub(super) fn load_config_at_start(&mut self) {
        self.watch_own_folders();
        self.adopt_config(read_config(self.reload.watcher.as_deref(), &self.paths));
    }

    fn reload_config(&mut self) {
        let watcher = self.reload.watcher.clone();
        let read = move |paths: &Paths| Ok(read_config(watcher.as_deref(), paths));
        self.offload(Lane::Config, read, |server, read| {
            if server.report(read).is_some_and(|read| server.adopt_config(read)) {
                server.host.notify("", "config.toml reloaded", Tone::Success);
            }
        });
    }

    /// After a mistake, which is reported, the last good settings stay. Returns whether there was none.
    fn adopt_config(&mut self, (config, target): (anyhow::Result<Config>, Option<PathBuf>)) -> bool {
        self.reload.config_target = target;
        let Some(config) = self.report(config) else { return false };
        self.config = Rc::new(config);
        self.host.configure(|settings| self.config.apply_to(settings));
        for client in &mut self.clients {
            client.ui.set_config(self.config.clone());
        }
        true
    }
}
