//! The name under which a program's grants are saved. It stands for the code that runs, and for no other.

use crate::Process;
use crate::process::{Code, is_one_of};
use std::path::{Path, PathBuf};

/// Programs that run code which they find from their working folder.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "make", "gmake", "bmake", "ninja", "cmake", "ctest", "meson", "scons", "bazel", "just", "task", "mise", "direnv",
    "cargo", "go", "npm", "npm-cli", "npx", "npx-cli", "pnpm", "yarn", "bun", "deno", "uv", "poetry", "pdm", "hatch",
    "tox", "nox", "pytest", "invoke", "rake", "bundle", "composer", "mvn", "gradle", "java", "dotnet", "mix", "git",
];
/// Runners' options that choose other code than the folder's own.
#[rustfmt::skip]
const CHOOSING_OPTIONS: &[&str] = &[
    "-f", "--file", "--makefile", "--eval", "--justfile", "--taskfile", "--manifest-path", "--prefix", "--project",
    "--dir", "--cwd", "--directory", "-C", "-jar", "-cp",
];

impl Process {
    /// Whether the code that it runs depends on the folder that it is in now.
    pub fn is_runner(&self) -> bool {
        match self.code() {
            // `bun run build` names no file, and `bun main.js` does.
            Some(Code::File(script)) if is_one_of(self.executable_name(), RUNNERS) => script.extension().is_none(),
            Some(Code::File(script)) => {
                !self.is_shell() && script.file_name().is_some_and(|name| is_one_of(&name.to_string_lossy(), RUNNERS))
            }
            Some(_) => false,
            None => is_one_of(self.executable_name(), RUNNERS),
        }
    }

    /// Its executable; for an interpreter the script too; and the folder, if the code is found from that.
    /// `None` if that cannot be told.
    pub fn command(&self) -> Option<String> {
        if self.foreign {
            return None;
        }
        let executable = self.executable.as_ref()?.display();
        if self.is_runner() {
            let script = self.script().map(|script| format!(" {}", script.display())).unwrap_or_default();
            return Some(format!("{executable}{script}{} in {}", self.choices(), self.folder.as_ref()?.display()));
        }
        Some(match self.code() {
            Some(Code::File(file)) => match self.unplaced_script() {
                Some(script) => format!("{executable} {} {}", script.display(), self.whereabouts()?),
                None => format!("{executable} {}", file.display()),
            },
            // An interpreter looks for modules in its folder.
            Some(Code::Inline(code)) if !self.is_shell() => format!("{executable} {code} {}", self.whereabouts()?),
            Some(Code::Inline(code)) => format!("{executable} {code}"),
            Some(Code::Descriptor | Code::Stream) | None => executable.to_string(),
        })
    }

    /// The folder that it started in, if it is in another now.
    fn earlier_folder(&self) -> Option<&Path> {
        self.started_in.as_deref().filter(|start| Some(*start) != self.folder.as_deref())
    }

    /// The script's relative path, if it cannot be told from which folder that was followed.
    fn unplaced_script(&self) -> Option<PathBuf> {
        if self.open_script.is_none() && self.earlier_folder().is_some() { self.relative_script() } else { None }
    }

    /// `PWD` may have been out of date, or the process may have moved. So where the two differ, both are named.
    fn whereabouts(&self) -> Option<String> {
        let folder = self.folder.as_ref()?.display();
        Some(match self.earlier_folder() {
            Some(start) => format!("started from {}, now in {folder}", start.display()),
            None => format!("in {folder}"),
        })
    }

    /// A runner's choosing options and their values, each after a space.
    fn choices(&self) -> String {
        // These have moved to the folder that they were given.
        let has_moved = is_one_of(self.executable_name(), &["make", "gmake", "bmake", "ninja", "git"]);
        let mut choices = String::new();
        let mut args = self.args.iter().skip(1);
        while let Some(arg) = args.next() {
            let Some(option) = CHOOSING_OPTIONS.iter().find(|option| arg.starts_with(**option)) else { continue };
            if has_moved && matches!(*option, "-C" | "--directory" | "--dir") {
                continue;
            }
            choices += &format!(" {arg}");
            if CHOOSING_OPTIONS.contains(&arg.as_str())
                && let Some(value) = args.next()
            {
                choices += &format!(" {value}");
            }
        }
        choices
    }
}
