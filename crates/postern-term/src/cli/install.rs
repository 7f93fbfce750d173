//! Getting a plugin's files ready, and the user's leave to run them.

use super::plugins::Plugins;
use super::scaffold;
use crate::paths::make_private;
use crate::store::plugins::read_manifest;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use postern_plugin::manifest::{FILE_NAMES, Manifest, Runtime};
use postern_plugin::registry::{Consent, Installed, PluginChange};
use postern_trust::visible;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const DEPTH_LIMIT: usize = 32;
const GIT_SCHEMES: [&str; 3] = ["https://", "ssh://", "file://"];

#[derive(Args, Clone, Copy)]
pub struct Leave {
    /// Accept without being asked; in a pane you are asked all the same
    #[arg(long, short)]
    yes: bool,
    /// Run it unconfined, with all your files and the network
    #[arg(long)]
    pub full_access: bool,
}

/// A URL, or the form `USER@HOST:PATH`.
fn is_git_source(source: &str) -> bool {
    GIT_SCHEMES.iter().any(|scheme| source.starts_with(scheme))
        || source.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'))
}

pub fn install(plugins: &mut Plugins<'_>, source: &str, leave: Leave) -> Result<()> {
    make_private(&plugins.paths.staging())?;
    clear_abandoned(&plugins.paths.staging());
    // What is in it when it is dropped is either the version that was replaced or one that was refused.
    let staging = tempfile::tempdir_in(plugins.paths.staging())?;
    let staged = staging.path().join("plugin");
    // A folder of notes called `notes` does not hide the plugin of that name.
    let has_manifest = FILE_NAMES.iter().any(|name| Path::new(source).join(name).exists());
    if !has_manifest && scaffold::write_shipped(source, &staged)? {
    } else if Path::new(source).is_dir() {
        read_manifest(source.as_ref()).with_context(|| source.to_owned())?;
        let root = Path::new(source).canonicalize()?;
        copy(&root, &staged, [&root, &staging.path().canonicalize()?], 0)?;
    } else if is_git_source(source) {
        let clone = staging.path().join("clone");
        let status = Command::new("git")
            .args(["clone", "--quiet", "--depth=1", "--", source])
            .arg(&clone)
            .status()
            .context("cannot run git")?;
        ensure!(status.success(), "git could not clone it");
        copy(&clone, &staged, [&clone.canonicalize()?, &staged], 0)?;
    } else {
        bail!("{source} is not a folder, a git URL, or a plugin that comes with Postern (notes, board)");
    }
    let manifest = read_manifest(&staged)?;
    record(plugins, &manifest, Some(staged), None, leave)?;
    match plugins.find(&manifest.id)?.and_then(|plugin| plugin.consent).is_some_and(|consent| !consent.enabled) {
        true => say!("Installed {0}. It stays disabled until `postern plugin enable {0}`.", manifest.id),
        false => say!("Installed {}. It is in the palette and on the Plugins page.", manifest.id),
    }
    Ok(())
}

pub fn link(plugins: &mut Plugins<'_>, dir: &Path, leave: Leave) -> Result<()> {
    let dir = dir.canonicalize().with_context(|| format!("cannot find {}", dir.display()))?;
    let manifest = read_manifest(&dir)?;
    record(plugins, &manifest, None, Some(dir), leave)?;
    say!(
        "{0} now runs from its folder, and restarts when a file there changes. See `postern plugin logs {0}`.",
        manifest.id
    );
    Ok(())
}

/// For a plugin that is already in place.
pub fn accept(plugins: &mut Plugins<'_>, plugin: Installed, leave: Leave) -> Result<()> {
    let manifest = plugin.manifest.map_err(anyhow::Error::msg).with_context(|| format!("{} is broken", plugin.id))?;
    record(plugins, &manifest, None, plugin.consent.and_then(|consent| consent.linked), leave)
}

fn record(
    plugins: &mut Plugins<'_>,
    manifest: &Manifest,
    staged: Option<PathBuf>,
    linked: Option<PathBuf>,
    leave: Leave,
) -> Result<()> {
    let old = plugins.find(&manifest.id)?.and_then(|plugin| plugin.consent);
    let full_access = match old.as_ref().filter(|old| old.covers(manifest) && (old.full_access || !leave.full_access)) {
        // The server shows the card itself, and takes no word of ours for it.
        _ if plugins.server.as_ref().is_some_and(|server| server.is_guest) => false,
        Some(old) if !old.full_access || leave.full_access => old.full_access,
        // New code gets full access only by a new choice.
        _ => ask(&Consent::as_updated(old.as_ref(), manifest), leave)?,
    };
    let consent = Consent { linked, ..Consent::new(manifest, full_access) };
    plugins.change(PluginChange::Accept { id: manifest.id.clone(), staged, consent })
}

/// Shows the card, and returns whether the user chose full access.
fn ask(manifest: &Manifest, leave: Leave) -> Result<bool> {
    let problem = postern_os::sandbox::support().err().filter(|_| manifest.runtime != Runtime::Wasm);
    say!("{}", postern_ui::card_text(manifest, problem.as_deref()));
    if let Some(problem) = problem.filter(|_| !leave.full_access) {
        bail!("it cannot be confined: {problem}. To run it unconfined, add --full-access");
    }
    if !leave.yes {
        print!("Install {}? [y/N] ", if leave.full_access { "with FULL ACCESS" } else { "confined" });
        let mut answer = String::new();
        std::io::stdout().flush().and_then(|()| std::io::stdin().read_line(&mut answer))?;
        ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "not installed. To accept without being asked, add --yes"
        );
    }
    Ok(leave.full_access)
}

/// Leaves out symlinks that lead out of `root`, git's files, a Rust project's builds, and the copy itself.
fn copy(from: &Path, to: &Path, [root, staging]: [&Path; 2], depth: usize) -> Result<()> {
    ensure!(depth <= DEPTH_LIMIT, "{} is more than {DEPTH_LIMIT} folders deep", from.display());
    fs::create_dir(to)?;
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        let (name, path, kind) = (entry.file_name(), entry.path(), entry.file_type()?);
        if name == ".git" || name == ".DS_Store" || depth == 0 && name == "target" && from.join("Cargo.toml").exists() {
        } else if kind.is_dir() && path.canonicalize()? != staging {
            copy(&path, &to.join(name), [root, staging], depth + 1)?;
        } else if kind.is_symlink() {
            match (path.read_link()?, path.canonicalize()) {
                (target, Ok(real)) if target.is_relative() && real.starts_with(root) => {
                    std::os::unix::fs::symlink(target, to.join(name))?
                }
                _ => say!("Left out {}, a link that leads out of the folder.", visible(&path.to_string_lossy())),
            }
        } else if kind.is_file() {
            let copied = fs::copy(&path, to.join(&name)).and_then(|_| fs::File::open(to.join(name))?.sync_data());
            copied.with_context(|| format!("cannot copy {}", path.display()))?;
        }
    }
    Ok(())
}

/// Removes what installs that were killed a day or more ago left behind.
fn clear_abandoned(staging: &Path) {
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let old = fs::read_dir(staging)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| age(entry).is_some_and(|age| age.as_secs() > 86_400));
    old.for_each(|entry| drop(fs::remove_dir_all(entry.path())));
}
