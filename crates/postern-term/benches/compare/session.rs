//! One multiplexer, running with a client attached, and the way that each is told to do the same things.

use crate::tty::Tty;
use postern_testkit::{World, eventually, is_gone, signal};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Bare,
    Postern,
    Tmux,
    Zellij,
}

use Subject::{Bare, Postern, Tmux, Zellij};

const TMUX_CONFIG: &str = "set -g history-limit 10000\nset -g mode-keys vi\nset -g assume-paste-time 0\nset -as terminal-features ',*:RGB'\nset -g default-command 'exec $SHELL'\nset -g default-shell /bin/sh\n";
const ZELLIJ_CONFIG: &str = "scroll_buffer_size 10000\npane_frames false\ndefault_layout \"compact\"\nshow_startup_tips false\n\
                             show_release_notes false\nsession_serialization false\n";

impl Subject {
    pub const ALL: [Self; 4] = [Bare, Postern, Tmux, Zellij];

    /// `None` for a peer that is not on `PATH`.
    pub fn program(self) -> Option<PathBuf> {
        match self {
            Bare => std::env::current_exe().ok(),
            Postern => Some(env!("CARGO_BIN_EXE_postern").into()),
            Tmux => postern_os::user::find_program("tmux"),
            Zellij => postern_os::user::find_program("zellij"),
        }
    }
}

/// A user whose shell is the helper, with nothing started yet.
pub struct Setup {
    pub subject: Subject,
    pub world: World,
    listener: UnixListener,
}

pub struct Session {
    pub setup: Setup,
    pub tty: Tty,
    /// The helper in each pane, in the order opened.
    pub panes: Vec<BufReader<UnixStream>>,
    marks: u32,
}

impl Drop for Setup {
    fn drop(&mut self) {
        for pid in self.processes() {
            signal(pid, rustix::process::Signal::KILL);
            eventually("a process to end", || is_gone(pid).then_some(()));
        }
        while postern_os::children::reap().is_some() {}
    }
}

impl Setup {
    pub fn new(subject: Subject) -> Self {
        let world = World::new(env!("CARGO_BIN_EXE_postern"));
        let shell = world.write(
            "shell",
            format!("#!/bin/sh\nexec '{}' pane {}\n", Bare.program().unwrap().display(), world.at("control")),
        );
        world.write("tmux.conf", TMUX_CONFIG.replace("$SHELL", &shell));
        world.write(".config/zellij/config.kdl", ZELLIJ_CONFIG);
        world.write(world.home().join("config.toml"), format!("shell = ['/bin/sh', '-c', 'exec {shell}']"));
        Self { listener: UnixListener::bind(world.path("control")).unwrap(), subject, world }
    }

    /// The subject's command with these words, of which there is a list for each multiplexer.
    pub fn command(&self, [postern, tmux, zellij]: [&str; 3]) -> Command {
        let (program, words) = match self.subject {
            Bare => (self.world.path("shell"), String::new()),
            Postern => (Postern.program().unwrap(), postern.into()),
            Tmux => (Tmux.program().unwrap(), format!("-S tmux.sock -f tmux.conf {tmux}")),
            Zellij => (Zellij.program().unwrap(), zellij.into()),
        };
        let mut command = self.world.program(program);
        command
            .args(words.split_whitespace())
            .env("SHELL", self.world.path("shell"))
            .env("ZELLIJ_SOCKET_DIR", self.world.path("z"));
        command
    }

    pub fn run(&self, words: [&str; 3]) {
        assert!(
            self.command(words).stdin(Stdio::null()).stdout(Stdio::null()).status().unwrap().success(),
            "{words:?}"
        );
    }

    /// The server and the client.
    pub fn processes(&self) -> Vec<i32> {
        let program = self.subject.program().unwrap().canonicalize().unwrap();
        let is_ours = |pid: &i32| {
            std::fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|exe| exe == program)
                && postern_os::inspect::variable(*pid, "HOME")
                    .is_some_and(|home| Path::new(&home) == self.world.path(""))
        };
        std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter(is_ours)
            .collect()
    }

    /// Returns as soon as the first pane's output shows.
    pub fn start_at(self, cols: u16, rows: u16) -> Session {
        let mut tty = Tty::spawn(self.command(["", "new", "-s bench"]), cols, rows);
        assert!(tty.finds("READY", 60, true), "{:?} did not start", self.subject);
        let mut session = Session { setup: self, tty, panes: Vec::new(), marks: 0 };
        session.adopt_pane();
        session
    }

    pub fn start(self) -> Session {
        let mut session = self.start_at(200, 50);
        session.tty.idle(if session.setup.subject == Zellij { 1500 } else { 200 }, true);
        session
    }
}

impl Session {
    pub fn adopt_pane(&mut self) {
        self.panes.push(BufReader::new(self.setup.listener.accept().unwrap().0));
    }

    /// Opens a pane beside the first, or in another tab, and leaves the focus where it was.
    pub fn open_pane(&mut self, visible: bool) {
        let (open, back) = match visible {
            true => (
                ["pane split --right -b", "split-window -h -d", "-s bench action new-pane -d right"],
                "-s bench action move-focus left",
            ),
            false => (["tab new -b", "new-window -d", "-s bench action new-tab"], "-s bench action go-to-tab 1"),
        };
        if self.setup.subject != Zellij {
            self.setup.run(open);
            self.tty.idle(1, true);
            return self.adopt_pane();
        }
        // Now and then zellij never acts on a command, or never ends it.
        self.setup.listener.set_nonblocking(true).unwrap();
        let pane = (0..5).find_map(|_| {
            self.tell_zellij(open[2]);
            (0..10).find_map(|_| (self.tty.idle(300, true), self.setup.listener.accept().ok()).1)
        });
        self.panes.push(BufReader::new(pane.expect("zellij opens no pane").0));
        self.tell_zellij(back);
    }

    /// Its terminal is read meanwhile, since it stops when that is full.
    fn tell_zellij(&mut self, words: &str) {
        let mut command =
            self.setup.command(["", "", words]).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        (0..250).take_while(|_| command.try_wait().unwrap().is_none()).for_each(|_| self.tty.idle(20, true));
        let _ = (command.kill(), command.wait());
    }

    pub fn order(&mut self, pane: usize, order: &str) {
        writeln!(self.panes[pane].get_ref(), "{order}").unwrap();
    }

    /// The helper's answer to an order that has one.
    pub fn ask(&mut self, pane: usize, order: &str) -> f64 {
        self.order(pane, order);
        self.panes[pane].get_ref().set_nonblocking(true).unwrap();
        let mut answer = String::new();
        while self.panes[pane].read_line(&mut answer).is_err() {
            self.tty.idle(20, false);
        }
        answer.trim().parse().unwrap()
    }

    /// Runs `cat` in the first pane, and returns when the end of it is on the screen.
    pub fn cat(&mut self, file: &Path) {
        self.marks += 1;
        let mark = char::from(b'A' + (self.marks % 26) as u8).to_string().repeat(9);
        self.order(0, &format!("cat {mark} {}", file.display()));
        assert!(self.tty.finds(&mark, 20, false), "{:?} never showed the end of {file:?}", self.setup.subject);
    }

    /// Milliseconds from a key to its echo, for each of `count` keys.
    pub fn echoes(&mut self, count: usize) -> Vec<f64> {
        let echo = |round: usize| {
            self.tty.idle(20 + round as u64 % 7, false);
            crate::milliseconds(|| {
                self.tty.send(["a", "b"][round % 2]);
                self.tty.sees(["§", "¶"][round % 2]);
            })
        };
        (0..count).map(echo).collect()
    }

    /// Adds up a number from a file that each process, or each of their threads, has in `/proc`.
    fn total(&self, per_thread: bool, file: &str, read: impl Fn(&str) -> f64) -> f64 {
        let folders = self.setup.processes().into_iter().flat_map(|pid| match per_thread {
            true => {
                std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().map(|thread| thread.unwrap().path()).collect()
            }
            false => vec![PathBuf::from(format!("/proc/{pid}"))],
        });
        folders.filter_map(|folder| std::fs::read_to_string(folder.join(file)).ok()).map(|text| read(&text)).sum()
    }

    pub fn cpu_milliseconds(&self) -> f64 {
        self.total(true, "schedstat", |text| text.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6)
    }

    pub fn wakeups(&self) -> f64 {
        self.total(true, "schedstat", |text| text.split_whitespace().nth(2).unwrap().parse().unwrap())
    }

    pub fn megabytes(&self) -> f64 {
        self.total(false, "smaps_rollup", |text| {
            text.split("Pss:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1.024e-3
        })
    }
}
