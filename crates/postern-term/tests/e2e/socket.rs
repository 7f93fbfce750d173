//! Commands typed in a pane pass the broker, however they hide.

use crate::attached;
use serde_json::json;

#[test]
fn pane_commands_ask_once_for_what_they_need() {
    let (world, screen) = attached();
    world.run(&["tab", "new", "--background", "--", "sh", "-c", "echo other pane; cat"]);
    screen.send("clear; for i in 1 2 3; do postern pane read 2; done; echo read $?\r");
    screen.sees("cli wants to use Postern").sees("you, at the prompt").sees("panes.read").choose("Allow once");
    screen.sees("other pane\nother pane\nother pane\nread 0").sees("● cli read pane 2");
    world.enter("1", "clear; postern pane send 2 sneaky; echo sent $?");
    screen.sees("terminal.write").choose("Deny").sees("did not allow terminal.write\nsent 1");
    world.enter(
        "1",
        "clear; postern pane close $(postern tab new -b) && postern pane split --down -b && postern pane close 2",
    );
    screen.sees("Start programs on this computer").choose("Allow once").sees("only a pane that this caller opened");
    world.write("tool.py", "import os; os.system('postern pane read 2')");
    world.enter("1", "clear; python3 tool.py");
    screen.sees("tool.py").dialog();
    assert!(!world.run(&["pane", "read", "2"]).contains("sneaky"));
    let refusal = postern_testkit::eventually("the record", || {
        world.list(&["audit"]).into_iter().find(|line| line["action"] == "terminal/send" && line["allowed"] == false)
    });
    assert_eq!(json!([refusal["who"], refusal["origin"], refusal["pane"]]), json!(["cli", "local", 2]));
    assert!(!world.run(&["audit"]).contains("sneaky"));
}

#[test]
fn leaving_the_process_tree_or_the_environment_gains_nothing() {
    let (world, screen) = attached();
    world.write("escape", "#!/bin/sh\nwhile [ -e /proc/$1 ]; do sleep 0.01; done\nenv -u POSTERN_SOCKET -u POSTERN_PANE postern pane list >out 2>&1\necho ended >>out\n");
    world.enter("1", "env -u POSTERN_SOCKET POSTERN_PANE=9 postern pane list; echo listed $?");
    screen.sees("This computer, in pane 1").choose("Deny").sees("listed 1");
    world.enter("1", "sh -c 'setsid ./escape $$ </dev/null &'");
    screen.sees("UNIDENTIFIED").sees("in no pane").choose("Deny");
    let out = postern_testkit::eventually("its end", || {
        std::fs::read_to_string(world.path("out")).ok().filter(|out| out.contains("ended"))
    });
    assert!(out.contains("did not allow workspace.read"), "{out}");
    for attach in ["postern", "env -u POSTERN_SOCKET setsid -w postern"] {
        world.enter("1", &format!("clear; {attach}; echo attach $? {}", attach.len()));
        screen.sees(&format!("attach 1 {}", attach.len())).sees("attaching from a pane is refused");
    }
}

#[test]
fn a_program_in_a_container_is_not_the_owner() {
    let (world, screen) = attached();
    let mut contained =
        world.program("unshare").args(["--user", "--map-current-user", "postern", "tab", "new"]).spawn().unwrap();
    screen.sees("UNIDENTIFIED").choose("Deny");
    assert!(!contained.wait().unwrap().success());
}

#[test]
fn owner_commands_from_a_pane_are_confirmed_whatever_their_flags() {
    let (world, screen) = attached();
    let folder = world.plugin_folder("demo", json!({"permissions": ["terminal.write"]}), "def go(): pass");
    for (button, access) in
        [("Cancel", json!(null)), ("Install confined", json!("confined")), ("Install with full access", json!("full"))]
    {
        world.enter(
            "1",
            &format!("clear; postern plugin install --yes --full-access {folder}; echo {} $?", button.len()),
        );
        screen
            .dialog()
            .sees("Type and press Enter in every pane")
            .sees("[▸Cancel◂]  [ Install confined ]  [ Install with full access ]");
        screen.choose(button).sees(&format!("{} {}", button.len(), u8::from(access.is_null())));
        assert_eq!(
            world.list(&["plugin", "list"]).first().map_or(json!(null), |plugin| plugin["access"].clone()),
            access
        );
    }
    world.run(&["grants", "never", "pest"]);
    for (command, shown) in [
        ("grants revoke pest", "fuzzball:pest"),
        ("plugin allow demo --network", "Use the network"),
        ("stop", "every program in it"),
    ] {
        world.enter("1", &format!("clear; postern {command}"));
        screen.sees(shown).choose("Cancel").sees("cancelled by the user");
    }
    assert_eq!(world.list(&["grants", "list"])[0]["decision"], "never");
}
