//! Running a plugin. Whatever its runtime, it is three pipes.

mod interpreter;
mod wasm;

use crate::paths::{self, Paths, make_private};
use anyhow::{Context, Result};
use postern_confine::orders::{Orders, PluginOrders, Subject};
use postern_os::{children, sandbox};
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
    /// A warden is started, which starts the plugin.
    Confined(Box<Orders>),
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
    command
        .env("PATH", std::env::join_paths(runtime_folder.into_iter().chain(std::env::split_paths(&inherited_path)))?)
        .env("AGENTTY_PLUGIN_ID", &manifest.id)
        .env("AGENTTY_PLUGIN_DIR", dir)
        .env(MARK, data_dir)
        .env("AGENTTY_VERSION", postern_core::VERSION)
        .env("AGENTTY_LANGUAGE", "en")
        .env("AGENTTY_BIN", &paths.program);
    let Some(access) = confined_to else {
        children::start_clean(&mut command);
        children::end_with_parent(&mut command);
        return Ok(Prepared::Process(Box::new(command)));
    };
    sandbox::support().map_err(anyhow::Error::msg).context("cannot confine it")?;
    let temporary = data_dir.join("tmp");
    // The plugin may have put anything under this name. That is its own affair: it is never written through.
    let _ = std::fs::create_dir(&temporary);
    command
        .envs(HARMLESS_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env("TMPDIR", temporary);
    let runtime = interpreter.map(|interpreter| interpreter.files).unwrap_or_default();
    Ok(Prepared::Confined(Box::new(Orders {
        commands: vec![[command.get_program()].into_iter().chain(command.get_args()).map(Into::into).collect()],
        folder: dir.into(),
        environment: command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect(),
        home: paths::home().into(),
        protected: paths.protected(),
        binary: paths.program.clone().into(),
        subject: Subject::Plugin(orders(dir, data_dir, runtime, access, paths)?),
    })))
}

fn orders(dir: &Path, data_dir: &Path, runtime: Vec<PathBuf>, access: &Access, paths: &Paths) -> Result<PluginOrders> {
    let changeable = crate::store::plugins::changeable(paths)?;
    let expand = |path: &String| Access::expand(path, &paths::home());
    // A link where any plugin can write, or once could, may be a plugin's, and is not followed.
    let real = |path: PathBuf| postern_warden::resolve(&path, &changeable).ok().map(Into::into);
    let is_installed = dir.starts_with(paths.plugins());
    let linked = Some(dir.to_owned()).filter(|_| !is_installed);
    Ok(PluginOrders {
        code: Some(dir.canonicalize()?.into()).filter(|_| is_installed),
        data: data_dir.into(),
        read: access.read.iter().map(expand).chain(runtime).chain(linked).filter_map(real).collect(),
        write: access.write.iter().map(expand).filter_map(real).collect(),
        has_network: access.network,
    })
}

/// The command that starts a warden, which takes its orders from this channel.
pub fn warden(channel: std::os::unix::net::UnixStream) -> Prepared {
    let mut command = Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, "postern").arg("warden").current_dir("/");
    children::start_clean(&mut command);
    sandbox::give_channel(&mut command, channel);
    Prepared::Process(Box::new(command))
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
        Prepared::Confined(_) => return Err(io::Error::other("it has no warden")),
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
