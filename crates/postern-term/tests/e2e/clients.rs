//! Attaching and detaching, and the state that the terminal is left in.

use crate::{attached, world};
use postern_testkit::{Screen, World, eventually, on_a_quick_run, signal, within};
use rustix::process::Signal;
use std::io::{Read, Write};
use std::time::{Duration, Instant};

/// Postern run from a shell that checks the terminal afterwards. Returns the client's pid too.
fn from_a_shell(world: &World) -> (Screen, i32) {
    let script = "before=$(stty -g); flags=$(grep flags /proc/self/fdinfo/0)
        sh -c 'echo $$ >pid; exec postern'; echo \"exit $?\"; read line
        [ \"$before $flags\" = \"$(stty -g) $(grep flags /proc/self/fdinfo/0)\" ] && echo \"usable $line\"; cat";
    let mut command = world.program("sh");
    command.args(["-c", script]);
    let screen = Screen::spawn(command, 80, 24);
    screen
        .sees("0:bash")
        .send("printf '\\e[?1003h\\e[>31u\\e[4 qready'\r")
        .until("the pane's modes", |terminal| terminal.modes().kitty_flags == 31);
    (screen, std::fs::read_to_string(world.path("pid")).unwrap().trim().parse().unwrap())
}

#[test]
fn however_it_ends_the_terminal_is_left_usable() {
    type Ending = fn(&World, &Screen, i32);
    let endings: [(&str, Ending); 7] = [
        ("[detached]\nexit 0", |_, screen, _| _ = screen.prefix("d")),
        ("[exited]\nexit 0", |_, screen, _| _ = screen.prefix("xy")),
        ("[stopped]\nexit 0", |world, _, _| drop(world.run(&["stop"]))),
        ("[detached]\nexit 0", |_, _, client| signal(client, Signal::TERM)),
        ("[detached]\nexit 0", |_, _, client| signal(client, Signal::TSTP)),
        ("ended unexpectedly", |world, _, _| world.kill_server()),
        ("", |_, _, client| signal(client, Signal::KILL)),
    ];
    for (said, end) in endings {
        let world = world();
        let (screen, client) = from_a_shell(&world);
        end(&world, &screen, client);
        screen.until("the modes to be reset", |terminal| *terminal.modes() == postern_vt::Modes::default()).sees(said);
        eventually("line mode", || screen.pty().is_in_line_mode().then_some(()));
        screen.send("typed\r").sees("usable typed");
    }
}

#[test]
fn a_killed_clients_terminal_is_reset_once_it_takes_output_again() {
    on_a_quick_run(|| {
        let world = world();
        let (screen, client) = from_a_shell(&world);
        screen.stall(true);
        let flood =
            "clear; for i in $(seq 100); do head -c 1500 /dev/urandom | base64; sleep 0.02; done; echo full $((1+1))";
        world.enter("1", flood);
        world.prints(&["pane", "read"], "full 2");
        let began = Instant::now();
        signal(client, Signal::KILL);
        eventually("line mode", || screen.pty().is_in_line_mode().then_some(()));
        screen.stall(false);
        within(Duration::from_secs(3), began)?;
        screen.until("the modes to be reset", |terminal| *terminal.modes() == postern_vt::Modes::default());
        Some(())
    });
}

#[test]
fn programs_go_on_while_detached_and_follow_the_size() {
    let (world, screen) = attached();
    screen.send("x=41\r").prefix("d").closes();
    world.enter("1", "echo $((x+1)) while away");
    let screen = world.attach_with(&[], 100, 30);
    screen.sees("42 while away").send("stty size\r").sees("29 100");
    screen.resize(60, 20);
    screen
        .until("the status row", |terminal| terminal.row(19).text().contains("0:bash"))
        .send("stty size\r")
        .sees("19 60");
}

#[test]
fn the_latest_active_client_sets_the_size_and_each_may_show_its_own_workspace() {
    let (world, first) = attached();
    let second = world.attach_with(&[], 100, 30);
    second.send("stty size\r").sees("29 100");
    first.sees("29 100").sees("sized for another client").send("stty size\r").sees("23 80").loses("sized for");
    let third = world.attach_with(&["--workspace", "other"], 50, 10);
    third.sees(" other ").send("stty size\r").sees("9 50");
    first.send("echo still $((1+1))\r").sees("still 2").sees(" main ");
    assert!(!third.text().contains("still"));
}

#[test]
fn a_stalled_or_dropped_client_holds_up_nobody() {
    let (world, stalled) = attached();
    let (dropped, live) = (world.attach(), world.attach());
    stalled.stall(true);
    drop(dropped);
    live.send(
        "for i in $(seq 300); do head -c 1500 /dev/urandom | base64; sleep 0.004; done; echo finished $((1+1))\r",
    )
    .sees("finished 2");
    stalled.stall(false);
    stalled.sees("finished 2");
    assert!(stalled.raw().len() < live.raw().len());
}

#[test]
fn the_ssh_agent_follows_the_latest_login() {
    let world = world();
    for (login, first) in [("one", true), ("two", false)] {
        let mut command = world.postern(&[]);
        command.env("SSH_AUTH_SOCK", world.write(login, format!("agent {login}\n")));
        let screen = Screen::spawn(command, 80, 24);
        screen
            .sees(if first { "$" } else { "agent one" })
            .send("cat \"$SSH_AUTH_SOCK\"\r")
            .sees(&format!("agent {login}"))
            .prefix("d")
            .closes();
    }
}

/// What the server answers to these lines, up to the end of the connection.
fn exchange(world: &World, lines: &[&str]) -> String {
    let mut stream = postern_os::socket::connect(&world.home().join("run"), "owner.sock").unwrap();
    let mut answer = String::new();
    stream.write_all((lines.join("\n") + "\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn a_client_of_another_protocol_is_told_so_and_is_not_served() {
    let (world, screen) = attached();
    let future = r#"{"id":0,"method":"hello","params":{"protocol":99,"version":"99.0.0","role":{"Future":[]}}}"#;
    for line in [future, "\u{0}garbage"] {
        let answer = exchange(&world, &[line]);
        assert!(answer.contains("speaks another protocol") && answer.contains("postern stop"), "{answer}");
    }
    let hello = r#"{"id":0,"method":"hello","params":{"protocol":99,"version":"99.0.0","role":"Command"}}"#;
    let answer = exchange(&world, &[hello, r#"{"id":1,"method":"pane/close","params":{"paneId":1}}"#]);
    assert!(answer.contains(r#""protocol":3"#) && answer.lines().count() == 1, "{answer}");
    screen.send("echo alive $((1+1))\r").sees("alive 2");
}

#[test]
fn another_release_with_the_same_protocol_is_served() {
    let (world, _screen) = attached();
    let hello = r#"{"id":0,"method":"hello","params":{"protocol":3,"version":"99.0.0","role":"Command"}}"#;
    let answer = exchange(&world, &[hello, r#"{"id":1,"method":"workspace/list"}"#, "end"]);
    assert!(answer.contains(r#""name":"main""#), "{answer}");
}

#[test]
fn mistakes_on_the_command_line_name_their_cause() {
    let world = world();
    assert!(world.fails(&["pane", "list"]).contains("no server is running"));
    assert!(world.fails(&[]).contains("needs a terminal"));
    Screen::spawn(world.postern(&["--", "no-such-program"]), 120, 5)
        .sees("no-such-program: cannot start the pane's program: No such file");
    assert!(world.fails(&["ls"]).contains("here it is `postern tab list`"));
    let pane = world.tab("cat");
    assert!(world.fails(&["pane", "read", "9"]).contains("no such pane as 9"));
    assert!(world.fails(&["tab", "new", "--", "echo hi; cat"]).contains("sh -c"));
    assert!(world.fails(&["tab", "new", "--cwd", "nowhere"]).contains("nowhere is not a folder"));
    assert!(world.fails(&["tab", "new", "--", "/etc/passwd"]).contains("Permission denied"));
    assert!(world.fails(&["pane", "wait", &pane, "--status", "idle", "--timeout", "0.1"]).contains("status is shell"));
    assert_eq!(world.list(&["pane", "list"]).len(), 1);
}
