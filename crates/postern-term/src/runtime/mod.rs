//! Running a plugin. Whatever its runtime, it is three pipes.

mod interpreter;
mod wasm;

use crate::paths::{self, Paths, make_private};
use anyhow::{Context, Result};
use postern_os::children;
use postern_os::sandbox::{Confinement, Policy};
use postern_plugin::manifest::{Access, Manifest, Runtime};
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The variable by which a plugin's stray processes are known.
pub const MARK: &str = "AGENTTY_PLUGIN_DATA";
/// All that a confined plugin gets of the user's environment.
const HARMLESS_VARIABLES: [&str; 5] = ["HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ"];

pub enum Prepared {
    Process(Box<Command>),
    Wasm(std::fs::File),
}

pub struct Running {
    pub input: PipeWriter,
    pub output: PipeReader,
    pub errors: PipeReader,
    pub handle: Handle,
}

pub enum Handle {
    /// It leads its own group.
    Process(i32),
    /// Set to end the thread after the message that it is on.
    Wasm(Arc<AtomicBool>),
}

impl Handle {
    pub fn end(&self, force: bool) {
        match self {
            Self::Process(pid) => children::end_group(*pid, force),
            Self::Wasm(stop) => stop.store(true, Ordering::Relaxed),
        }
    }
}

/// Does all that may block. With no `confined_to`, the plugin has full access.
pub fn prepare(
    manifest: &Manifest,
    dir: &Path,
    data_dir: &Path,
    confined_to: Option<&Access>,
    paths: &Paths,
) -> Result<Prepared> {
    make_private(data_dir)?;
    let file = postern_os::files::open_beneath(dir, manifest.main.as_ref()).context("cannot open its main file")?;
    if manifest.runtime == Runtime::Wasm {
        return Ok(Prepared::Wasm(file));
    }
    let (main, mode) = (dir.join(&manifest.main), file.metadata()?.permissions().mode());
    let shebang = interpreter::shebang(file)?;
    let interpreter = interpreter::for_plugin(manifest.runtime, &shebang)?;
    // Node and Python read a file with a byte-order mark or CRLF, but the kernel does not.
    let interpreted =
        manifest.runtime != Runtime::Executable || shebang.starts_with('\u{feff}') || shebang.ends_with('\r');
    let mut command = match &interpreter {
        Some(interpreter) if interpreted => Command::new(&interpreter.program),
        None if interpreted => {
            anyhow::bail!("its main file has CRLF line ends or a byte-order mark; save it with neither")
        }
        _ if mode & 0o111 == 0 => {
            anyhow::bail!("its main file is not executable; run chmod +x on it and install it again")
        }
        _ => Command::new(&main),
    };
    command.args(interpreted.then_some(&main)).current_dir(dir);
    let inherited_path =
        std::env::var_os("PATH").filter(|_| confined_to.is_none()).unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    let runtime_folder = interpreter.as_ref().and_then(|interpreter| interpreter.program.parent()).map(Path::to_owned);
    children::start_clean(&mut command);
    children::end_with_parent(&mut command);
    if let Some(access) = confined_to {
        let temporary = data_dir.join("tmp");
        // The plugin may have put anything under this name. That is its own affair: it is never written through.
        let _ = std::fs::create_dir(&temporary);
        command
            .env_clear()
            .envs(HARMLESS_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env("TMPDIR", temporary);
        let runtime = interpreter.map(|interpreter| interpreter.files).unwrap_or_default();
        Confinement::new(&policy(dir, data_dir, runtime, access, paths)?)
            .context("cannot confine it")?
            .apply_to(&mut command);
    }
    command
        .env("PATH", std::env::join_paths(runtime_folder.into_iter().chain(std::env::split_paths(&inherited_path)))?)
        .env("AGENTTY_PLUGIN_ID", &manifest.id)
        .env("AGENTTY_PLUGIN_DIR", dir)
        .env(MARK, data_dir)
        .env("AGENTTY_VERSION", postern_core::VERSION)
        .env("AGENTTY_LANGUAGE", "en")
        .env("AGENTTY_BIN", &paths.program);
    Ok(Prepared::Process(Box::new(command)))
}

fn policy(dir: &Path, data_dir: &Path, runtime: Vec<PathBuf>, access: &Access, paths: &Paths) -> Result<Policy> {
    let expand = |path: &String| Access::expand(path, &paths::home());
    let (own, linked) =
        if dir.starts_with(paths.plugins()) { (vec![dir.into()], None) } else { (Vec::new(), Some(dir.into())) };
    Ok(Policy {
        own_read: own,
        own_write: vec![data_dir.into()],
        read: access.read.iter().map(expand).chain(runtime).chain(linked).collect(),
        write: access.write.iter().map(expand).collect(),
        protected: [paths.config.clone(), paths.config_file(), paths.state.clone(), paths.run.clone()]
            .into_iter()
            .chain([paths.program.clone()])
            .collect(),
        changeable: crate::store::plugins::changeable(paths)?,
        network: access.network,
    })
}

/// A process is killed when the calling thread ends, and the caller reaps it. `wasm_ended` is told why a WebAssembly
/// plugin failed, if it did.
pub fn start(prepared: Prepared, wasm_ended: impl FnOnce(Option<String>) + Send + 'static) -> io::Result<Running> {
    let ((stdin, input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    postern_os::descriptors::check_may_last(&stderr)?;
    let handle = match prepared {
        Prepared::Process(mut command) => {
            Handle::Process(command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?.id() as i32)
        }
        Prepared::Wasm(module) => {
            let stop = Arc::new(AtomicBool::new(false));
            let stopping = stop.clone();
            let run = move || {
                let ended = crate::work::attempt(|| wasm::run(module, stdin, [stdout, stderr], &stopping));
                wasm_ended(crate::store::explained(ended).err())
            };
            std::thread::Builder::new().name("wasm".into()).spawn(run)?;
            Handle::Wasm(stop)
        }
    };
    Ok(Running { input, output, errors, handle })
}
