//! No key goes to a pane that the user did not choose.

use crate::{attached, token};
use postern_testkit::Puppet;
use serde_json::json;

#[test]
fn an_agent_that_prompts_another_takes_neither_the_keyboard_nor_the_users_folder() {
    let (world, screen) = attached();
    world.write("bin/claude", include_str!("../fixtures/agent.py"));
    world.write("shop/file", "");
    let worker = world.tab("exec claude");
    world.prints(&["pane", "read", &worker], "ready");
    let mut director =
        Puppet::start(&world, "puppet.py", |command| drop(world.tab(&format!("cd shop; exec {command}"))));
    let token = token(&screen, &mut director, "prompt.inject+run", "Allow once");
    screen.prefix("0").sees("$").send("echo the whole").sees("echo the whole");
    for target in ["pane", "split", "newTab"] {
        let prompt = json!({"text": "go on", "target": target, "paneId": 2});
        assert_eq!(director.call(&token, "prompt/inject", prompt)["result"]["submitted"], true);
    }
    assert!(director.call(&token, "pane/open", json!({}))["result"]["note"].as_str().unwrap().contains("background"));
    screen.send(" line\r").sees("\nthe whole line\n");
    assert_eq!(world.list(&["tab", "list"])[2]["panes"], json!([3, 4]));
    let folders: Vec<_> = world.list(&["pane", "list"])[3..].iter().map(|pane| pane["cwd"].clone()).collect();
    assert_eq!(folders, [world.at("shop"), world.at("shop"), world.at("shop")]);
}

#[test]
fn only_a_key_that_repeats_goes_on_without_the_prefix() {
    let (world, screen) = attached();
    world.write(world.home().join("config.toml"), "[keys]\nl = 'focus-right'\n[root-keys]\nM-h = 'focus-left'\n");
    screen.sees("config.toml reloaded");
    let mut left = Puppet::in_new_tab(&world);
    let mut right = Puppet::start(&world, "puppet.py", |command| {
        world.run(&["pane", "split", "--right", "--", "sh", "-c", &format!("exec {command}")]);
    });
    screen.prefix("\x1b[Dab\x1b[DX");
    assert_eq!(left.read_through("X"), "ab\x1b[DX");
    screen.prefix("lls\r");
    assert_eq!(right.read_through("\r"), "ls\r");
    screen.send("\x1bh\x1b[A.");
    assert_eq!(left.read_through("."), "\x1b[A.");
    screen.prefix("\x1b[C\x1b[D!");
    assert_eq!(left.read_through("!"), "!");
}
