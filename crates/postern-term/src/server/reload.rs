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
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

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
    watcher: Option<Watcher>,
    /// Where `config.toml` leads, if it is a symlink.
    config_target: Option<PathBuf>,
    changes: BTreeSet<Change>,
}

impl Reload {
    pub fn new(paths: &Paths, sources: &Sources) -> Self {
        let watcher =
            Watcher::new().ok().filter(|watcher| sources.add(watcher, Source::Files, Interest::READABLE).is_ok());
        let mut reload = Self { watcher, config_target: None, changes: BTreeSet::new() };
        for folder in [&paths.config, &paths.state, &paths.plugins()] {
            let _ = make_private(folder);
            reload.watch(folder);
        }
        reload
    }

    fn watch(&mut self, folder: &Path) {
        self.watcher.iter_mut().for_each(|watcher| drop(watcher.watch(folder)));
    }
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
            .filter_map(|plugin| Some((&plugin.installed.id, plugin.installed.consent.as_ref()?.linked.as_ref()?)))
    }

    pub(super) fn watch_linked_plugins(&mut self) {
        for root in self.linked_plugins().map(|(_, folder)| folder.clone()).collect::<Vec<_>>() {
            let (mut folders, mut watched) = (vec![root], 0);
            while let Some(folder) = folders.pop().filter(|_| watched < FOLDER_LIMIT) {
                self.reload.watch(&folder);
                let inside = folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                folders.extend(inside.map(|entry| entry.path()).filter(|path| !is_clutter(path)));
                watched += 1;
            }
        }
    }

    pub(super) fn files_changed(&mut self) {
        let ours = || vec![self.paths.config_file(), self.paths.grants_file(), self.paths.registry_file()];
        for path in self.reload.watcher.as_ref().and_then(Watcher::take_changes).unwrap_or_else(ours) {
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
                Change::Config if self.load_config() => self.host.notify("", "config.toml reloaded", Tone::Success),
                Change::Config => {}
                Change::Grants => self.host.reload_grants(),
                Change::Plugins => self.host.rescan_plugins(),
                Change::Linked(id) => self.offload(
                    Lane::State,
                    |paths| store::plugins::change(paths, None),
                    move |server, found| {
                        server.host.reload_plugin(&id, store::explained(found));
                        server.watch_linked_plugins();
                    },
                ),
            }
        }
    }

    /// After a mistake, which is reported, the last good settings stay.
    pub(super) fn load_config(&mut self) -> bool {
        let file = self.paths.config_file();
        self.reload.config_target = file.canonicalize().ok().filter(|_| file.is_symlink());
        if let Some(folder) = self.reload.config_target.as_ref().and_then(|target| target.parent()).map(Path::to_owned)
        {
            self.reload.watch(&folder);
        }
        let Some(config) = self.report(store::config(&self.paths)) else { return false };
        self.config = Rc::new(config);
        self.host.configure(|settings| self.config.apply_to(settings));
        self.clients.iter_mut().for_each(|client| client.ui.set_config(self.config.clone()));
        true
    }
}
