//! Whom a local grant covers.

use crate::{attached, token, with_puppet};
use postern_testkit::{Puppet, Screen, World, signal};
use rustix::process::Signal;
use serde_json::json;

/// A user who has chosen Always for `postern pane read 2` at the prompt of pane 1.
pub fn with_always_at(shell: &str) -> (World, Screen) {
    let world = crate::world();
    world.write(".zshrc", "PS1='$ '\n");
    world.write(".config/fish/config.fish", "set fish_greeting\nfunction fish_prompt; echo -n '$ '; end\n");
    // Without this folder, fish starts a long job to fill it.
    world.write(".local/share/fish/generated_completions/none", "");
    world.write(world.home().join("config.toml"), format!("shell = '{shell}'"));
    let screen = world.attach_with(&[], 100, 30);
    world.run(&["tab", "new", "--background", "--", "sh", "-c", "echo the secret; cat"]);
    awaits_prompt(&screen).send("postern pane read 2\r");
    screen.sees("you, at the prompt").choose("Always").sees("the secret");
    (world, screen)
}

/// dash prints a prompt for each line that was typed ahead, all on one row.
fn is_prompt(row: &str) -> bool {
    row.contains(['$', '#']) && row.chars().all(|ch| "$# ".contains(ch))
}

fn awaits_prompt(screen: &Screen) -> &Screen {
    screen.until("a prompt", |terminal| {
        let row = terminal.row(terminal.cursor().y.into()).text();
        row.split('│').any(is_prompt)
    })
}

/// Enters the line on a clear screen, once the command before it has ended.
pub fn types(screen: &Screen, line: &str) {
    awaits_prompt(screen).send("clear\r").loses("the secret").loses("did not allow").loses("clear");
    screen.until("a clear screen", |terminal| terminal.cursor().y <= 1);
    awaits_prompt(screen).send(format!("{line}\r"));
}

/// The line asks, under this description, and reads nothing when it is denied.
#[track_caller]
pub fn is_asked_as(screen: &Screen, line: &str, who: &str) {
    types(screen, line);
    // After three refusals a request waits until the user goes to it.
    screen.until("a request", |terminal| terminal.row(29).text().contains(['!', 'P']));
    if !screen.text().contains("POSTERN is asking") {
        screen.prefix("a");
    }
    screen.dialog().sees(who).choose("Deny").sees("did not allow");
    assert!(!screen.text().contains("the secret"), "{line}");
}

#[test]
fn always_at_a_prompt_covers_what_the_user_types_in_any_shell_and_tab() {
    for shell in ["bash", "zsh", "fish"] {
        let (_world, screen) = with_always_at(shell);
        screen.prefix("c").sees("2:").loses("the secret").sees("$");
        for line in ["postern pane read 2", "timeout 9 postern pane read 2 | cat", "echo $(postern pane read 2)"] {
            types(&screen, line);
            screen.sees("the secret");
        }
    }
}

#[test]
fn always_at_a_prompt_covers_no_code_that_is_piped_or_passed() {
    let (world, screen) = with_always_at("bash");
    world.write("s.sh", "postern pane read 2\n");
    for line in ["cat s.sh | bash", "sh -c \"$(cat s.sh)\"", "bash -c \"$(cat s.sh)\"", "bash <s.sh", ". ./s.sh"] {
        is_asked_as(&screen, line, "code that was piped or passed into a shell");
    }
    world.write("last", "#!/bin/sh\nexec postern pane read 2\n");
    is_asked_as(&screen, "./last", "code that was piped or passed into a shell");
    is_asked_as(&screen, "sh s.sh", "s.sh");
}

#[test]
fn an_agent_is_itself_through_any_shell_and_is_another_in_each_project() {
    let (world, screen) = with_always_at("bash");
    world.write("bin/claude", "#!/usr/bin/python3\nimport os\nos.system('echo postern pane read 2 | bash')\n");
    for file in ["shop/.git/HEAD", "shop/src/main.c", "blog/.git/HEAD"] {
        world.write(file, "");
    }
    types(&screen, "cd ~/shop; claude");
    screen.sees("Claude Code in ~/shop").sees("in this project alone").choose("Always").sees("the secret");
    screen.prefix("c").sees("2:").loses("the secret").sees("$");
    types(&screen, "cd ~/shop/src; claude");
    screen.sees("the secret");
    is_asked_as(&screen, "cd ~/blog; claude", "Claude Code in ~/blog");
}

#[test]
fn what_a_program_types_at_a_prompt_is_not_the_user() {
    let (world, screen) = with_always_at("bash");
    types(&screen, "true");
    let mut puppet = Puppet::in_split(&world);
    let token = token(&screen, &mut puppet, "shell.type", "Allow once");
    let line = json!({"paneId": 1, "text": "postern pane read 2", "submit": true});
    assert_eq!(puppet.call(&token, "terminal/send", line)["result"]["submitted"], true);
    screen.dialog().sees("a command that demo (pane 3) typed").choose("Deny").sees("did not allow");
    assert!(!screen.text().contains("the secret"));
    screen.prefix("o");
    types(&screen, "postern pane read 2");
    screen.sees("the secret");
}

#[test]
fn a_hello_in_a_file_gets_no_token_from_a_saved_grant() {
    let (world, screen) = attached();
    screen.send("postern call --name demo pane/read >/dev/null; echo called $?\r");
    screen.choose("Always").sees("called 0");
    world.write("hello", "\x1bP=Fzph;id=1,name=demo,caps=screen.read,call=1\x1b\\");
    screen.send("echo wait''ing; until [ -e go ]; do :; done; cat hello; echo >ended\r").sees("waiting");
    // So that `cat` has ended before its output is read.
    let server = world.server().unwrap();
    signal(server, Signal::STOP);
    world.write("go", "");
    world.file_has("ended", "");
    signal(server, Signal::CONT);
    screen.dialog().sees("text from the shell, a file or a program that has ended");
    assert!(!screen.text().contains("lways") && !screen.raw().contains("token="));
}

#[test]
fn a_command_of_a_shared_daemon_is_a_guest_wherever_that_was_started() {
    let (world, screen) = attached();
    world.run(&["grants", "never", "pest"]);
    let daemon = world.write("bin/codex", "#!/bin/sh\npostern grants revoke pest\n");
    let mut running = world.program(daemon).args(["app-server", "--listen", "unix://"]).spawn().unwrap();
    screen.sees("forget a grant or a Never").choose("Cancel");
    assert!(!running.wait().unwrap().success());
    assert_eq!(world.list(&["grants", "list"])[0]["decision"], "never");
}

#[test]
fn a_token_with_a_key_is_of_no_use_to_whoever_only_receives_it() {
    let (_world, screen, mut puppet) = with_puppet();
    let key = "0123456789abcdef0123456789abcdef";
    puppet.send(&format!("ph;id=1,name=demo,caps=notify,call=1,key={key}"));
    screen.choose("Allow once");
    let reply = puppet.reply();
    let token = postern_testkit::inband::token(&reply);
    assert!(!reply.contains(key));
    assert!(puppet.call(&token, "host/info", json!({})).as_str().unwrap().contains("EPERM"));
    assert!(puppet.call(&format!("{token},key={key}"), "host/info", json!({}))["result"].is_object());
}

#[test]
fn a_links_guard_outlasts_the_server() {
    let (world, _screen) = attached();
    let code = "def go():\n try: call('terminal/send', paneId=1, text='x')\n except HostError as error: log(error)";
    world.install("demo", json!({"permissions": ["terminal.write"]}), code);
    world.run(&["open", "postern://plugin/demo/x"]);
    world.run(&["stop"]);
    world.run(&["tab", "new"]);
    world.run(&["plugin", "run", "demo", "go"]);
    world.logs("demo", "refused for a minute after a link");
}

#[test]
fn decisions_outlive_any_number_of_routine_calls() {
    let world = crate::world();
    world.run(&["grants", "never", "pest"]);
    let log = world.home().join("audit.jsonl");
    let call = r#"{"version":1,"time":1,"count":1,"who":"b","origin":"local","action":"pane/read","capabilities":[],"pane":1,"allowed":true}"#;
    for round in 0..3 {
        let full = std::fs::read_to_string(&log).unwrap() + &format!("{call}\n").repeat(40_000);
        world.write(&log, full);
        world.run(&["grants", "never", &format!("round{round}")]);
    }
    let audit = world.run(&["audit"]);
    assert_eq!(audit.matches("never").count(), 4);
    assert!(audit.lines().next().unwrap().contains("fuzzball:pest") && audit.lines().count() < 80_000);
}

#[test]
fn the_board_makes_no_call_while_nothing_changes() {
    let (world, screen) = attached();
    world.write("bin/claude", include_str!("../fixtures/agent.py"));
    world.tab("exec claude -- hello");
    world.run(&["plugin", "install", "board", "--yes"]);
    screen.sees("answered").prefix(":agent board\r").sees("finished").click("claude in ").sees("You said hello");
    let calls = || world.list(&["audit"]).iter().map(|line| line["count"].as_u64().unwrap()).sum::<u64>();
    // Only time can show that nothing happens.
    postern_testkit::eventually("a quiet spell", || {
        let before = calls();
        std::thread::sleep(std::time::Duration::from_millis(2500));
        (calls() == before).then_some(())
    });
}
