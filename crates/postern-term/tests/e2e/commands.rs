//! The commands of the table, from the command line, the palette and keys.

use crate::{attached, has_fields, in_repository, world};
use postern_testkit::{Screen, Sshd, World};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

fn run(world: &World, line: &str) -> String {
    world.run(&line.split(' ').collect::<Vec<_>>())
}

/// These fields of each pane, in the order of their ids.
fn panes(world: &World, fields: &str) -> Value {
    let mut panes = world.list(&["pane", "list"]);
    panes.sort_by_key(|pane| pane["id"].as_u64());
    panes.iter().map(|pane| fields.split(' ').map(|field| pane[field].clone()).collect::<Value>()).collect()
}

fn shell(world: &World, script: &str) -> std::process::Output {
    world.program("bash").args(["-c", script]).output().unwrap()
}

#[test]
fn a_script_arranges_any_pane() {
    let (world, screen) = attached();
    run(&world, "pane split 1 --right --size 25% --background -- cat");
    run(&world, "pane split 1 --up --size 5 --background -- cat");
    assert_eq!(panes(&world, "x y width height"), json!([[0, 6, 59, 17], [60, 0, 20, 23], [0, 0, 59, 5]]));
    run(&world, "pane resize 3 --width 40 --height 10");
    run(&world, "pane swap 1 2");
    assert_eq!(panes(&world, "x y width height"), json!([[41, 0, 39, 23], [0, 11, 40, 12], [0, 0, 40, 10]]));
    screen.send("stty size\r").sees("23 39");
    assert!(world.fails(&["pane", "resize", "3", "--width", "200"]).contains("does not fit"));
    run(&world, "pane zoom 3 --on");
    assert_eq!(panes(&world, "zoomed focused"), json!([[false, false], [false, false], [true, true]]));
    for line in [
        "pane focus --right",
        "pane break 2",
        "tab move --pane 2 --workspace far",
        "tab layout down",
        "pane title --pane 3 logs",
    ] {
        run(&world, line);
    }
    assert_eq!(
        panes(&world, "workspace width focused"),
        json!([["main", 80, true], ["far", 80, false], ["main", 80, false]])
    );
    assert!(has_fields(
        &world.list(&["pane", "list"])[0],
        &json!({"title": "logs", "process": "cat", "command": ["cat"]})
    ));
    run(&world, "pane join 2 --to 1 --left");
    run(&world, "workspace new spare --background");
    run(&world, "workspace rename --workspace spare kept");
    assert_eq!(world.list(&["workspace", "list"]).iter().map(|one| &one["name"]).collect::<Vec<_>>(), ["main", "kept"]);
    run(&world, "workspace close kept");
    assert_eq!(panes(&world, "id tab"), json!([[1, 0], [2, 0], [3, 0]]));
}

#[test]
fn a_pane_is_started_again_in_its_place() {
    let world = world();
    let pane = world.run(&["tab", "new", "--keep", "--", "sh", "-c", "echo run >> runs; wc -l < runs; exit 3"]);
    for count in ["1", "2"] {
        world.run(&["pane", "wait", &pane, "--status", "exited"]);
        assert_eq!(world.run(&["pane", "read", &pane]), count);
        world.run(&["pane", "respawn", &pane]);
    }
    world.run(&["pane", "respawn", &pane, "--", "sh", "-c", "echo other; cat"]);
    world.run(&["pane", "wait", &pane, "--text", "other"]);
    assert!(
        world.fails(&["pane", "respawn", &pane, "--", "no-such-program"]).contains("no-such-program: cannot start")
    );
    assert_eq!(panes(&world, "id exitCode"), json!([[1, 127]]));
}

#[test]
fn text_goes_in_by_a_pipe_or_a_buffer_and_comes_out_with_its_styles() {
    let (world, _screen) = attached();
    let script = r#"set -e
        echo 'printf "\e[1;31m%s\e[m\n" r$((1+1))d' | postern pane send 1 --enter
        postern pane wait 1 --text r2d
        printf '1\n1\n' | while read id; do postern pane send "$id" --enter; echo loop; done
        printf 'echo é$((2+2))' | postern buffer set --name mine
        postern buffer paste mine --pane 1 && postern pane send 1 --enter && postern pane wait 1 --text é4
        postern buffer show mine; postern buffer delete mine; postern buffer list"#;
    assert_eq!(
        String::from_utf8(shell(&world, script).stdout).unwrap(),
        "loop\nloop\nmine\necho é$((2+2))There are no buffers.\n"
    );
    let styled = run(&world, "pane read 1 --styles");
    assert_eq!(
        postern_testkit::output::terminal(80, 23, styled.replace('\n', "\r\n")).text(0),
        run(&world, "pane read 1")
    );
    assert!(styled.contains("31mr2d"), "{styled:?}");
    assert!(
        world.fails(&["pane", "wait", "1", "--text", "never", "--timeout", "0.05"]).contains("has not shown that text")
    );
    assert!(
        String::from_utf8(shell(&world, "postern pane list > /dev/full").stderr).unwrap().contains("No space left")
    );
}

#[test]
fn events_come_as_lines_of_json() {
    let (world, screen) = attached();
    let mut follower = world.postern(&["events"]).stdout(Stdio::piped()).spawn().unwrap();
    let (sender, events) = std::sync::mpsc::channel();
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    std::thread::spawn(move || {
        lines.map_while(Result::ok).try_for_each(|line| sender.send(line.parse::<Value>().unwrap()))
    });
    postern_testkit::eventually("it to listen", || (run(&world, "buffer set x"), events.try_recv().ok()).1);
    screen.prefix("%").sees("│").send("exit 4\r").loses("│");
    run(&world, "stop");
    let of_pane: Vec<Value> = events.iter().filter(|event| event["paneId"] == 2).collect();
    assert_eq!(of_pane[0], json!({"event": "pane.opened", "paneId": 2, "tabId": 1}));
    assert!(of_pane.contains(&json!({"event": "pane.exited", "paneId": 2, "exitCode": 4})));
    assert_eq!(of_pane.last(), Some(&json!({"event": "pane.closed", "paneId": 2})));
    assert!(follower.wait().unwrap().success());
}

#[test]
fn a_notice_comes_from_a_program_with_no_terminal_and_from_another_host() {
    let (world, screen) = attached();
    world.write("tool.py", "import subprocess as s\ns.run(['postern', 'notify', 'built'], stdin=s.DEVNULL, capture_output=True, start_new_session=True)");
    screen.send("python3 tool.py\r").sees("tool.py").choose("Allow once").sees("cli (pane 1): built");
    let _sshd = Sshd::start(&world, "far");
    let notify = format!("POSTERN_HOME={} {} notify", world.at("none"), env!("CARGO_BIN_EXE_postern"));
    world.tab(&format!("ssh -tF ssh.config far {notify} afar; cat"));
    screen.sees("REMOTE").choose("Allow once").sees("): afar");
    world.tab(&format!("ssh -F ssh.config far {notify} blind; cat"));
    screen.sees(" blind");
}

#[test]
fn two_terminals_show_two_tabs_of_one_workspace_each_at_its_own_size() {
    let (world, large) = attached();
    let small = world.attach_with(&[], 50, 12);
    small.sees("$").prefix("c").sees("1:bash").send("stty size\r").sees("11 50");
    large.sees("1:bash").send("stty size\r").sees("23 80");
    small.prefix("!").sees("to itself");
    assert!(!large.text().contains("11 50") && !large.text().contains("to itself"));
    let clients = world.list(&["client", "list"]);
    assert!(
        has_fields(&clients[1], &json!({"tab": 1, "width": 50, "pid": small.pid(), "active": true})),
        "{clients:?}"
    );
    world.run(&["client", "detach", &clients[1]["id"].to_string()]);
    small.sees("[detached]");
    large.prefix("n").send("stty size\r").sees("11 50").sees("23 80");
}

#[test]
fn the_palette_and_a_key_take_a_command_line() {
    let world = world();
    world.write(world.home().join("config.toml"), "[keys]\nT = \"tab new --name 'from a key' -- cat\"\n");
    let screen = world.attach();
    screen.sees("$").prefix("T").sees("1:from a key");
    screen
        .prefix(":pane sp\t")
        .sees("› pane split")
        .sees("--background")
        .send("--ri\t--size x\r")
        .sees("size: expected");
    screen
        .prefix(":pane resize --wide 3")
        .sees("unexpected argument '--wide'")
        .send("\x15pane split --right -s 20 -- cat\r")
        .sees("│");
    assert_eq!(panes(&world, "width"), json!([[80], [59], [20]]));
    screen.prefix(":workspace switch \t").sees("› workspace switch main").send("\x15tab list\r").sees("WORKSPACE");
}

fn set_up_workspace(world: &World, screen: &Screen, answer: Option<&str>) {
    screen.send("sh site.sh; echo $? > ended\r");
    if let Some(button) = answer {
        screen.sees("site.sh").choose(button);
    }
    world.file_has("ended", "0");
    screen.sees(" site  0:dev");
    std::fs::remove_file(world.path("ended")).unwrap();
}

#[test]
fn the_manuals_workspace_script_costs_one_popup_and_none_after_always() {
    let (world, screen) = attached();
    let page = std::fs::read_to_string(in_repository("docs/scripts.md")).unwrap();
    let script =
        page.split("```sh\n").find(|block| block.contains("--workspace site")).unwrap().split("```").next().unwrap();
    world.write("site/README", "");
    world.write("site.sh", format!("set -e\n{script}"));
    set_up_workspace(&world, &screen, Some("Always"));
    run(&world, "workspace close site");
    screen.sees(" main ").prefix("c").sees("1:bash");
    set_up_workspace(&world, &screen, None);
}

#[test]
fn a_popup_offers_more_and_the_workspace_option_switches_in_a_pane() {
    let (world, screen) = attached();
    screen
        .send("postern -w play\r")
        .sees("[ ] Start programs")
        .dialog()
        .send("\t\t ")
        .sees("[x]")
        .sees("all that you can")
        .send("\r");
    screen.choose("Allow once").sees(" play  0:");
    assert!(world.run(&["grants", "list"]).contains("run arrange"));
}

#[test]
fn the_servers_log_has_its_doings_and_nothing_from_a_pane() {
    let world = world();
    assert!(world.postern(&["tab", "new"]).env("POSTERN_LOG", "debug").output().unwrap().status.success());
    world.enter("1", r"printf '\e]2;SEC%s\a\e]9;SEC%s\aSEC%s' RET RET RET");
    run(&world, "pane wait 1 --text SECRET");
    run(&world, "stop");
    let log = world.file_has(world.home().join("trace.log"), "the server has stopped");
    assert!(
        log.contains("a pane's program started pane=1") && log.contains("terminal/send") && !log.contains("SEC"),
        "{log}"
    );
}
