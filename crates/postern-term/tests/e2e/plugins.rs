//! Installed plugins: consent, lifecycle, limits, the page and the tools for authors.

use crate::{attached, world};
use postern_testkit::{World, eventually, is_gone};
use serde_json::{Value, json};

const NOTIFY: &str = "def go(): call('ui/notify', message='version one')";

fn state(world: &World, id: &str) -> Value {
    world.list(&["plugin", "list"]).into_iter().find(|plugin| plugin["id"] == id).unwrap_or_default()["state"].take()
}

pub fn go(world: &World, id: &str) {
    world.run(&["plugin", "run", id, "go"]);
}

#[test]
fn a_plugin_starts_when_first_needed_with_the_protocols_environment() {
    let (world, _screen) = attached();
    let code = "on('initialize')(lambda params: log(json.dumps(params)))\ndef go(): log(os.getcwd(), sorted(k for k in os.environ if 'AGENTTY' in k), oct(os.stat(os.environ['AGENTTY_PLUGIN_DATA']).st_mode), 'end')";
    world.install("lazy", json!({}), code);
    world.install("eager", json!({"activationEvents": ["onStartup"]}), code);
    assert_eq!((state(&world, "lazy"), state(&world, "eager")), ("stopped".into(), "running".into()));
    assert!(
        world.logs("eager", "apiVersion").contains(r#""context": {"language": "en", "pane": null, "workspace": null}"#)
    );
    go(&world, "lazy");
    let log = world.logs("lazy", "end");
    let variables = "['AGENTTY_BIN', 'AGENTTY_LANGUAGE', 'AGENTTY_PLUGIN_DATA', 'AGENTTY_PLUGIN_DIR', 'AGENTTY_PLUGIN_ID', 'AGENTTY_VERSION']";
    assert!(
        log.contains(&format!("/plugins/lazy {variables} 0o40700"))
            && log.contains(r#""apiVersion": 5"#)
            && log.contains(r#""kind": "shell""#),
        "{log}"
    );
    assert!(world.fails(&["plugin", "run", "lazy", "nope"]).contains("it has [\"go\"]"));
}

#[test]
fn an_executable_with_the_other_manifest_name_runs() {
    let (world, screen) = attached();
    world.write("p/agentty-plugin.json", r#"{"id":"plain","name":"Plain","version":"1","runtime":"executable","main":"bin/run","activationEvents":["onStartup"],"permissions":["files"]}"#);
    world.write("p/bin/run", "#!/bin/sh\necho not json\necho '{\"method\":\"ui/notify\",\"params\":{\"message\":\"from sh\"}}'\ncat >/dev/null\n");
    assert!(world.run(&["plugin", "install", "--yes", "p"]).contains("Will not work in Postern: file and media calls"));
    screen.sees("Plain: from sh");
    world.logs("plain", "stdout: not json");
}

#[test]
fn nothing_runs_or_gains_a_permission_without_the_users_leave() {
    let (world, screen) = attached();
    let folder = world.plugin_folder(
        "demo",
        json!({"permissions": ["session.read"], "links": [{"label": "Source", "url": "https://example.test/src"}]}),
        NOTIFY,
    );
    let card = String::from_utf8(
        world.postern(&["plugin", "install", &folder]).stdin(std::process::Stdio::null()).output().unwrap().stdout,
    )
    .unwrap();
    assert!(
        card.contains("Read your conversations with agents")
            && card.contains("https://example.test/src")
            && state(&world, "demo").is_null(),
        "{card}"
    );
    world.run(&["plugin", "install", &folder, "--yes"]);
    world.run(&["plugin", "install", &world.plugin_folder("demo", json!({"version": "2"}), NOTIFY)]);
    assert!(
        world
            .fails(&["plugin", "install", &world.plugin_folder("demo", json!({"permissions": ["run"]}), "")])
            .contains("not installed")
    );
    assert!(
        world
            .fails(&["plugin", "install", "--yes", &world.plugin_folder("demo", json!({"main": "gone.py"}), "")])
            .contains("main: cannot open")
    );
    go(&world, "demo");
    screen.sees("version one");
    std::fs::rename(
        world.plugin_folder("dropped", json!({"activationEvents": ["onStartup"]}), NOTIFY),
        world.home().join("plugins/dropped"),
    )
    .unwrap();
    eventually("the server to notice", || {
        world.fails(&["plugin", "run", "dropped", "go"]).contains("not accepted").then_some(())
    });
    screen.prefix("P").click("dropped").sees("Status: not accepted").send("i").choose("Install confined");
    world.prints(&["plugin", "list"], "dropped  1        confined               running");
}

#[test]
fn the_page_shows_card_logs_and_use_and_disables_revokes_and_uninstalls() {
    let (world, screen) = attached();
    screen.resize(110, 30);
    let code = "def go():\n call('storage/set', key='k', value=[1])\n try: log('sees', len(call('workspace/list')))\n except HostError as e: log(e.code, e)";
    world.install("demo", json!({"permissions": ["workspace.read", "run"], "homepage": "https://example.test/"}), code);
    go(&world, "demo");
    world.logs("demo", "sees 1");
    world.enter("1", "postern ask guest notify run");
    screen
        .choose("Always")
        .prefix("P")
        .sees("Start programs on this computer")
        .sees("https://example.test/")
        .sees("Recently used: workspace.read ×1");
    screen
        .send("l")
        .sees("sees 1")
        .send("a")
        .sees("workspace/list")
        .send("cxworkspace\r")
        .sees("REVOKED: See your panes");
    go(&world, "demo");
    world.logs("demo", "-32001 this call needs the permission workspace.read");
    screen.send("d").sees("Status: disabled");
    assert!(world.fails(&["plugin", "run", "demo", "go"]).contains("disabled"));
    screen.send("uy").sees("fuzzball:guest").sees("Saved").sees("Live in tab 0").send("xrun\r").loses("Start programs");
    eventually("the changes to be saved", || {
        (world.list(&["grants", "list"])[0]["caps"] == json!(["notify"]) && state(&world, "demo").is_null())
            .then_some(())
    });
    assert_eq!(std::fs::read_to_string(world.home().join("plugin-data/demo/storage.json")).unwrap(), r#"{"k":[1]}"#);
    assert!(!world.home().join("plugins/demo").exists());
}

#[test]
fn plugins_are_managed_with_no_server_and_install_from_git() {
    let world = world();
    let folder = world.plugin_folder("demo", json!({}), NOTIFY);
    let commit = "git init -q . && ln -s /etc/passwd link && git add . && git -c user.name=t -c user.email=t@example.test commit -qm x";
    assert!(world.program("sh").args(["-c", commit]).current_dir(&folder).status().unwrap().success());
    world.run(&["plugin", "install", "--yes", &format!("file://{folder}")]);
    assert!(
        [".git", "link"].iter().all(|name| world.home().join("plugins/demo").join(name).symlink_metadata().is_err())
    );
    for (command, after) in [("disable", json!("disabled")), ("enable", json!("stopped")), ("uninstall", Value::Null)] {
        world.run(&["plugin", command, "demo"]);
        assert_eq!(state(&world, "demo"), after);
    }
    assert!(world.fails(&["plugin", "uninstall", ".."]).contains("no plugin") && world.server().is_none());
    assert_eq!(world.list(&["audit"]).len(), 4);
}

#[test]
fn a_plugin_that_misbehaves_is_stopped_with_its_reason_and_costs_no_keystroke() {
    let (world, screen) = attached();
    for (id, code, why) in [
        ("floods", "while True: print('{\"method\":\"host/info\"}', flush=True)", "more than 240 messages"),
        ("long-out", "sys.stdout.write('x' * (17 << 20)); time.sleep(99)", "a line of more than 16 MB"),
        ("long-err", "sys.stderr.write('x' * (17 << 20)); time.sleep(99)", "a line of more than 16 MB"),
        (
            "deaf",
            "call('storage/set', key='k', value='x' * 999999); print(*[json.dumps({'id': 0, 'method': 'storage/get', 'params': {'key': 'k'}})] * 40, sep='\\n', flush=True); time.sleep(99)",
            "does not read its input",
        ),
        ("dies", "os.write(2, b'last words'); os._exit(3)", "exited with code 3"),
    ] {
        world.install(id, json!({}), &format!("def go():\n sys.stdout = sys.__stdout__\n {code}"));
        go(&world, id);
        screen.send(format!("echo typed-'{id}'\r")).sees(&format!("typed-{id}"));
        world.logs(id, why);
        assert!(state(&world, id).as_str().unwrap().contains(why));
    }
    assert!(world.logs("dies", "last words").contains("code 3"));
    screen.prefix("P").sees("Status: failed: it does not read");
}

#[test]
fn junk_from_a_plugin_is_logged_and_a_silent_one_harms_nothing() {
    let (world, screen) = attached();
    world.install("junk", json!({}), "def go():\n sys.__stdout__.buffer.write(b'\\xff\\xfe\\x1b[2J\\n' + b'{\"method\":\"a\",\"params\":' + b'[' * 999999 + b'\\n')\n call('ui/notify', message='survived')");
    world.install("silent", json!({}), "time.sleep(999)");
    go(&world, "silent");
    go(&world, "junk");
    screen.sees("junk: survived");
    assert!(world.logs("junk", "[[[").contains("stdout: \u{fffd}\u{fffd}\\u{1b}[2J"));
    assert_eq!(state(&world, "silent"), "running");
}

const STUBBORN: &str = "import signal
def go():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for leaves in [False, True]:
        if os.fork() == 0:
            try: leaves and os.setsid()
            except OSError: pass
            log('pid', os.getpid(), ''); time.sleep(999)
    log('pid', os.getpid(), ''); time.sleep(999)";

#[test]
fn no_process_is_left_behind() {
    let (world, _screen) = attached();
    let folder = world.plugin_folder("stubborn", json!({}), STUBBORN);
    for (access, end) in [
        ("--yes", &["plugin", "disable", "stubborn"][..]),
        ("--full-access", &["plugin", "uninstall", "stubborn"]),
        ("--full-access", &["stop"]),
    ] {
        world.run(&[&["plugin", "install", &folder, "-y"][..], &[access][..usize::from(access != "--yes")]].concat());
        world.run(&["plugin", "enable", "stubborn"]);
        go(&world, "stubborn");
        let pids = eventually("three processes", || {
            let log = world.run(&["plugin", "logs", "stubborn"]);
            let pids: Vec<i32> =
                log.rsplit("started").next().unwrap().split_whitespace().filter_map(|word| word.parse().ok()).collect();
            (pids.len() == 3).then_some(pids)
        });
        world.run(end);
        eventually("their end", || pids.iter().all(|pid| is_gone(*pid)).then_some(()));
    }
}

#[test]
fn a_scaffold_works_at_once_and_reloads_as_it_is_edited() {
    let (world, screen) = attached();
    screen.resize(120, 24);
    for (name, language, main) in [("in-node", &[][..], "main.mjs"), ("in-python", &["--python"], "main.py")] {
        world.run(&[&["plugin", "new", name], language].concat());
        world.run(&["plugin", "dev", name, "--yes"]);
        screen.prefix(&format!(":{name} hello\r")).sees(&format!("Hello from {name}"));
        screen
            .prefix(&format!(":{name} panel\r"))
            .sees(&format!("Plugin: {name}"))
            .sees("[ Count ]")
            .send("\r\r")
            .sees("│ 2 ");
        let main = format!("{name}/{main}");
        let manifest = format!("{name}/postern-plugin.json");
        let [code, fields] = [&main, &manifest].map(|file| std::fs::read_to_string(world.path(file)).unwrap());
        world.write(&main, "a typo (");
        screen.sees(&format!("{name}: stopped: it exited")).loses("Plugin:");
        world.write(&manifest, "{");
        screen.sees("not valid JSON");
        world.write(&main, code.replace("Clicks", "Presses"));
        world.write(&manifest, fields);
        screen.sees("Presses").sees(&format!("{name}: reloaded")).prefix("G").loses("Plugin:");
    }
    assert!(world.fails(&["plugin", "new", "in-node"]).contains("exists"));
}

#[test]
fn a_panel_takes_the_keyboard_only_from_the_user() {
    let (world, screen) = attached();
    let code = "on('ui/event')(lambda event: log(event['event'], event['value']))\ndef go():\n call('ui/setPanel', tree={'type': 'input', 'id': 'i', 'placeholder': 'Password'})\n call('ui/showPanel')";
    world.install("grabby", json!({}), code);
    go(&world, "grabby");
    screen
        .sees("Plugin: grabby")
        .sees("Password")
        .send("echo mine$((1+1))\r")
        .sees("mine2")
        .prefix("g")
        .send("theirs\r");
    assert!(!world.logs("grabby", "submit theirs").contains("mine"));
}

#[test]
fn the_desktop_handler_is_registered_and_delivers_links() {
    let (world, screen) = attached();
    world.run(&["open", "--register"]);
    let handler = world.program("xdg-mime").args(["query", "default", "x-scheme-handler/agentty"]).output().unwrap();
    assert_eq!(handler.stdout, b"postern-links.desktop\n");
    let entry = std::fs::read_to_string(world.path(".local/share/applications/postern-links.desktop")).unwrap();
    let command = entry.lines().find_map(|line| line.strip_prefix("Exec=")).unwrap().replace("%u", "postern://plugins");
    assert!(world.program("sh").env_remove("POSTERN_HOME").args(["-c", &command]).status().unwrap().success());
    screen.sees("Plugins and grants");
}

#[test]
fn a_script_saved_on_windows_runs_or_says_why_not() {
    let (world, _screen) = attached();
    let manifest = json!({"runtime": "executable", "main": "run", "activationEvents": ["onStartup"]});
    for (id, script, logged) in [
        ("in-python", "#!/usr/bin/env python3\r\nprint('it runs')\r\n", "it runs"),
        ("in-sh", "#!/bin/sh\r\necho it runs\r\n", "has CRLF line ends"),
    ] {
        world.write(format!("src/{id}/run"), script);
        world.install(id, manifest.clone(), "");
        world.logs(id, logged);
    }
}

#[test]
fn a_stray_print_goes_to_the_log_and_spoils_no_call() {
    let (world, screen) = attached();
    world.install(
        "demo",
        json!({}),
        "def go(): print('half a line', end=''); call('ui/notify', message='called'); print()",
    );
    go(&world, "demo");
    screen.sees("demo: called");
    world.logs("demo", "  half a line");
}
