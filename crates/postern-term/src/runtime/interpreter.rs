//! Finding the real Node or Python behind whatever is on `PATH`: a version manager's shim, a symlink or a venv.

use anyhow::{Context, Result};
use postern_os::{children, user};
use postern_plugin::manifest::Runtime;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

/// The parts of an installation that a runtime reads. `share` and `etc` are left out: under `~/.local` they are private.
const PARTS: [&str; 5] = ["bin", "lib", "lib64", "ssl", "pyvenv.cfg"];

#[derive(Clone)]
pub(super) struct Interpreter {
    pub program: PathBuf,
    /// What a confined plugin must be able to read for it to run.
    pub files: Vec<PathBuf>,
}

/// The first line of a script, as it is saved. Empty for any other file.
pub(super) fn shebang(main: File) -> Result<String> {
    let mut head = Vec::new();
    main.take(200).read_to_end(&mut head)?;
    let head = String::from_utf8_lossy(&head);
    Ok(head
        .split('\n')
        .next()
        .filter(|line| postern_plugin::without_bom(line).starts_with("#!"))
        .unwrap_or_default()
        .into())
}

/// An executable has one if its first line names it.
pub(super) fn for_plugin(runtime: Runtime, shebang: &str) -> Result<Option<Interpreter>> {
    let shebang = if runtime == Runtime::Executable { shebang } else { "" };
    if runtime == Runtime::Node || shebang.contains("env node") {
        find("node", &["-p", "process.execPath"]).map(Some)
    } else if runtime == Runtime::Python || shebang.contains("env python") {
        find("python3", &["-I", "-c", "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')"])
            .map(Some)
    } else {
        Ok(None)
    }
}

/// Asks the runtime itself, once, and away from the plugin's folder, whose files could choose a version.
fn find(name: &'static str, question: &[&str]) -> Result<Interpreter> {
    static FOUND: Mutex<Vec<(&str, Interpreter)>> = Mutex::new(Vec::new());
    let mut found = FOUND.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    found.retain(|(_, interpreter)| interpreter.program.exists());
    if let Some((_, interpreter)) = found.iter().find(|(known, _)| *known == name) {
        return Ok(interpreter.clone());
    }
    let mut command = Command::new(
        user::find_program(name).with_context(|| format!("it needs {name}, which is not on the server's PATH"))?,
    );
    command.args(question).current_dir("/");
    let answer =
        children::output_within(command, Duration::from_secs(20)).with_context(|| format!("cannot run {name}"))?;
    let program = PathBuf::from(answer.lines().next().with_context(|| format!("{name} does not start"))?);
    let real = program.canonicalize()?;
    let prefixes = answer.lines().skip(1).map(Path::new).chain(real.ancestors().nth(2));
    let files = prefixes
        .flat_map(|prefix| PARTS.map(|part| prefix.join(part)))
        .chain([real.clone()])
        .chain(libraries_of(&real))
        .collect();
    found.push((name, Interpreter { program, files }));
    Ok(found[found.len() - 1].1.clone())
}

/// What it loads from outside its own prefix. Homebrew keeps each library in a prefix of its own, beside the program's.
fn libraries_of(program: &Path) -> Vec<PathBuf> {
    let mut listing = Command::new(program);
    listing.env("LD_TRACE_LOADED_OBJECTS", "1").current_dir("/");
    let listed = children::output_within(listing, Duration::from_secs(5)).unwrap_or_default();
    let path_in = |line: &str| Some(PathBuf::from(line[line.find('/')?..].rsplit_once(" (")?.0));
    let cellar = program.ancestors().find(|folder| folder.ends_with("Cellar")).map(Path::to_owned);
    listed.lines().filter_map(path_in).chain(cellar).collect()
}
