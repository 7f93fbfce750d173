//! Hostile output and a failing system. Each server here runs under a cap on its memory.

use crate::world;
use postern_testkit::{Puppet, Screen, World, eventually, is_gone, signal};
use rustix::process::Signal;
use serde_json::json;

/// Starts the server under `setup`, a line of shell, and attaches.
pub fn attach_under(world: &World, setup: &str) -> Screen {
    let mut command = world.program("sh");
    command.args(["-c", &format!("ulimit -d 400000 && {setup} && exec postern")]);
    let screen = Screen::spawn(command, 80, 24);
    screen.sees("0:bash");
    screen
}

pub fn is_live(screen: &Screen) {
    screen.send("clear; echo live $((20+22))\r").sees("live 42").send("clear\r").loses("live 42");
}

fn memory_kib(world: &World) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", world.server().unwrap())).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))
        .unwrap()
        .trim_end_matches("kB")
        .trim()
        .parse()
        .unwrap()
}

#[test]
fn hostile_output_leaves_memory_bounded_and_other_panes_live() {
    let world = world();
    let screen = attach_under(&world, "true");
    for (index, bytes) in [
        "random.Random(7).randbytes(3 << 20)",
        r"b'\x1b]0;' + b'x' * (40 << 20)",
        r"b'\x1bP=Fzpc;id=1,len=1:' + b'A' * (40 << 20)",
        r"b''.join(b'\x1b[65535%c\x1b[99999999999;99999999999%c' % (c, c) for c in b'@ABCDEFGHILMPSTXZbdr') * 300",
        r"'e\u0301\x1b[65535b'.encode() * 20000 + 'x'.encode() + '\u0301'.encode() * 200000",
        r"b'\x1b]0;' + b't' * 1000 + b'\x07' + b'\x1b[22t\x1b[>1u\x1b[?1049h\x1b[?2026h\x1b7' * 30000",
        r"b'\x1b[6n\x1b[c\x1b]11;?\x07\x1bP=Fzcq;id=1\x1b\\\x1bP=Fzpw;id=1\x1b\\' * 30000",
        r"b''.join(b'\x1b]8;;http://%d/%s\x07x' % (n, b'y' * 4000) for n in range(4000))",
        r"b'\x1b]8;;http://' + b'y' * 4000 + b'\x07' + b'\x1b[31ma\x1b[32mb' * 10000",
    ]
    .iter()
    .enumerate()
    {
        world.write("hostile.py", format!("import random, sys, time, tty\ntty.setraw(0)\nsys.stdout.buffer.write({bytes})\nsys.stdout.flush()\nopen('done{index}', 'w')\ntime.sleep(99)"));
        let pane = world.run(&["pane", "split", "--right", "--background", "--", "python3", "hostile.py"]);
        is_live(&screen);
        eventually(bytes, || world.path(&format!("done{index}")).exists().then_some(()));
        let memory = memory_kib(&world);
        assert!(memory < 40_000, "{bytes}: {memory} KiB");
        world.run(&["pane", "close", &pane]);
    }
}

#[test]
fn killing_the_server_while_it_saves_loses_nothing_that_was_confirmed() {
    let world = world();
    let folders = [1, 2].map(|version| {
        let folder =
            world.plugin_folder("demo", json!({"version": version.to_string()}), &format!("VERSION = {version}"));
        std::fs::rename(folder, world.path(&format!("v{version}"))).map(|()| world.at(&format!("v{version}"))).unwrap()
    });
    world.run(&["plugin", "install", "-y", &folders[0]]);
    let mut confirmed = Vec::new();
    for round in 0..24u64 {
        world.tab("cat");
        let start = |args: &[&str]| {
            world.postern(args).stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap()
        };
        let (mut saving, mut installing) = (
            start(&["grants", "never", &format!("n{round}")]),
            start(&["plugin", "install", "-y", &folders[round as usize % 2]]),
        );
        std::thread::sleep(std::time::Duration::from_micros(round * 1200));
        world.kill_server();
        let _ = (installing.kill(), installing.wait());
        if saving.wait().unwrap().success() {
            confirmed.push(json!(format!("fuzzball:n{round}")));
        }
        let saved: Vec<_> = world.list(&["grants", "list"]).iter().map(|grant| grant["key"].clone()).collect();
        assert!(confirmed.iter().all(|key| saved.contains(key)), "{confirmed:?} were confirmed, but {saved:?} saved");
        let plugin = world.list(&["plugin", "list"]).remove(0);
        let code = std::fs::read_to_string(world.home().join("plugins/demo/main.py")).unwrap();
        assert!(
            plugin["state"] == "stopped"
                && code.contains(&format!("VERSION = {}", plugin["version"].as_str().unwrap())),
            "{plugin}"
        );
    }
    assert!(!confirmed.is_empty());
}

#[test]
fn a_killed_plugin_starts_again_and_a_killed_server_takes_its_plugins_with_it() {
    let world = world();
    let _screen = attach_under(&world, "true");
    world.install("demo", json!({}), "def go(): log('pid', os.getpid(), 'run', len(os.listdir(os.environ['TMPDIR']))); os.mkdir(os.environ['TMPDIR'] + '/' + str(os.getpid())); time.sleep(99)");
    let start = |run: u8| -> i32 {
        crate::plugins::go(&world, "demo");
        let pid = world
            .logs("demo", &format!("run {run}"))
            .rsplit("pid ")
            .next()
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        eventually("its folder", || world.home().join(format!("plugin-data/demo/tmp/{pid}")).exists().then_some(pid))
    };
    signal(start(0), Signal::KILL);
    world.logs("demo", "killed by signal 9");
    let second = start(1);
    world.kill_server();
    eventually("the plugin's end", || is_gone(second).then_some(()));
}

#[test]
fn a_full_disk_or_a_read_only_folder_is_reported_and_damages_nothing() {
    for (breaking, cause) in [
        ("rm \"$POSTERN_HOME/reserve\"; cat /dev/zero >\"$POSTERN_HOME/filler\"", "No space left"),
        ("mount -o remount,ro \"$POSTERN_HOME\"", "Read-only"),
    ] {
        let world = world();
        // Mounts of its own give the server a small disk. The socket's folder stays on the test's.
        let script = format!(
            "mkdir -p \"$POSTERN_HOME/run\" -m 700 && mkdir run && mount --bind \"$POSTERN_HOME/run\" run && mount -t tmpfs -o size=256k none \"$POSTERN_HOME\"
             mkdir \"$POSTERN_HOME/run\" && mount --bind run \"$POSTERN_HOME/run\" && postern grants never kept
             {breaking}; exec postern"
        );
        let mut command = world.program("unshare");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script]);
        let screen = Screen::spawn(command, 200, 24);
        screen.sees("0:bash");
        let mut puppet = Puppet::in_new_tab(&world);
        puppet.send("ph;id=1,name=demo,caps=notify");
        screen.choose("Always");
        assert!(puppet.reply().contains("ok=1") && puppet.ask("ph;id=1,name=kept").contains("denied"));
        assert!(world.fails(&["grants", "never", "other"]).contains(cause));
        drop(puppet);
        screen.loses("1:python3").send("postern grants list\r").sees("fuzzball:kept   never");
        is_live(&screen);
    }
}

#[test]
fn two_starts_at_once_make_one_server_over_a_stale_socket() {
    let world = world();
    world.tab("cat");
    world.kill_server();
    let _ = std::fs::remove_file(world.home().join("layout.json"));
    assert!(world.fails(&["pane", "list"]).contains("no server is running"));
    let starts: Vec<_> = (0..8)
        .map(|_| world.postern(&["tab", "new", "--", "cat"]).stdout(std::process::Stdio::null()).spawn().unwrap())
        .collect();
    assert!(starts.into_iter().all(|mut start| start.wait().unwrap().success()));
    assert_eq!(world.list(&["pane", "list"]).len(), 8);
}

#[test]
fn a_one_by_one_window_breaks_nothing() {
    let world = world();
    let screen = attach_under(&world, "true");
    screen.prefix("%").prefix("\"").sees("├─").send("echo 漢字 kept\r").sees("kept\n");
    screen.resize(1, 1);
    world.enter("1", "until [ \"$(stty size)\" = '1 1' ]; do sleep 0.05; done; stty size >size");
    eventually("the new size", || (std::fs::read_to_string(world.path("size")).ok()? == "1 1\n").then_some(()));
    screen
        .prefix("%")
        .prefix("?\x03")
        .prefix("Pq")
        .prefix("[kkq")
        .prefix(",x\r")
        .prefix("qx")
        .send("\x1b[<0;1;1M\x1b[<0;1;1m");
    world.prints(&["tab", "list"], "bashx");
    screen.resize(80, 24);
    screen.sees("├─").sees("0:bashx");
}

#[test]
fn running_out_of_descriptors_refuses_new_panes_and_recovers() {
    let world = world();
    let screen = attach_under(&world, "ulimit -n 48");
    let failed = std::iter::repeat_with(|| world.output(&["tab", "new", "-b", "--", "cat"]))
        .take(48)
        .find(|output| !output.status.success());
    assert!(String::from_utf8(failed.unwrap().stderr).unwrap().contains("Too many open files"));
    let crowd: Vec<_> =
        (0..30).map(|_| postern_os::socket::connect(&world.home().join("run"), "guest.sock").unwrap()).collect();
    is_live(&screen);
    drop(crowd);
    (2..6).for_each(|pane| {
        drop(eventually("room for a connection", || {
            Some(world.output(&["pane", "close", &pane.to_string()])).filter(|output| output.status.success())
        }))
    });
    world.tab("cat");
}

#[test]
fn a_socket_folder_that_others_can_use_is_refused() {
    let world = world();
    world.write(world.home().join("run/planted"), "");
    assert!(world.program("chmod").arg("777").arg(world.home().join("run")).status().unwrap().success());
    assert!(world.fails(&["tab", "new"]).contains("must be a folder that only you can use"));
}

#[test]
fn a_panel_takes_memory_in_step_with_its_size() {
    let world = world();
    let screen = attach_under(&world, "true");
    let tree = "{'type': 'flow', 'id': 'f', 'steps': [{'id': str(n), 'title': 'A step'} for n in range(1000)], \
                'insertMenu': [{'value': 'v' * 20000, 'label': 'l' * 20000}] * 10}";
    world.install("demo", json!({}), &format!("def go(): call('ui/setPanel', tree={tree}); call('ui/showPanel')"));
    crate::plugins::go(&world, "demo");
    screen.sees("A step");
    assert!(memory_kib(&world) < 40_000);
}
