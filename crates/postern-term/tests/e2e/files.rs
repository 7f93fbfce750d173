//! What is stored: its versions, and what happens when it is damaged, odd or contended.

use crate::{attached, in_repository, with_puppet, world};
use postern_testkit::{Puppet, World};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// A home as each released format left it. Never change these: add a folder for each new version.
fn with_fixture(version: &str, change: impl Fn(String) -> String) -> World {
    let world = world();
    let root = in_repository(&format!("crates/postern-term/tests/fixtures/{version}"));
    let files = String::from_utf8(
        world.program("find").args([&root, "-type", "f", "-printf", "%P\n"]).output().unwrap().stdout,
    )
    .unwrap();
    files.lines().for_each(|name| {
        drop(world.write(world.home().join(name), change(fs::read_to_string(format!("{root}/{name}")).unwrap())))
    });
    world
}

#[test]
fn every_released_format_opens_whole_however_it_was_saved() {
    let as_on_windows = |text: String| {
        if text.starts_with("#!") || text.contains("\"time\"") {
            text
        } else {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        }
    };
    for world in [with_fixture("v1", |text| text), with_fixture("v1", as_on_windows)] {
        let grants = json!([
            {"key": "fuzzball:build", "decision": "always", "caps": ["notify", "screen.read"], "program": "/usr/bin/make"},
            {"key": "fuzzball:pest", "decision": "never", "caps": []},
            {"key": "ssh:me@example.test:22 SHA256:a/b+c/deploy", "decision": "always", "caps": ["notify"], "program": null},
        ]);
        assert_eq!(json!(world.list(&["grants", "list"])), grants);
        assert_eq!(world.list(&["audit"])[0]["action"], "pane/read");
        let screen = world.attach_with(&[], 100, 24);
        screen.sees(" café ").sees("0:edit").sees("│").sees("cannot enter /gone").sees("C-a ~");
        let plugin = world.list(&["plugin", "list"]).remove(0);
        assert_eq!(
            json!([plugin["permissions"], plugin["sandbox"]]),
            json!([["workspace.read"], {"read": ["~/notes", "/opt"], "write": [], "network": true}])
        );
        assert!(world.logs("kept", "result").contains(r#""value":"kept""#));
    }
}

#[test]
fn a_newer_or_damaged_file_gives_nothing_is_reported_and_is_left_alone() {
    let newer = |text: String| text.replace("\"version\": 1", "\"version\": 2").replace("version = 1", "version = 2");
    let damaged =
        |text: String| text.replace("\"version\": 1,", "\"version\": 1,,").replace("version = 1", "version = ");
    for (world, cause) in [(with_fixture("v1", newer), "newer Postern"), (with_fixture("v1", damaged), "line 2")] {
        let read = || {
            ["grants.json", "plugins.json", "layout.json", "config.toml"]
                .map(|name| fs::read(world.home().join(name)).unwrap())
        };
        let before = read();
        for command in [
            &["grants", "list"][..],
            &["grants", "never", "x"],
            &["plugin", "list"],
            &["plugin", "install", "-y", "board"],
        ] {
            assert!(world.fails(command).contains(cause), "{command:?}");
        }
        let screen = world.attach();
        screen.prefix("~");
        ["grants.json", "plugins.json", "layout.json", "config.toml"].iter().for_each(|name| _ = screen.sees(name));
        screen.send("\x03");
        let mut puppet = Puppet::in_new_tab(&world);
        puppet.send("ph;id=1,name=build,caps=notify");
        screen.choose("Always").sees("not saved");
        world.run(&["stop"]);
        assert_eq!(read(), before);
    }
}

#[test]
fn empty_files_are_no_settings() {
    let world = world();
    ["grants.json", "plugins.json", "layout.json", "config.toml", "plugins/blank/postern-plugin.json"]
        .iter()
        .for_each(|name| drop(world.write(world.home().join(name), "")));
    world.attach().sees("C-b ? for help");
    assert!(world.run(&["plugin", "list"]).contains("postern-plugin.json: not valid JSON"));
}

#[test]
fn the_grants_file_is_private_and_loses_no_writers_change() {
    let world = world();
    let writers: Vec<_> =
        (0..20).map(|n| world.postern(&["grants", "never", &format!("name{n}")]).spawn().unwrap()).collect();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    assert_eq!(world.list(&["grants", "list"]).len(), 20);
    let mode = |name| world.home().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("grants.json"), mode("audit.jsonl"), mode("")], [0o600, 0o600, 0o700]);
}

#[test]
fn a_grant_removed_from_the_file_ends_at_once() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.send("ph;id=1,name=demo,caps=notify");
    screen.choose("Always");
    puppet.reply();
    world.file_has(world.home().join("grants.json"), "demo");
    fs::remove_file(world.home().join("grants.json")).unwrap();
    postern_testkit::eventually("the grant to go", || {
        puppet.ask("pq;id=1,name=demo").ends_with("granted=").then_some(())
    });
}

#[test]
fn the_audit_log_is_bounded() {
    let (world, _screen) = attached();
    let line = fs::read_to_string(in_repository("crates/postern-term/tests/fixtures/v1/audit.jsonl")).unwrap();
    world.write(world.home().join("audit.old.jsonl"), line.replace("build", "oldest"));
    world.write(world.home().join("audit.jsonl"), line.repeat((4 << 20) / line.len() + 1) + "{\"cut");
    world.run(&["pane", "read"]);
    assert!(!world.prints(&["audit"], "(owner) pane/read").contains("oldest"));
    assert_eq!(fs::read_to_string(world.home().join("audit.jsonl")).unwrap().lines().count(), 1);
}
