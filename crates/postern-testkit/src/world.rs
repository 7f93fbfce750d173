//! A user of their own: a fresh home folder and a server that ends with the test.

use crate::{Screen, eventually, is_gone, signal};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct World {
    dir: TempDir,
    pub binary: PathBuf,
    /// The user that its programs run as, if that is not whoever runs the tests.
    other_user: Option<u32>,
    variables: Vec<(String, String)>,
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(server) = self.server() {
            signal(server, rustix::process::Signal::TERM);
            (0..2000).take_while(|_| !is_gone(server)).for_each(|_| std::thread::sleep(Duration::from_millis(5)));
        }
        let log = fs::read_to_string(self.home().join("server.log")).unwrap_or_default();
        assert!(log.is_empty() || std::thread::panicking(), "the server logged a fault:\n{log}");
    }
}

impl World {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let dir = tempfile::Builder::new().prefix("postern").tempdir().unwrap();
        let world = Self { dir, binary: binary.into(), other_user: None, variables: Vec::new() };
        world.write(".bashrc", "PS1='$ '\n");
        world
    }

    /// Where the tests are run by root, its programs run as `nobody`, with a binary that they can reach.
    pub fn as_ordinary_user(mut self) -> Self {
        if postern_os::user::id() == 0 {
            let copy = self.path("installed/postern");
            fs::create_dir(self.path("installed")).unwrap();
            assert!(Command::new("install").arg(&self.binary).arg(&copy).status().unwrap().success());
            self.binary = copy;
            self.other_user = Some(NOBODY);
            self.hand_over_files();
        }
        self
    }

    /// Makes the user the owner of all that the test has made for them.
    pub fn hand_over_files(&self) {
        if let Some(user) = self.other_user {
            assert!(
                Command::new("chown")
                    .args(["-hR", &format!("{user}:{user}")])
                    .arg(self.dir.path())
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    /// Every program gets it.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A path in the user's home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The same, as text.
    pub fn at(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    /// `POSTERN_HOME`, whose name has a space and an accent, as users' do.
    pub fn home(&self) -> PathBuf {
        self.path("pöst ern")
    }

    /// Writes a file, executable if it starts with `#!`, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> String {
        let file = self.dir.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        if content.as_ref().starts_with(b"#!") {
            // Another test's fork could hold our descriptor, and a file that is open for writing cannot be run.
            let draft = self.path(".draft");
            fs::write(&draft, content).unwrap();
            assert!(Command::new("install").arg(draft).arg(&file).status().unwrap().success());
        } else {
            fs::write(&file, content).unwrap();
        }
        file.to_string_lossy().into_owned()
    }

    /// A program with this user's environment and no other.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let path = format!(
            "{}:{}:/usr/bin:/bin:{}",
            self.at("bin"),
            self.binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.dir.path())
            .env("POSTERN_HOME", self.home())
            .current_dir(self.dir.path());
        command.envs([
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("LANG", "C.UTF-8"),
            ("SECRET", "hunter2"),
        ]);
        command.envs(self.variables.iter().cloned());
        if let Some(user) = self.other_user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn postern(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    /// A command that hangs is ended, and so fails.
    pub fn output(&self, args: &[&str]) -> Output {
        self.program("timeout").arg("60").arg(&self.binary).args(args).stdin(Stdio::null()).output().unwrap()
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "postern {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// Runs a command that must fail, and returns its error.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(matches!(output.status.code(), Some(1 | 2)), "postern {args:?} ended with {}", output.status);
        String::from_utf8(output.stderr).unwrap()
    }

    /// Runs a command with `--json`.
    #[track_caller]
    pub fn list(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    /// Waits until a command prints this.
    #[track_caller]
    pub fn prints(&self, args: &[&str], text: &str) -> String {
        let (mut last, mut pause) = (String::new(), Duration::ZERO);
        let deadline = std::time::Instant::now() + crate::PATIENCE;
        while !last.contains(text) {
            assert!(std::time::Instant::now() < deadline, "postern {args:?} never printed {text:?}, only:\n{last}");
            std::thread::sleep(std::mem::replace(&mut pause, Duration::from_millis(20)));
            last = String::from_utf8_lossy(&self.output(args).stdout).into_owned();
        }
        last
    }

    /// Attaches at 80×24, and waits for the status row.
    pub fn attach(&self) -> Screen {
        self.attach_with(&[], 80, 24)
    }

    pub fn attach_with(&self, args: &[&str], cols: u16, rows: u16) -> Screen {
        let screen = Screen::spawn(self.postern(args), cols, rows);
        screen.until("the status row", |terminal| terminal.row(usize::from(rows) - 1).text().contains(':'));
        screen
    }

    /// Opens a tab that runs a shell command, and returns its pane.
    pub fn tab(&self, command: &str) -> String {
        self.run(&["tab", "new", "--", "sh", "-c", command])
    }

    /// Runs a line at a pane's prompt, as a script outside Postern does. Unlike keys, this does not make dialogs wait.
    pub fn enter(&self, pane: &str, line: &str) {
        self.run(&["pane", "send", pane, "--enter", line]);
    }

    /// Waits until a file has this in it, and returns its content.
    #[track_caller]
    pub fn file_has(&self, name: impl AsRef<Path>, text: &str) -> String {
        let file = self.dir.path().join(name);
        eventually(&format!("{text:?} in {}", file.display()), || {
            fs::read_to_string(&file).ok().filter(|content| content.contains(text))
        })
    }

    pub fn server(&self) -> Option<i32> {
        if self.other_user.is_some() {
            return postern_os::files::lock_holder(&fs::File::open(self.home().join("server.lock")).ok()?);
        }
        postern_os::socket::peer(&postern_os::socket::connect(&self.home().join("run"), "owner.sock").ok()?).ok()
    }

    pub fn kill_server(&self) {
        let server = self.server().unwrap();
        signal(server, rustix::process::Signal::KILL);
        eventually("the server's end", || is_gone(server).then_some(()));
    }

    /// Writes a Python plugin's folder, with the SDK in it, and returns its path. The code's `go` is a command.
    pub fn plugin_folder(&self, id: &str, fields: Value, code: &str) -> String {
        let mut manifest = json!({
            "id": id, "name": id, "version": "1", "runtime": "python", "main": "main.py", "apiVersion": 5,
            "contributes": {"commands": [{"id": "go", "title": "Go"}], "panel": {"title": "Panel"}},
        });
        manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let folder = format!("src/{id}");
        self.write(format!("{folder}/postern-plugin.json"), manifest.to_string());
        self.write(
            format!("{folder}/postern_plugin.py"),
            include_str!("../../postern-term/plugins/board/postern_plugin.py"),
        );
        let preamble = "import json, os, sys, time\nfrom postern_plugin import *\ndef log(*parts): print(*parts, file=sys.stderr, flush=True)\n";
        self.write(
            format!("{folder}/main.py"),
            format!("{preamble}{code}\non('command/execute', 'go')(lambda _: go())\nrun()\n"),
        );
        self.at(&folder)
    }

    /// Installs such a plugin, confined.
    pub fn install(&self, id: &str, fields: Value, code: &str) {
        self.run(&["plugin", "install", "--yes", &self.plugin_folder(id, fields, code)]);
    }

    /// Waits until the plugin's log has this in it, and returns the log.
    #[track_caller]
    pub fn logs(&self, id: &str, text: &str) -> String {
        self.prints(&["plugin", "logs", id], text)
    }
}
