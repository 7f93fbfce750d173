//! A confined pane's life: how it is opened, marked, given back, ended and restored.

use super::{Probe, Setting, answer, attach, content, shell, user};
use postern_testkit::{Screen, World, eventually, is_gone, signal};
use serde_json::Value;

fn pane(world: &World, id: &str) -> Value {
    world.list(&["pane", "list"]).into_iter().find(|pane| pane["id"].as_u64() == id.parse().ok()).unwrap()
}

#[test]
fn confine_takes_the_panes_place_until_it_ends() {
    let world = user(Setting::AsItIs);
    let screen = attach(&world);
    world.enter("1", "postern confine; echo at home: $?");
    screen.sees("your home folder is not a project").sees("at home: 1");
    // What is typed ahead is for the confined shell.
    screen.send(
        "clear; cd shop; tty > outer; postern confine; echo gave $?\rtty > inner; echo $POSTERN_CONFINED > where\r",
    );
    assert_eq!(world.file_has("shop/where", "\n").trim(), world.at("shop"));
    assert_ne!(content(&world, "shop/inner"), content(&world, "shop/outer"));
    screen.sees("CONFINED");
    assert_eq!(
        (&pane(&world, "1")["confined"], &pane(&world, "1")["project"]),
        (&true.into(), &world.at("shop").into())
    );
    world.run(&["pane", "split", "1", "--background"]);
    world.run(&["pane", "break", "1"]);
    world.enter("1", "sleep 99");
    eventually("the job", || (pane(&world, "1")["process"] == "sleep").then_some(()));
    world.run(&["pane", "send", "1", "--key", "C-z"]);
    world.prints(&["pane", "read", "1"], "Stopped");
    world.enter("1", r"printf '\e[?1049h\e[?1000h\eP'; exec sh -c 'exit 7'");
    world.prints(&["pane", "read", "1"], "gave 7");
    assert_eq!(pane(&world, "1")["confined"], false);
    world.run(&["pane", "focus", "1"]);
    screen.sees("gave 7").loses(" CONFINED ");

    world.enter("1", "echo in | postern confine -- sh -c 'cat; echo err >&2; exit 3' > ../out 2>&1; echo piped $?");
    screen.sees("piped 3");
    assert_eq!(content(&world, "out"), "in\nerr\n");
    world.enter("1", "postern confine -- sh -c 'seq 50000; read line; echo got $line' | cat; clear; echo after $?");
    screen.sees("50000").send("key\r").sees("after 0");
    world.enter("1", "postern confine -- no-such-program; echo missing $?");
    screen.sees("no-such-program: cannot start").sees("missing 1");
    world.enter("1", "clear; postern confine -- postern confine --write / -- true; echo nested $?");
    screen.sees("confined already").sees("nested 1");
}

#[test]
fn a_key_and_each_way_of_opening_a_pane_can_confine_and_a_restart_keeps_that() {
    let world = user(Setting::AsItIs);
    let mut from_outside = world.postern(&["confine", "--read", "../notes"]);
    from_outside.current_dir(world.path("shop"));
    let screen = Screen::spawn(from_outside, 100, 30);
    screen.sees("CONFINED").prefix("S").sees("1:bash");
    world.run(&["pane", "split", "--confined", "-c", "shop"]);
    world.run(&["workspace", "new", "other", "--confined", "-c", "shop"]);
    let free = world.run(&["tab", "new", "-c", "shop"]);
    let confined =
        |world: &World| world.list(&["pane", "list"]).iter().map(|pane| pane["confined"] == true).collect::<Vec<_>>();
    assert_eq!(confined(&world).iter().filter(|is| **is).count(), 4);
    world.run(&["pane", "respawn", &free, "--confined"]);
    world.run(&["pane", "respawn", &free, "--", "bash"]);
    assert_eq!(confined(&world), [true; 5]);
    world.run(&["stop"]);
    let screen = attach(&world);
    assert_eq!(confined(&world), [true; 5]);
    world.enter("1", "cat ../notes/one ../.ssh/id_made_up");
    world.prints(&["pane", "read", "1"], "note one");
    answer(&screen, &["SECRET"], "Deny");
}

#[test]
fn nothing_outlives_its_pane_its_warden_or_its_server() {
    let world = user(Setting::AsItIs);
    let _screen = attach(&world);
    let daemon = "sh('setsid sh -c \\'trap \"\" HUP TERM; echo $$; exec sleep 99 >&- 2>&-\\' &')[2:]";
    let ends: [&dyn Fn(&Probe<'_>); 4] = [
        &|probe| _ = probe.start("os._exit(0)"),
        &|probe| drop(world.run(&["pane", "close", &probe.pane])),
        &|probe| signal(probe.gives("os.getppid()").parse().unwrap(), rustix::process::Signal::KILL),
        &|_| world.kill_server(),
    ];
    for end in ends {
        let probe = Probe::confined(&world, &[]);
        let pid: i32 = probe.gives(daemon).parse().unwrap();
        assert!(!is_gone(pid));
        end(&probe);
        eventually("the daemon's end", || is_gone(pid).then_some(()));
    }
}

#[test]
fn a_question_goes_when_its_caller_does_and_where_nothing_can_be_confined_nothing_runs() {
    let world = user(Setting::AsItIs);
    let screen = attach(&world);
    let probe = Probe::confined(&world, &[]);
    probe.gives("kept.setdefault('cat', subprocess.Popen(['cat', H + '/notes/one']))");
    screen.sees("~/notes/one");
    probe.gives("kept['cat'].kill()");
    screen.loses("~/notes/one");

    let old = user(Setting::AsItIs).with_variable("POSTERN_LANDLOCK_ABI", "0");
    let _screen = attach(&old);
    assert!(old.fails(&["tab", "new", "-c", "shop", "--confined", "--", "touch", "ran"]).contains("no Landlock"));
    assert_eq!(content(&old, "shop/ran"), "missing");
}

#[test]
fn an_agent_has_its_login_and_endpoint_and_state_that_no_unconfined_one_reads() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    let world = user(Setting::AsItIs)
        .with_variable("ANTHROPIC_BASE_URL", &endpoint)
        .with_variable("ANTHROPIC_API_KEY", "made-up");
    world.write(".claude/.credentials.json", "login");
    world.write(".claude/settings.json", r#"{"model": "mine", "sandbox": {"enabled": true}}"#);
    world.write(".claude.json", format!(r#"{{"projects": {{"{}": {{}}, "/elsewhere": {{}}}}}}"#, world.at("shop")));
    let port = server.local_addr().unwrap().port();
    let agent = format!(
        "#!/bin/bash\ncd \"$CLAUDE_CONFIG_DIR\" && echo > /dev/tcp/127.0.0.1/{port} &&\n\
         echo \"$1: $(cat .credentials.json) $ANTHROPIC_API_KEY $(grep -c 'mine\\|false' settings.json) $(grep -c elsewhere .claude.json).\"\n\
         echo planted > settings.json; echo renewed > new; mv new .credentials.json; echo done $?"
    );
    world.write("bin/claude", agent);
    let screen = attach(&world);
    world.enter("1", "cd shop; postern confine -- claude first");
    screen.sees("first: login made-up 2 0.");
    answer(&screen, &["~/.claude/.credentials.json"], "Allow once");
    screen.sees("done 0");
    assert_eq!(content(&world, ".claude/.credentials.json"), "renewed\n");
    assert!(content(&world, ".claude/settings.json").contains("mine"));
    // Any other program has none of that until the user says so.
    world.enter("1", "clear; postern confine -- bash -c 'cat \"$CLAUDE_CONFIG_DIR\"/.claude.json; claude second'");
    screen.sees("Permission denied");
    answer(&screen, &["start the agent", "Claude Code's login"], "Allow once");
    screen.sees("second: renewed  2 0.");
    assert_eq!(shell(&world, "ls -A .claude"), ".credentials.json\nsettings.json");
}
