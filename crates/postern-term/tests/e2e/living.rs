//! Tabs, panes, scrollback and the config, by keys, mouse and palette.

use crate::{attached, has_fields, world};
use base64::Engine;
use postern_testkit::{Screen, eventually, is_gone, signal};
use rustix::process::Signal;
use serde_json::json;

fn copies(screen: &Screen, text: &str) {
    screen.receives(&format!("\x1b]52;c;{}\x07", base64::prelude::BASE64_STANDARD.encode(text)));
}

#[test]
fn tmuxs_keys_do_what_they_do_in_tmux() {
    let (world, screen) = attached();
    screen.send("mkdir sub && cd sub && echo in $((1+1))\r").sees("in 2");
    screen.prefix("%").sees("│$").send("echo right ${PWD##*/}\r").sees("│right sub");
    screen.prefix("\"").sees("├─").prefix("z").sees("[zoom]").loses("right sub").prefix("z").sees("right sub");
    screen.prefix("!").sees("1:bash").prefix(",").send("\x15build\r").sees("1:build").prefix("<").sees("0:build");
    screen.prefix("c").sees("2:bash").prefix("1").sees("right sub").prefix("\x1b[D").prefix("}").sees("│in 2");
    screen
        .prefix("q")
        .sees("0: pane 2")
        .send("0")
        .prefix("x")
        .sees("Close pane 2? (y/n)")
        .send("n")
        .prefix("xy")
        .loses("right sub");
    screen
        .prefix("&y")
        .loses("1:bash")
        .sees("2:bash")
        .prefix("Nplay\r")
        .sees(" play ")
        .prefix("$\x15fun\r")
        .sees(" fun ");
    screen.prefix("smain\r").sees("0:build").prefix("wbuild\r").prefix(".\r").sees(" fun ").sees("1:build");
    screen.send("cat -v\r").sees("1:build").prefix("\x02").send("\r").sees("^B");
    assert_eq!(world.list(&["pane", "list"]).len(), 3);
}

#[test]
fn the_mouse_focuses_resizes_and_switches() {
    let (world, screen) = attached();
    screen.send("echo left\r").prefix("%").sees("│$").click("left").send("echo again $POSTERN_PANE\r").sees("again 1");
    screen
        .send("\x1b[<0;41;9M\x1b[<32;21;9M\x1b[<0;21;9m")
        .until("the divider", |terminal| terminal.row(8).cell(20).char() == Some('│'));
    world.tab("echo other; cat");
    screen
        .sees("other")
        .click("0:bash")
        .sees("again 1")
        .send("\x1b[<2;5;5M\x1b[<2;5;5m")
        .sees("Commands")
        .click("Split down")
        .sees("─┤");
}

#[test]
fn scrollback_is_searched_selected_and_copied_with_wrapped_lines_whole() {
    let (_world, screen) = attached();
    let long = format!("Needle {}end", "wrapped ".repeat(20));
    screen.send("echo Need''le $(yes wrapped | head -20) end; seq 500\r").sees("499\n500\n$");
    screen.send("\x1b[<64;5;5M").sees(" 3/").send("\x1b[<65;5;5M").loses(" 0/").sees("C-b ?");
    screen.resize(50, 24);
    screen
        .until("the resize", |terminal| terminal.row(23).text().ends_with("for help"))
        .prefix("[")
        .send("?needle\r")
        .sees("Needle wrapped")
        .send("Vy");
    copies(&screen, &long);
    screen.prefix("[").send("2k0v$jy");
    copies(&screen, "499\n500");
    screen
        .send("echo read''ing; cat\r")
        .sees("reading")
        .sees("0:cat")
        .prefix("]")
        .sees("reading\n499\n")
        .send("\x03")
        .sees("^C\n$")
        .send("clear; echo one /a/path.txt three\r")
        .sees("one /a/path.txt three\n$");
    let (x, y) = screen.find("path");
    screen.send(format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", x + 1, y + 1).repeat(2));
    copies(&screen, "/a/path.txt");
    screen.send("\x1b[<0;2;1M\x1b[<32;6;1M\x1b[<0;6;1m");
    copies(&screen, "ne /a");
}

#[test]
fn the_config_reloads_live_and_a_mistake_keeps_the_last_good_one() {
    let (world, screen) = attached();
    let config = "\u{feff}prefix = \"C-a\"\r\nshell = [\"sh\", \"-c\", \"echo my shell; seq 99; cat\"]\r\nhistory = 5\r\nmouse = false\r\n\
                  [colors]\r\naccent = \"#010203\"\r\n[keys]\r\n\"|\" = \"split-right\"\r\n\"%\" = \"none\"\r\n[root-keys]\r\n\"M-t\" = \"new-tab\"\r\n";
    world.write(world.home().join("config.toml"), config);
    screen.sees("config.toml reloaded").until("the new settings", |terminal| {
        terminal.modes().mouse == postern_vt::MouseMode::Off
            && terminal.row(23).cell(0).style.bg() == postern_vt::Color::Rgb(1, 2, 3)
    });
    world.write(world.home().join("config.toml"), config.replace("split-right", "split-sideways"));
    screen.sees("config.toml, line 8: \"split-sideways\" is not an action");
    screen.send("\x01?split").sees("C-a |").loses("C-a %").send("\x03\x1bt").sees("99");
    assert_eq!(world.run(&["pane", "read", "--history"]).lines().count(), 22 + 5);
}

#[test]
fn after_a_crash_or_a_stop_the_layout_comes_back_and_no_command_or_grant() {
    let (world, screen) = attached();
    world.write("é dir/x", "");
    screen
        .send("cd 'é dir'; postern ask demo notify\r")
        .choose("Allow once")
        .sees("granted")
        .prefix("%")
        .prefix(",\x15named\r")
        .sees("0:named");
    world.tab("echo ran >>runs; echo has run; cat");
    screen.sees("has run");
    eventually("the layout to be saved", || {
        std::fs::read_to_string(world.home().join("layout.json"))
            .ok()
            .filter(|saved| saved.matches("focus").count() == 2)
    });
    world.kill_server();
    for _ in 0..2 {
        let screen = world.attach();
        screen.sees("0:named").sees("1:bash");
        let folders: Vec<_> = world.list(&["pane", "list"]).iter().map(|pane| pane["cwd"].clone()).collect();
        assert_eq!(json!(folders), json!([world.at("é dir"), world.at("é dir"), world.at("").trim_end_matches('/')]));
        assert!(world.list(&["grants", "list"]).is_empty());
        world.run(&["stop"]);
    }
    assert_eq!(std::fs::read_to_string(world.path("runs")).unwrap(), "ran\n");
}

#[test]
fn shells_that_are_killed_with_the_server_stay_in_the_layout() {
    let world = world();
    (0..3).for_each(|_| drop(world.run(&["tab", "new"])));
    let server = world.server().unwrap();
    let shells = std::fs::read_to_string(format!("/proc/{server}/task/{server}/children")).unwrap();
    signal(server, Signal::STOP);
    for shell in shells.split_whitespace().map(|pid| pid.parse().unwrap()) {
        signal(shell, Signal::KILL);
        eventually("a shell to end", || is_gone(shell).then_some(()));
    }
    [Signal::TERM, Signal::CONT].into_iter().for_each(|sent| signal(server, sent));
    eventually("the server to end", || is_gone(server).then_some(()));
    world.attach().sees(" 2:");
}

#[test]
fn scripts_open_read_type_and_close_from_outside() {
    let world = world();
    assert_eq!(world.run(&["tab", "new"]), "1");
    assert_eq!(world.run(&["pane", "split", "--right", "--background", "--", "sh", "-c", "seq 100; read x"]), "2");
    world.enter("1", "echo $TERM $(command -v postern)");
    world.prints(&["pane", "read"], "xterm-256color /");
    assert!(world.prints(&["pane", "read", "2", "--history"], "100").starts_with("1\n2\n"));
    let expected = json!({"id": 2, "kind": "shell", "tool": "shell", "status": "shell", "running": true, "title": "sh", "cwd": world.at("").trim_end_matches('/'), "sessionId": null});
    eventually("pane 2's description", || has_fields(&world.list(&["pane", "list"])[1], &expected).then_some(()));
    let waiting = world
        .postern(&["pane", "wait", "2", "--status", "exited"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    world.prints(&["audit"], "pane/wait");
    world.run(&["pane", "close", "2"]);
    assert_eq!(waiting.wait_with_output().unwrap().stdout, b"exited\n");
}

#[test]
fn a_tab_for_a_workspace_with_a_blank_name_is_refused() {
    let (world, _screen) = attached();
    let before = world.run(&["workspace", "list"]);
    for blank in ["", "  "] {
        let refusal = world.fails(&["tab", "new", "--workspace", blank]);
        assert!(refusal.contains("workspace: expected a name"), "{refusal}");
    }
    assert_eq!(world.run(&["workspace", "list"]), before);
}

#[test]
fn a_script_builds_a_layout_in_the_background_and_then_shows_it() {
    let (world, screen) = attached();
    let id = world.run(&["tab", "new", "--workspace", "site", "--background"]);
    let below = world.run(&["pane", "split", &id, "--down", "--background"]);
    world.run(&["tab", "rename", "dev", "--pane", &id]);
    let tab = json!({"workspace": "site", "number": 0, "name": "dev", "panes": [2, 3], "focused": false});
    assert!(has_fields(&world.list(&["tab", "list"])[1], &tab));
    world.run(&["pane", "focus", &below]);
    assert_eq!(world.list(&["tab", "list"])[1]["focused"], false, "no client is moved unless that is asked for");
    world.run(&["workspace", "switch", "site"]);
    screen.sees(" site ").send("postern tab rename own$POSTERN_PANE\r").sees("arrange").choose("Allow once");
    screen.sees("0:own3");
    assert!(world.fails(&["pane", "focus", "9"]).contains("no such pane"));
    assert!(world.fails(&["pane", "split", "9", "--down"]).contains("no such pane"));
}

#[test]
fn doctor_completions_and_the_man_page() {
    let (world, screen) = attached();
    screen.resize(160, 24);
    world.enter("1", "postern doctor");
    screen.sees("they reach a Postern").sees("Landlock").sees("layout");
    world.write(world.home().join("config.toml"), "\n\nprefx = 1");
    let report =
        String::from_utf8(world.postern(&["doctor"]).stdin(std::process::Stdio::null()).output().unwrap().stdout)
            .unwrap();
    assert!(report.contains("PROBLEM  config") && report.contains("line 3: unknown field `prefx`"), "{report}");
    let completions = world.write("completions", world.run(&["completions", "bash"]));
    let offered = world
        .program("bash")
        .args([
            "-c",
            &format!(
                ". {completions}; COMP_WORDS=(postern gr); COMP_CWORD=1; _postern postern gr postern; echo $COMPREPLY"
            ),
        ])
        .output();
    assert_eq!(offered.unwrap().stdout, b"grants\n");
    assert!(world.run(&["man"]).contains(".SS \"postern plugin install\""));
}

#[test]
fn a_shell_that_does_not_start_costs_no_pane() {
    let world = world();
    (0..2).for_each(|_| _ = world.tab("cat"));
    world.run(&["stop"]);
    world.write(world.home().join("config.toml"), "shell = 'bash -l'");
    world.attach_with(&[], 160, 24).sees("the shell \"bash -l\" does not start").sees("1:bash");
}

#[test]
fn a_script_runs_a_program_and_gets_its_text_and_exit_code() {
    let (world, screen) = attached();
    world.write("sub dir/file", "");
    let job = ["--keep", "--name", "job", "--workspace", "ci", "--cwd", "sub dir", "--", "sh", "-c", "ls; exit 3"];
    let pane = world.run(&[&["tab", "new"], &job[..]].concat());
    world.run(&["workspace", "switch", "ci"]);
    screen.sees("0:job [exit 3]").sees("Enter closes");
    let waited = world.output(&["pane", "wait", &pane, "--status", "exited", "--exit-code"]);
    assert_eq!((waited.status.code(), world.run(&["pane", "read", &pane])), (Some(3), "file".into()));
    assert!(has_fields(
        &world.list(&["tab", "list"])[1],
        &json!({"workspace": "ci", "number": 0, "name": "job", "panes": [2], "focused": true})
    ));
    assert_eq!(world.list(&["pane", "list"])[1]["running"], false);
    assert!(world.fails(&["pane", "send", &pane, "x"]).contains("has ended"));
    screen.send("\r").sees(" main ");
    world.tab("echo oops; exit 1");
    screen.sees("pane 3: exited with code 1: oops");
}

#[test]
fn a_script_presses_keys_and_returns_when_they_are_typed() {
    let (world, _screen, mut puppet) = crate::with_puppet();
    puppet.print("\x1b[?1h").drain();
    world.run(&["pane", "send", "2", "--key", "C-c", "--key", "Up", "--key", "M-X", "--enter", "text"]);
    assert_eq!(puppet.drain(), "text\x03\x1bOA\x1bX\r");
    assert!(world.fails(&["pane", "send", "2", "--key", "Hyper-x"]).contains("is not a key"));
}

#[test]
fn json_output_holds_no_hidden_character_and_keeps_its_value() {
    let (world, name) = (world(), "a\u{9b}2J\u{202e}\u{e0041}b");
    world.run(&["tab", "new", "--name", name]);
    assert!(world.run(&["tab", "list", "--json"]).contains(r"a\u009b2J\u202e\udb40\udc41b"));
    assert_eq!(world.list(&["tab", "list"])[0]["name"], name);
}
