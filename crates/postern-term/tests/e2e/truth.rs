//! A call does what was asked, in the place asked, or fails and says why.

use crate::{attached, token, with_puppet, world};
use postern_testkit::{Puppet, Screen, World, inband};
use serde_json::json;
use std::os::unix::ffi::OsStrExt;

#[test]
fn lines_are_never_joined() {
    let world = world();
    for program in ["exec dash", "sleep 0.3; exec bash", "exec bash"] {
        world.write("src/file", "kept");
        world.write("build/old", "");
        let pane = world.tab(program);
        world.run(&["pane", "send", &pane, "--enter", "rm -rf build\ncp -r src build"]);
        world.file_has("build/file", "kept");
        assert!(world.path("src/file").exists() && !world.path("build/old").exists(), "{program}");
        std::fs::remove_dir_all(world.path("build")).unwrap();
    }
    let pane = world.tab("exec cat >got");
    assert!(world.fails(&["pane", "send", &pane, "one\ntwo"]).contains("nothing was typed"));
    world.run(&["pane", "send", &pane, "--enter", "end"]);
    assert_eq!(world.file_has("got", "end"), "end\n");
}

#[test]
fn a_long_line_arrives_whole_or_not_at_all() {
    let (world, _screen, mut puppet) = with_puppet();
    let line = "x".repeat(6000);
    world.run(&["pane", "send", "2", "--enter", &line]);
    assert_eq!(puppet.read_through("\r"), format!("{line}\r"));
    let pane = world.tab("exec cat >got");
    assert!(world.fails(&["pane", "send", &pane, "--enter", &line]).contains("would cut a line"));
    world.run(&["pane", "send", &pane, &line[..3000]]);
    assert!(world.fails(&["pane", "send", &pane, "--enter", &line[..3000]]).contains("would cut a line"));
    world.run(&["pane", "send", &pane, "--enter", &line[..1095]]);
    assert_eq!(world.file_has("got", "\n").len(), 4096);
}

#[test]
fn a_folder_is_found_from_the_callers_own_and_a_bad_one_starts_nothing() {
    let (world, screen) = attached();
    for file in ["shop/build/file", "site/file"] {
        world.write(file, "");
    }
    let mut puppet = Puppet::start(&world, "puppet.py", |command| drop(world.tab(&format!("cd shop; exec {command}"))));
    let token = token(&screen, &mut puppet, "run", "Allow once");
    world.run(&["pane", "focus", "1"]);
    let command = json!(["sh", "-c", "pwd >>~/ran"]);
    let mut expected = String::new();
    for (cwd, folder) in
        [(json!("build"), "shop/build"), (json!("."), "shop"), (json!("~/site"), "site"), (json!(null), "shop")]
    {
        assert!(puppet.call(&token, "pane/open", json!({"command": command, "cwd": cwd}))["result"].is_object());
        expected += &format!("{}\n", world.at(folder));
        world.file_has("ran", &expected);
    }
    for cwd in ["biuld", "build/file", "/nowhere"] {
        let error = puppet.call(&token, "pane/open", json!({"command": command, "cwd": cwd}))["error"].take();
        assert!(error["message"].as_str().unwrap().starts_with("cwd: "), "{error}");
    }
    assert_eq!(world.file_has("ran", ""), expected);
}

/// Runs a line of shell outside Postern, and returns what it printed as errors.
fn outside(world: &World, line: &str) -> String {
    String::from_utf8_lossy(&world.program("sh").args(["-c", line]).output().unwrap().stderr).into()
}

#[test]
fn a_command_starts_in_its_callers_folder_with_its_callers_environment() {
    let world = world();
    world.tab("cat");
    let odd = world.path("").join(std::ffi::OsStr::from_bytes(b"odd\xff"));
    world.write(odd.join("name"), "not UTF-8");
    outside(&world, "cd odd*; postern tab new -- sh -c 'cat name >~/odd'");
    world.file_has("odd", "not UTF-8");
    let refusal = outside(&world, "mkdir gone; cd gone; rmdir ../gone; postern tab new -- touch ~/ran");
    assert!(refusal.contains("has been deleted") && !world.path("ran").exists(), "{refusal}");
    outside(&world, "mkdir real; ln -s real link; X=1 postern tab new --cwd link -- sh -c 'echo $X $(pwd) >~/seen'");
    assert_eq!(world.file_has("seen", "\n"), format!("1 {}\n", world.at("link")));
}

#[test]
fn a_command_gets_its_callers_umask() {
    let world = world();
    outside(&world, "umask 022; postern tab new -- cat");
    outside(&world, "umask 077; postern tab new -- sh -c 'umask >~/mask'");
    assert_eq!(world.file_has("mask", "\n"), "0077\n");
}

#[test]
fn a_pane_gets_nothing_that_describes_whatever_started_the_server() {
    let world = world();
    let start = "import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGCHLD])
signal.signal(signal.SIGQUIT, signal.SIG_IGN)
os.execvp('postern', ['postern'])";
    let mut command = world.program("python3");
    command.args(["-c", start]).env("DISPLAY", ":1").env("MINE", "kept");
    command.envs(["CLAUDECODE", "XTERM_VERSION", "KITTY_PID", "TMUX", "TERMINFO"].map(|name| (name, "starter")));
    Screen::spawn(command, 80, 24).sees("0:bash").prefix("d").closes();
    let mut latest = world.postern(&[]);
    latest.env("WAYLAND_DISPLAY", "latest");
    let screen = Screen::spawn(latest, 80, 24);
    screen.sees("0:bash").prefix("c").sees("1:bash").send("env >seen\r");
    let seen = world.file_has("seen", "_=");
    assert!(!seen.contains("starter") && !seen.contains("\nDISPLAY="), "{seen}");
    assert!(seen.contains("MINE=kept") && seen.contains("WAYLAND_DISPLAY=latest"), "{seen}");
    let pane = world.run(&["tab", "new", "--keep", "--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    for line in world.prints(&["pane", "read", &pane], "SigIgn").lines() {
        // The C library keeps signals 32 and 33 to itself.
        assert_eq!(u64::from_str_radix(&line[line.len() - 16..], 16).unwrap() & !(0b11 << 31), 0, "{line}");
    }
}

#[test]
fn history_is_whole_on_the_socket_and_marked_as_cut_elsewhere() {
    let world = world();
    world.write(world.home().join("config.toml"), "history = 20000");
    let screen = world.attach_with(&[], 1000, 24);
    let full = world.tab("python3 -c \"for n in range(10000): print(f'{n:05}' * 180)\"; echo end; cat");
    world.prints(&["pane", "read", &full], "end");
    assert_eq!(world.run(&["pane", "read", &full, "--history", "--lines", "30"]).lines().count(), 30);
    let mut puppet = Puppet::in_new_tab(&world);
    let token = token(&screen, &mut puppet, "panes.read", "Allow once");
    let result = puppet.call(&token, "pane/read", json!({"paneId": 2, "history": true}))["result"].take();
    let first_line = result["text"].as_str().unwrap().lines().next().unwrap();
    assert_eq!((&result["truncated"], first_line.len()), (&json!(true), 900));
    world.tab("postern pane read 2 --history | wc -l; cat");
    screen.choose("Allow once").sees("10001");
}

#[test]
fn call_works_with_keys_typed_ahead_in_the_background_and_with_no_terminal() {
    let (world, screen) = attached();
    world.write(
        "calls",
        r#"#!/bin/bash -i
postern call pane/read >/dev/null; echo type now; until [ -e typed ]; do sleep 0.02; done
postern call pane/read >/dev/null; read line; echo "kept <$line>"
postern call terminal/send '{"text":"to myself","submit":true}' >/dev/null; read line; echo "sent <$line>"
postern call pane/read >/dev/null & wait $!; echo background $?
setsid -w postern call pane/read </dev/null >/dev/null 2>&1; echo no terminal $?
"#,
    );
    screen.send("./calls\r").choose("Allow once").sees("type now").send("ahead\r").sees("ahead\n");
    world.write("typed", "");
    screen
        .sees("kept <ahead>")
        .choose("Allow once")
        .sees("sent <to myself>")
        .sees("background 0")
        .sees("no terminal 0");
}

#[test]
fn enter_alone_is_sent_from_a_pane_as_from_outside() {
    let (world, screen, mut puppet) = with_puppet();
    world.tab("postern pane send 2 --enter; echo sent $?; cat");
    screen.choose("Allow once").sees("sent 0");
    assert_eq!(puppet.drain(), "\r");
}

#[test]
fn only_an_agents_own_title_gives_it_a_status() {
    let (world, _screen) = attached();
    world.write("log", "\x1b]0;[ ! ] Action Required\x07logged\n");
    world.enter("1", "tail -f log; echo interrupted");
    world.prints(&["pane", "read", "1"], "logged");
    world.run(&["pane", "send", "1", "--enter", "text"]);
    world.run(&["pane", "send", "1", "--key", "C-c"]);
    world.prints(&["pane", "read", "1"], "^C");
}

#[test]
fn fuzzball_takes_what_its_spec_allows() {
    let (_world, screen, mut puppet) = with_puppet();
    puppet.send("ph;id=1,name=demo,caps=remote.read+agent.use+prefs.write+net.fetch,call=1");
    screen.sees("which Postern enforces only in a confined pane").choose("Allow once");
    let token = inband::token(&puppet.reply());
    let unpadded = "eyJpZCI6MTIsIm1ldGhvZCI6Imhvc3QvaW5mbyJ9IA";
    puppet.send(&format!("pc;id=2,token={token},len={}:{unpadded}", unpadded.len()));
    assert_eq!(puppet.message()["id"], 12);
    let overlong = "A".repeat(3 << 20);
    assert!(puppet.ask(&format!("pc;id=3,token={token},len={}:{overlong}", overlong.len())).contains("err=ENOMEM"));
}
