//! Stand-in agents in real panes, and the two plugins that come with Postern.

use crate::{attached, token};
use postern_testkit::{Puppet, Screen, World, eventually};
use serde_json::{Value, json};

fn with_agents() -> (World, Screen) {
    let (world, screen) = attached();
    ["bin/claude", "bin/codex"].iter().for_each(|name| drop(world.write(name, include_str!("../fixtures/agent.py"))));
    (world, screen)
}

fn reaches(world: &World, pane: &str, status: &str) {
    world.run(&["pane", "wait", pane, "--status", status, "--timeout", "30"]);
}

/// Starts an agent in a new tab, and has it answer one prompt.
fn answered(world: &World, command: &str, prompt: &str) -> String {
    let pane = world.tab(&format!("exec {command}"));
    reaches(world, &pane, "idle");
    eventually("the agent's first report", || world.run(&["pane", "read", &pane]).contains("ready").then_some(()));
    world.enter(&pane, prompt);
    reaches(world, &pane, "finished");
    pane
}

#[test]
fn an_agent_started_by_hand_is_followed_until_it_quits() {
    let (world, screen) = with_agents();
    world.enter("1", "claude");
    screen.sees("0:claude").sees("ready").prefix("c");
    world.enter("1", "line one\nline two");
    screen.sees("0:claude ✓").receives("\x1b]9;Postern: claude in pane 1 has finished");
    world.enter("1", "run it");
    screen.sees("0:claude  !");
    assert!(world.fails(&["pane", "send", "1", "--enter", "yes"]).contains("waiting for the user"));
    screen.prefix("a").sees(r"answered 'line one\nline two'").send("\x03");
    reaches(&world, "1", "shell");
    screen.sees("0:bash").loses("!");
}

#[test]
fn each_pane_gives_its_own_transcript_with_others_in_the_same_folder() {
    let (world, screen) = with_agents();
    let commands = ["claude", "claude", "codex", "codex", "codex daemon", "codex daemon"];
    let panes: Vec<String> = commands
        .iter()
        .enumerate()
        .map(|(index, command)| answered(&world, command, &format!("prompt {index}")))
        .collect();
    let silent = world.tab("exec codex daemon");
    reaches(&world, &silent, "idle");
    let mut puppet = Puppet::in_new_tab(&world);
    let token = token(&screen, &mut puppet, "session.read", "Allow once");
    let mut session = |pane: &str| puppet.call(&token, "session/get", json!({"paneId": pane.parse::<u32>().unwrap()}));
    for (index, pane) in panes.iter().enumerate() {
        let result = session(pane)["result"].take();
        let turns = json!([{"role": "user", "text": format!("prompt {index}")}, {"role": "assistant", "text": format!("You said prompt {index}")}]);
        assert_eq!(
            (&result["turns"], &result["turnCount"], result["agent"].as_str()),
            (&turns, &json!(2), commands[index].split(' ').next())
        );
        eventually("the session's id", || {
            (world.list(&["pane", "list"])[index + 1]["sessionId"] == result["sessionId"]).then_some(())
        });
    }
    world.enter(&panes[0], "more");
    reaches(&world, &panes[0], "finished");
    assert_eq!(session(&panes[0])["result"]["turnCount"], 4);
    let twin = answered(&world, "codex daemon", "prompt 5");
    // Only sessions that were written since an agent started can be its own.
    world.enter(&panes[5], "prompt 5");
    reaches(&world, &panes[5], "finished");
    assert_eq!(
        [&silent, &twin, "1"].map(|pane| session(pane)["error"]["code"].take()),
        [-32002, -32002, -32602].map(Value::from)
    );
}

#[test]
fn notes_sends_a_note_through_send_to_and_checks_its_links() {
    let (world, screen) = with_agents();
    world.write("notes/ideas/plan é.md", "\u{feff}First line\r\nSecond line");
    world.write("secret.md", "SECRET");
    std::os::unix::fs::symlink(world.path("secret.md"), world.path("notes/link.md")).unwrap();
    world.run(&["plugin", "install", "notes", "--yes"]);
    for (file, attempt) in [("../secret.md", 1), ("link.md", 2), ("/etc/passwd", 3)] {
        world.run(&["open", &format!("postern://plugin/notes/send?file={file}")]);
        eventually("the refusal", || {
            (world.run(&["plugin", "logs", "notes"]).matches("not a note").count() == attempt).then_some(())
        });
    }
    screen
        .send("clear; echo postern://plugin/notes/send?file=ideas/plan%20%C3%A9.md\r")
        .sees(".md\n$")
        .click("send?file");
    screen
        .dialog()
        .sees("From     Notes")
        .sees("2 lines, 22 characters")
        .sees("▌ First line")
        .sees("‹ Claude Code ›")
        .sees("‹ New workspace ›");
    assert_eq!(world.list(&["pane", "list"]).len(), 1);
    screen.send("\t\x1b[C\t\x1b[C").sees("‹ Codex ›").sees("‹ New tab here ›").send("\r\x1b[C\r");
    screen.sees(r"answered 'First line\nSecond line'").sees("1:plan é");
    assert_eq!(world.list(&["pane", "list"])[1]["kind"], "codex");
    screen.prefix(":panel notes\r").sees("ideas/plan é.md").send("zzz").sees("No notes.");
    assert!(!screen.raw().contains("SECRET"));
}

#[test]
fn the_board_hands_one_agents_answer_to_another() {
    let (world, screen) = with_agents();
    screen.resize(120, 30);
    answered(&world, "claude", "the plan");
    let second = answered(&world, "codex", "hello");
    world.run(&["plugin", "install", "board", "--yes"]);
    screen
        .prefix(":agent board\r")
        .sees("Plugin: Agent board")
        .sees("finished")
        .click("(pane 2)")
        .sees("You said the plan")
        .click("Hand it to");
    screen.sees("A new agent").send("\r").sees("‹ Pane 3: codex").choose("Send");
    world.prints(&["pane", "read", &second], r"wrote:\n\nYou said the plan");
    assert!(world.list(&["plugin", "list"]).iter().all(|plugin| plugin["access"] == "confined"));
}

#[test]
fn a_prompt_link_reads_only_ordinary_notes() {
    let (world, screen) = with_agents();
    for name in [".ssh/key.txt", "script.sh"] {
        let link = format!("postern://prompt?file={}", world.write(name, "SECRET"));
        assert!(world.fails(&["open", &link]).contains("the link's file must be"));
    }
    screen.sees("link: the link's file");
    world.run(&["open", &format!("agentty://prompt?text=Review&file={}", world.write("a.md", "the note"))]);
    screen
        .dialog()
        .sees("A link, which may come from any web page")
        .sees("▌ the note")
        .sees("Leave it typed")
        .choose("Cancel");
    assert!(world.fails(&["open", "postern://nowhere"]).contains("unknown link") && !screen.raw().contains("SECRET"));
}

#[test]
fn saved_prompts_are_bounded_and_the_newest_stay() {
    let (world, screen) = with_agents();
    let saved = |stamp: &str| world.home().join(format!("prompts/prompt-1000000000{stamp}.md"));
    for stamp in ["001", "002"] {
        std::fs::File::create(world.write(saved(stamp), "")).unwrap().set_len(128 << 20).unwrap();
    }
    world.run(&["open", &format!("postern://prompt?agent=shell&text={}", "a".repeat(60_001))]);
    screen.choose("Send").sees("the full request is in");
    assert_eq!([saved("001").exists(), saved("002").exists()], [false, true]);
}
