//! Nothing strands a session, and the saved layout shrinks only when the user closes something.

use crate::faults::{attach_under, is_live};
use crate::{attached, world};
use postern_testkit::{Screen, World, eventually, is_gone, signal};
use rustix::process::Signal;
use serde_json::json;
use std::process::Stdio;

fn children_of(server: i32) -> Vec<i32> {
    let children = std::fs::read_to_string(format!("/proc/{server}/task/{server}/children")).unwrap();
    children.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

/// Attaches with mounts of its own, after `setup`, a line of shell.
fn attach_with_own_mounts(world: &World, setup: &str) -> Screen {
    let mut command = world.program("unshare");
    command.args(["--user", "--map-root-user", "--mount", "sh", "-ec", &format!("{setup}\nexec postern")]);
    let screen = Screen::spawn(command, 200, 24);
    screen.sees("0:bash");
    screen
}

/// Puts the state on a disk of 1 MiB. The socket's folder stays on the test's.
const SMALL_DISK: &str = r#"mkdir -p "$POSTERN_HOME/run" -m 700; mkdir run; mount --bind "$POSTERN_HOME/run" run
    mount -t tmpfs -o size=1m none "$POSTERN_HOME"; mkdir "$POSTERN_HOME/run"; mount --bind run "$POSTERN_HOME/run""#;
/// Takes even the room that Postern keeps for taking things away.
const FILL_DISK: &str = "clear; rm \"$POSTERN_HOME/reserve\"; cat /dev/zero >>\"$POSTERN_HOME/filler\"\r";

/// A file of the state, as a server with mounts of its own sees it.
fn servers_file(world: &World, name: &str) -> String {
    format!("/proc/{}/root{}/{name}", world.server().unwrap(), world.home().display())
}

#[test]
fn stray_signals_end_nothing() {
    let (world, screen) = attached();
    let server = world.server().unwrap();
    for stray in [Signal::USR1, Signal::USR2, Signal::HUP, Signal::QUIT, Signal::PIPE, Signal::ALARM, Signal::TSTP] {
        signal(server, stray);
    }
    is_live(&screen);
    assert_eq!(world.server(), Some(server));
}

#[test]
fn a_deleted_socket_folder_is_made_again_by_the_one_server() {
    let (world, screen) = attached();
    let server = world.server().unwrap();
    for round in 2..5 {
        std::fs::rename(world.home().join("run"), world.path(&format!("deleted{round}"))).unwrap();
        assert_eq!(world.run(&["tab", "new", "--background"]), round.to_string());
        assert_eq!(world.server(), Some(server));
    }
    std::fs::remove_dir_all(world.home().join("run")).unwrap();
    eventually("the server to listen unasked", || world.server());
    screen.send("postern pane list\r").sees("you, at the prompt");
}

#[test]
fn a_socket_folder_that_the_user_makes_anew_is_made_private_or_refused_with_the_reason() {
    let (world, _screen) = attached();
    let server = world.server().unwrap();
    let replace_with = |making: &str| {
        let script = format!("cd \"$POSTERN_HOME\"; rm -rf run; {making}");
        // So that the server does not make the folder first.
        signal(server, Signal::STOP);
        let made = world.program("sh").args(["-c", &script]).status();
        signal(server, Signal::CONT);
        assert!(made.unwrap().success());
    };
    for mode in ["755", "775"] {
        replace_with(&format!("mkdir -m {mode} run"));
        world.run(&["tab", "list"]);
        assert_eq!(world.server(), Some(server));
    }
    replace_with("mkdir -m 777 run; touch run/planted");
    let refusal = world.fails(&["tab", "list"]);
    assert!(refusal.contains("has mode 777") && refusal.contains("remove it"), "{refusal}");
    replace_with("true");
    world.run(&["tab", "list"]);
}

#[test]
fn no_second_server_starts_when_all_the_state_has_been_deleted() {
    let (world, _screen) = attached();
    let server = world.server().unwrap();
    // A stopped server cannot put its lock back before the command looks for it.
    signal(server, Signal::STOP);
    std::fs::remove_dir_all(world.home()).unwrap();
    let output = world.output(&["tab", "new"]);
    signal(server, Signal::CONT);
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("kill -CONT {server}")), "{output:?}");
    assert_eq!(world.run(&["tab", "new"]), "2");
    assert_eq!(world.server(), Some(server));
}

#[test]
fn a_mount_that_has_stopped_answering_holds_up_only_the_new_pane() {
    let world = world();
    let hang = "import ctypes, os, time
device = os.open('/dev/fuse', os.O_RDWR)
options = f'fd={device},rootmode=40000,user_id=0,group_id=0'.encode()
assert ctypes.CDLL(None).mount(b'hung', os.path.expanduser('~/away').encode(), b'fuse', 0, options) == 0
print('hanging', flush=True)
time.sleep(99)";
    world.write("hang.py", hang);
    let screen = attach_with_own_mounts(&world, "mkdir away");
    screen.send("cd away; echo in $((1+1))\r").sees("in 2");
    let mount = world.run(&["tab", "new", "--background", "--", "python3", "hang.py"]);
    world.prints(&["pane", "read", &mount], "hanging");
    screen.prefix("c").sees("2:").prefix("0").sees("in 2").send("echo live $((20+22))\r").sees("live 42");
    assert_eq!(world.list(&["pane", "list"]).len(), 3);
    world.run(&["pane", "close", &mount]);
    world.prints(&["pane", "read", "3"], "$");
}

#[test]
fn the_owner_is_heard_however_many_panes_and_waits_there_are() {
    let world = world();
    let screen = attach_under(&world, "ulimit -n 64");
    let mut wait = world.postern(&["pane", "wait", "1", "--status", "exited"]);
    wait.stdout(Stdio::null()).stderr(Stdio::null());
    let mut waits: Vec<_> = (0..80).map(|_| wait.spawn().unwrap()).collect();
    eventually("a wait to be refused", || waits.iter_mut().find_map(|wait| wait.try_wait().unwrap()));
    while world.output(&["tab", "new", "--background", "--", "cat"]).status.success() {}
    assert!(!world.list(&["pane", "list"]).is_empty());
    world.attach().sees("$");
    world.run(&["stop"]);
    screen.sees("[stopped]");
    for mut wait in waits {
        wait.wait().unwrap();
    }
}

#[test]
fn shells_that_a_shutdown_ends_first_all_come_back() {
    for shell in ["fish", "zsh", "bash"] {
        let world = world();
        world.write(".zshrc", "");
        world.write(world.home().join("config.toml"), format!("shell = '{shell}'"));
        for _ in 0..3 {
            let pane = world.run(&["tab", "new"]);
            eventually("its prompt", || (!world.run(&["pane", "read", &pane]).is_empty()).then_some(()));
        }
        let server = world.server().unwrap();
        for shell in children_of(server) {
            signal(shell, Signal::HUP);
            eventually("a shell to end", || is_gone(shell).then_some(()));
        }
        signal(server, Signal::TERM);
        eventually("the server to end", || is_gone(server).then_some(()));
        world.attach().sees(" 2:");
    }
}

#[test]
fn what_the_user_closes_stays_closed() {
    let (world, screen) = attached();
    for (number, closing) in [(1, "exit\r"), (1, "\x04"), (1, "\x02xy")] {
        screen.prefix("c").sees(&format!("{number}:bash")).sees("$").send(closing).loses(&format!("{number}:"));
    }
    world.run(&["stop"]);
    world.attach().sees("0:bash");
    assert_eq!(world.list(&["pane", "list"]).len(), 1);
}

#[test]
fn what_cannot_be_restored_is_reported_and_kept() {
    let world = world();
    world.write("away/file", "");
    for _ in 0..30 {
        world.run(&["tab", "new", "--cwd", "away", "--", "cat"]);
    }
    world.run(&["stop"]);
    std::fs::rename(world.path("away"), world.path("elsewhere")).unwrap();
    let mut command = world.program("sh");
    command.args(["-c", "ulimit -n 48; exec postern"]);
    let screen = Screen::spawn(command, 200, 24);
    screen.sees("0:bash").prefix("~").sees("stays in the saved layout").send("cannot enter").sees("as it cannot enter");
    assert!(world.list(&["pane", "list"]).len() < 30);
    world.run(&["stop"]);
    std::fs::rename(world.path("elsewhere"), world.path("away")).unwrap();
    world.attach();
    let folders: Vec<_> = world.list(&["pane", "list"]).iter().map(|pane| pane["cwd"].clone()).collect();
    assert_eq!(folders, vec![json!(world.at("away")); 30]);
}

#[test]
fn a_layout_that_could_not_be_saved_is_saved_later_or_stop_says_so() {
    let world = world();
    let screen = attach_with_own_mounts(&world, SMALL_DISK);
    screen.send(FILL_DISK).sees("No space left");
    world.run(&["tab", "new", "--background", "--name", "retried"]);
    screen.sees("the layout is not saved").send("rm \"$POSTERN_HOME/filler\"\r");
    world.file_has(servers_file(&world, "layout.json"), "retried");
    screen.send("clear\r").loses("No space left on device\n").send(FILL_DISK).sees("cat: write error");
    world.run(&["tab", "new", "--background"]);
    assert!(world.fails(&["stop"]).contains("the layout was not saved"));
}

#[test]
fn what_is_taken_away_on_a_full_disk_stays_away_and_is_saved_when_it_can_be() {
    let world = world();
    let [kept, removed] = ["kept", "removed"].map(|id| world.plugin_folder(id, json!({}), "def go(): pass"));
    let setup = format!("{SMALL_DISK}\npostern plugin install -y {kept}; postern plugin install -y {removed}");
    let screen = attach_with_own_mounts(&world, &setup);
    screen.send("postern ask demo notify\r").choose("Always").sees("granted: notify");
    world.file_has(servers_file(&world, "grants.json"), "demo");
    screen.send("cat /dev/zero >\"$POSTERN_HOME/filler\"\r").sees("No space left");
    screen.send("clear; postern plugin uninstall removed\r").choose("Confirm").sees("Removed removed.");
    screen.send(FILL_DISK).sees("No space left");
    for command in ["grants revoke demo", "plugin disable kept"] {
        screen.send(format!("clear; postern {command}\r")).choose("Confirm").sees("in force but not saved");
    }
    screen.prefix("P").sees("disabled").send("q").send("clear; postern ask demo notify\r").choose("Deny");
    screen.send("rm \"$POSTERN_HOME/filler\"\r");
    world.file_has(servers_file(&world, "plugins.json"), "\"enabled\": false");
    world.file_has(servers_file(&world, "grants.json"), "\"grants\": {}");
}

#[test]
fn a_pane_that_is_opened_as_the_last_one_ends_stays() {
    let world = world();
    for _ in 0..10 {
        world.run(&["tab", "new", "--", "true"]);
        let pane = world.tab("echo running; cat");
        world.prints(&["pane", "read", &pane], "running");
        world.run(&["pane", "close", &pane]);
    }
}

#[test]
fn on_linux_5_10_it_runs_without_confinement() {
    // That kernel refuses close_range's flag, and has no Landlock.
    let as_old_kernel = "import ctypes, errno, os, struct
rules = [(0x20, 0, 0, 0)]
for call, error in [(436, errno.EINVAL), (444, errno.ENOSYS)]:
    rules += [(0x15, 0, 1, call), (0x06, 0, 0, 0x50000 | error)]
rules += [(0x06, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.prctl(22, 2, struct.pack('HP', len(rules), ctypes.addressof(code))) == 0
os.execvp('postern', ['postern'])";
    let world = world();
    let mut command = world.program("python3");
    command.args(["-c", as_old_kernel]);
    let screen = Screen::spawn(command, 80, 24);
    screen.sees("0:bash").send("echo $(ls /proc/$$/fd)\r").sees("0 1 2 255");
    let folder = world.plugin_folder("demo", json!({}), "def go(): log('it ran')");
    world.run(&["plugin", "install", "--yes", &folder]);
    assert!(world.fails(&["plugin", "run", "demo", "go"]).contains("cannot be confined"));
    world.run(&["plugin", "install", "--yes", "--full-access", &folder]);
    crate::plugins::go(&world, "demo");
    world.logs("demo", "it ran");
}

#[test]
fn commands_say_why_a_stopped_server_does_not_answer() {
    let (world, screen) = attached();
    let server = world.server().unwrap();
    signal(server, Signal::STOP);
    let doctor = String::from_utf8(world.output(&["doctor"]).stdout).unwrap();
    let wait = world.fails(&["pane", "wait", "1", "--status", "idle", "--timeout", "1"]);
    signal(server, Signal::CONT);
    for said in [doctor, wait] {
        assert!(said.contains(&format!("kill -CONT {server}")), "{said}");
    }
    is_live(&screen);
}
