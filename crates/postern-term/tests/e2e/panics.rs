//! Each guard against a fault of our own. A debug build panics on purpose at `postern-fault:PLACE`.

use crate::{attached, token, with_puppet};
use postern_testkit::{Screen, World};
use serde_json::json;

/// The fault was logged, and cost nothing else.
fn has_survived(world: &World, screen: &Screen, place: &str) {
    let log = world.home().join("server.log");
    world.file_has(&log, &format!("a fault was asked for in the {place}"));
    world.run(&["pane", "focus", "1"]);
    screen.send("echo live $((20+22))\r").sees("live 42");
    world.write(log, "");
}

#[test]
fn a_fault_in_the_emulator_costs_one_screen() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.print("postern-fault:emulator");
    screen.sees("pane 2's screen was reset");
    puppet.print("goes on");
    screen.sees("goes on");
    has_survived(&world, &screen, "emulator");
}

#[test]
fn a_fault_in_a_handler_fails_that_call() {
    let (world, screen, mut puppet) = with_puppet();
    let token = token(&screen, &mut puppet, "notify", "Allow once");
    assert_eq!(puppet.call(&token, "ui/notify", json!({"message": "postern-fault:handler"}))["error"]["code"], -32603);
    assert!(puppet.call(&token, "host/info", json!({}))["result"].is_object());
    has_survived(&world, &screen, "handler");
}

#[test]
fn a_fault_in_a_client_detaches_that_client() {
    let (world, screen) = attached();
    let other = world.attach();
    other.send("\x1b[200~postern-fault:client\x1b[201~").sees("detached after an internal error");
    has_survived(&world, &screen, "client");
}

#[test]
fn a_fault_in_a_turn_or_an_effect_leaves_no_call_or_pane_hanging() {
    for place in ["turn", "effect"] {
        let (world, screen) = attached();
        let busy = world.run(&[
            "tab",
            "new",
            "-b",
            "--",
            "sh",
            "-c",
            "while [ ! -e enough ]; do seq 999; done; echo end; cat",
        ]);
        let mut wait = world.postern(&["pane", "wait", "1", "--status", "exited"]);
        let waiting = wait.stderr(std::process::Stdio::piped()).spawn().unwrap();
        world.prints(&["audit"], "pane/wait");
        let reader = world.run(&["tab", "new", "-b", "--", "cat"]);
        world.fails(&["pane", "send", &reader, "--enter", &format!("postern-fault:{place}")]);
        assert!(String::from_utf8(waiting.wait_with_output().unwrap().stderr).unwrap().contains("internal error"));
        world.write("enough", "");
        world.prints(&["pane", "read", &busy], "end");
        has_survived(&world, &screen, place);
    }
}

#[test]
fn a_fault_on_a_worker_fails_the_call_that_waits_for_it() {
    let (world, screen) = attached();
    assert!(world.fails(&["open", "postern://prompt?file=/postern-fault:worker.md"]).contains("internal error"));
    has_survived(&world, &screen, "worker");
}
