//! The same work in an ordinary pane, in a confined one, and under nono with its asking on, in turns.

use crate::report::Report;
use crate::session::{Setup, Subject};
use crate::{milliseconds, percentile};
use postern_testkit::World;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;

const TURNS: usize = 9;
const DOWNLOAD_MEGABYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Nothing,
    Postern,
    Nono,
}

/// In a pane: runs a line of shell, and writes down how long that took.
pub fn time(line: &str) {
    let took = milliseconds(|| assert!(Command::new("sh").args(["-ec", line]).status().unwrap().success()));
    std::fs::write("took", format!("{took}\n")).unwrap();
}

/// The words that come before a command, for nono to run it.
fn under_nono(toolchain: &str) -> Option<Vec<String>> {
    let nono = postern_os::user::find_program("nono")?.to_str()?.to_owned();
    let own = std::env::current_exe().ok()?.to_str()?.to_owned();
    let words = [
        &nono,
        "run",
        "--silent",
        "--capability-elevation",
        "--allow",
        ".",
        "--read",
        toolchain,
        "--read",
        "/usr",
        "--read",
        "/etc",
        "--read",
        "/sys",
        "--read-file",
        &own,
        "--",
    ];
    Some(words.map(String::from).into())
}

struct Bench<'a> {
    world: &'a World,
    host: String,
    toolchain: String,
}

impl Bench<'_> {
    fn sample(&self, holder: Holder, line: &str) -> Option<f64> {
        let mut words: Vec<String> = ["tab", "new", "--keep", "--cwd", "shop"].map(String::from).into();
        match holder {
            Holder::Nothing => words.push("--".into()),
            Holder::Postern => words.extend(["--confined", "--host", &self.host, "--"].map(String::from)),
            Holder::Nono => words.extend([vec!["--".into()], under_nono(&self.toolchain)?].concat()),
        }
        words.extend([std::env::current_exe().ok()?.to_str()?, "time", line].map(String::from));
        let mut open = self.world.postern(&words.iter().map(String::as_str).collect::<Vec<_>>());
        let opened = open.env("PATH", format!("{}/bin:/usr/bin:/bin", self.toolchain)).output().unwrap();
        let pane = String::from_utf8(opened.stdout).unwrap().trim().to_owned();
        self.world.run(&["pane", "wait", &pane, "--status", "exited", "--timeout", "50"]);
        let took = std::fs::read_to_string(self.world.path("shop/took"));
        let took = took.unwrap_or_else(|_| panic!("{line}:\n{}", self.world.run(&["pane", "read", &pane])));
        self.world.run(&["pane", "close", &pane]);
        self.shell("rm -rf took unpacked target *.o; sync");
        took.trim().parse().ok()
    }

    fn shell(&self, line: &str) {
        assert!(
            self.world
                .program("sh")
                .args(["-ec", line])
                .current_dir(self.world.path("shop"))
                .status()
                .unwrap()
                .success()
        );
    }

    /// The median of each.
    fn in_turns(&self, sample: impl Fn(Holder) -> Option<f64>) -> (f64, f64, Option<f64>) {
        let mut samples = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..TURNS {
            for (index, holder) in [Holder::Nothing, Holder::Postern, Holder::Nono].into_iter().enumerate() {
                samples[index].extend(sample(holder));
            }
        }
        let [free, ours, nono] = samples.map(|samples| (!samples.is_empty()).then(|| percentile(samples, 0.5)));
        (free.unwrap(), ours.unwrap(), nono)
    }
}

/// A C program, a Rust one, and an archive of 10,000 source files of 0.2 to 8 KB.
fn write_project(world: &World) {
    let function = |number: usize| {
        format!(
            "int f{number}(int n) {{ int t = 0; for (int i = 0; i < n; i++) t += abs(i * {number} % 7); return t; }}\n"
        )
    };
    for file in 0..30 {
        let body: String = (0..25).map(|number| function(file * 25 + number)).collect();
        world.write(
            format!("shop/unit{file}.c"),
            format!("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n{body}"),
        );
    }
    world.write("shop/Makefile", "CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n");
    world.write("shop/Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2024\"\n");
    let record = |number| {
        format!(
            "#[derive(Clone, Debug, Default, PartialEq, Hash)]\npub struct R{number}(Vec<String>, Option<Box<R{number}>>);\n"
        )
    };
    let uses: String =
        (0..150).map(|number| format!("println!(\"{{:?}}\", R{number}::default().clone());\n")).collect();
    world.write("shop/src/main.rs", format!("{}fn main() {{\n{uses}}}\n", (0..150).map(record).collect::<String>()));
    for file in 0..10_000 {
        world.write(
            format!("shop/tree/d{}/e{}/file{file}.c", file / 500, file / 20),
            (0..2 + file * 7 % 80).map(function).collect::<String>(),
        );
    }
}

fn serve_download() -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let megabyte = vec![7; 1_000_000];
            let _ = client.read(&mut [0; 4096]);
            let _ = write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {DOWNLOAD_MEGABYTES}000000\r\n\r\n");
            let _ = (0..DOWNLOAD_MEGABYTES).try_for_each(|_| client.write_all(&megabyte));
        }
    });
    host
}

pub fn run(report: &mut Report) {
    let mut session = Setup::new(Subject::Postern).start();
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let toolchain = String::from_utf8(sysroot).unwrap().trim().to_owned();
    let bench = Bench { world: &session.setup.world, host: serve_download(), toolchain };
    write_project(bench.world);
    bench.shell("tar cf tree.tar tree");

    let starts = bench.in_turns(|holder| {
        let before = match holder {
            Holder::Nothing => String::new(),
            Holder::Postern => "postern confine --".into(),
            Holder::Nono => under_nono(&bench.toolchain)?.join(" "),
        };
        Some(bench.sample(Holder::Nothing, &format!("for n in 1 2 3 4 5; do {before} /bin/true; done"))? / 5.0)
    });
    report.confined("Starting a program from a pane, until it has ended", starts, starts.0 + 10.0);
    let download = format!("curl -so /dev/null http://{}/", bench.host);
    for (name, line, most) in [
        ("`make -j2` of 30 C files", "TMPDIR=. make -sj2", 1.1),
        ("`cargo build` of one crate", "TMPDIR=. CARGO_HOME=target/home cargo build -q --offline", 1.1),
        ("Unpacking 10,000 files with `tar`", "mkdir unpacked; tar xf tree.tar --no-same-owner -C unpacked", 2.0),
        ("Searching them with `grep -r`", "! grep -r nowhere tree", 3.0),
        ("Downloading 1 GB over loopback", &download, 1.0 / 0.9),
    ] {
        let times = bench.in_turns(|holder| bench.sample(holder, line));
        report.confined(name, times, times.0 * most);
    }

    let mut echoes = [Vec::new(), Vec::new()];
    for turn in 0..6 {
        let confined = ["--confined"].repeat(turn % 2);
        let search = ["--", "sh", "-c", "while :; do grep -r nowhere tree; done"];
        let busy = session
            .setup
            .world
            .run(&[&["tab", "new", "--background", "--cwd", "shop"], &confined[..], &search].concat());
        echoes[turn % 2].extend(session.echoes(100));
        session.setup.world.run(&["pane", "close", &busy]);
    }
    let [free, ours] = echoes.map(|samples| percentile(samples, 0.95));
    report.confined("Key to echo while another pane searches, 95th percentile", (free, ours, None), free + 0.1);
}
