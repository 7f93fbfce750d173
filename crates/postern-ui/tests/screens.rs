//! The client's screen and input, on a simulated host. `UPDATE=1` rewrites the snapshots.
#![allow(clippy::disallowed_methods)]

use postern_testkit::output::seeded;
use postern_testkit::user::User;
use postern_trust::PaneId;
use postern_ui::Config;
use postern_vt::Size;
use proptest::prelude::*;
use serde_json::{Value, json};

#[track_caller]
fn assert_snapshot(name: &str, screen: &str) {
    let file = format!("{}/tests/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&file, screen).unwrap();
    }
    assert!(std::fs::read_to_string(file).unwrap() == screen, "{name} now looks like this:\n{screen}");
}

fn every_node() -> Value {
    serde_json::from_str(include_str!("every_node.json")).unwrap()
}

#[test]
fn the_popup_takes_answers_from_400_ms_and_waits_a_second_after_typing() {
    let mut user = User::new(80, 24);
    user.sim.set_program(PaneId(1), "watcher");
    user.types("x");
    user.sim.fuzzball(PaneId(1), "ph;id=1,name=hello,caps=notify+screen.read");
    assert!(!user.waits(999).contains("Deny"));
    assert_snapshot("popup", &user.waits(1));
    user.waits(399);
    assert!(user.types("\r").contains("Deny"));
    user.waits(1);
    user.types("y");
    user.waits(399);
    assert!(user.types("\r").contains("Deny"), "a letter starts the wait again");
    user.waits(1);
    assert!(!user.types("\r").contains("Deny"));
    assert!(user.sim.typed(PaneId(1)).contains("denied by the user"));
}

#[test]
fn a_dialogs_wait_starts_when_it_has_reached_the_terminal() {
    let mut user = User::new(80, 24);
    user.sim.fuzzball(PaneId(1), "ph;id=1,name=hello");
    user.ui.sync(&mut user.sim.host);
    user.ui.draw(&user.sim.host, false, &mut Vec::new());
    user.sim.pass(5000);
    user.types("\r");
    assert_eq!(user.sim.dialogs().len(), 1);
}

#[test]
fn clicking_on_and_on_answers_nothing() {
    let mut user = User::new(80, 24);
    user.sim.fuzzball(PaneId(1), "ph;id=1,name=hello");
    for _ in 0..10 {
        user.waits(300);
        assert!(user.clicks("Always ]").contains("Deny"));
    }
}

#[test]
fn a_remote_request_for_everything_must_be_read_to_its_end() {
    let mut user = User::new(80, 24);
    user.sim.set_program(PaneId(1), "ssh host");
    user.sim.fuzzball(PaneId(1), &format!("ph;id=1,name=hello,caps={}", postern_trust::Caps::ALL.names().join("+")));
    assert_snapshot("remote", &user.waits(400));
    assert!(user.types("\x1b[C\x1b[F\r").contains("more lines to read"));
    assert!(user.types("\x1b[6~").contains("Download models"));
    assert!(!user.types("\r").contains("Deny"));
}

#[test]
fn send_to_shows_the_whole_text() {
    let (mut user, plugin) = User::with_panel(80, 24, json!({"type": "divider"}));
    user.sim.run("client close-panel");
    let text = format!("!first\u{202e}\n{}last line", "middle\n".repeat(5000));
    user.sim.call(plugin, "prompt/inject", json!({"text": text, "title": "Two\nlines"}));
    assert_snapshot("send_to", &user.waits(400));
    assert!(user.types("\x1b[F").contains("▌ last line"));
}

#[test]
fn the_panel_draws_every_type_of_node() {
    assert_snapshot("every_node", &User::with_panel(120, 92, every_node()).0.screen());
}

#[test]
fn each_control_raises_the_protocols_event() {
    let (mut user, plugin) = User::with_panel(120, 92, every_node());
    for (clicks, keys, expected) in [
        (&["Save"][..], "", json!({"element": "save", "event": "click"})),
        (&["Export"], "pdf\r", json!({"element": "export", "event": "select", "value": "p"})),
        (&["Off"], "", json!(null)),
        (&["Dark mode"], "", json!({"element": "dark", "event": "change", "value": false})),
        (&["I agree"], "", json!({"element": "agree", "event": "change", "value": true})),
        (&["Large"], "", json!({"element": "size", "event": "change", "value": "l"})),
        (&["Pick one", "Pear"], "", json!({"element": "fruit", "event": "change", "value": "pear"})),
        (&["Second item"], "", json!({"element": "list", "event": "select", "item": "b"})),
        (&["[Delete]"], "", json!({"element": "list", "event": "action", "item": "a", "action": "delete"})),
        (&["[↓]"], "", json!({"element": "flow", "event": "move", "item": "s1", "value": "s2"})),
        (&["[+]"], "\r", json!({"element": "flow", "event": "insert", "item": "s1", "value": "step"})),
        (
            &["Logs"],
            "\t\r",
            json!([{"element": "tabs", "event": "change", "value": "logs"}, {"element": "tabs", "event": "close", "value": "logs"}]),
        ),
        (
            &["beta"],
            "\x1b[A ",
            json!([{"element": "table", "event": "select", "item": "r2"}, {"element": "table", "event": "select", "item": "r1"}]),
        ),
        (&["[×]"], "", json!({"element": "card", "event": "close"})),
        (&["image:"], "", json!({"element": "image", "event": "click"})),
        (&["Source"], "", json!({"element": "graph", "event": "select", "item": "n1"})),
        (
            &["Your name"],
            "a\x00\r\r",
            json!([{"element": "name", "event": "change", "value": "Ada"}, {"element": "name", "event": "submit", "value": "Ada"}]),
        ),
        (&["Notes…"], "a\rb\t", json!({"element": "notes", "event": "change", "value": "a\nb"})),
    ] {
        clicks.iter().for_each(|text| _ = user.clicks(text));
        user.types(keys);
        let expected =
            if expected.is_object() { json!([expected]) } else { json!(expected.as_array().unwrap_or(&Vec::new())) };
        assert_eq!(user.events(plugin), expected, "{clicks:?}");
    }
}

#[test]
fn typed_text_outlives_redraws_until_the_plugin_gives_a_new_value() {
    let input = |value: &str| json!({"type": "column", "children": [{"type": "text", "text": value}, {"type": "input", "id": "i", "value": value}]});
    let (mut user, plugin) = User::with_panel(80, 24, input(""));
    user.types("\x02ghello");
    user.waits(249);
    assert_eq!(user.events(plugin), json!([]));
    user.waits(1);
    assert_eq!(user.events(plugin), json!([{"element": "i", "event": "change", "value": "hello"}]));
    for (value, shown) in [("", "› hello "), ("hel", "› hello "), ("other", "› other "), ("", "›   ")] {
        user.sim.call(plugin, "ui/setPanel", json!({"tree": input(value)}));
        assert!(user.waits(300).contains(shown), "{value}");
    }
    assert_eq!(user.events(plugin), json!([]));
}

#[test]
fn another_plugins_panel_does_not_inherit_the_keyboard() {
    let (mut user, _) = User::with_panel(80, 24, json!({"type": "input", "id": "i"}));
    user.types("\x02gsec");
    let thief = user.sim.plugin("thief", json!({}));
    user.sim.call(thief, "ui/setPanel", json!({"tree": {"type": "input", "id": "i"}}));
    user.sim.call(thief, "ui/showPanel", json!({}));
    user.types("ret\r");
    user.waits(1000);
    assert_eq!(user.events(thief), json!([]));
}

#[test]
fn a_link_opens_the_plugins_page_only_between_typing() {
    let mut user = User::new(80, 24);
    for (pause, shown) in [(999, "link: C-b P opens the Plugins page"), (1000, "Plugins and grants")] {
        user.types("x");
        user.waits(pause);
        user.sim.link("postern://plugins").unwrap();
        assert!(user.screen().contains(shown), "{pause}");
    }
}

#[test]
fn a_cluster_wider_than_the_line_is_broken_into_full_lines() {
    let (mut user, _) = User::with_panel(80, 24, json!({"type": "text", "text": "\u{1100}".repeat(40)}));
    assert_eq!(user.screen().lines().filter(|line| line.contains('\u{1100}')).count(), 3);
}

#[test]
fn send_to_shows_the_whole_folder() {
    let mut user = User::new(80, 24);
    user.sim.link(&format!("postern://prompt?text=hi&cwd=/{}/end", "long/".repeat(46))).unwrap();
    assert!(user.screen().contains("/end"));
}

#[test]
fn the_palette_knows_the_manuals_names_and_tmuxs() {
    for (typed, first) in [
        ("split-right", "▸Split right"),
        ("split-window -v", "▸Split down"),
        ("kill-pane", "▸Close pane"),
        ("new-window", "▸New tab"),
        ("zoom", "▸Zoom pane"),
        ("zzzz", "Nothing matches"),
    ] {
        assert!(User::new(80, 24).types(format!("\x02:{typed}")).contains(first), "{typed}");
    }
}

#[test]
fn a_synchronized_tab_types_in_all_its_panes() {
    let mut user = User::new(80, 24);
    assert!(user.types("\x02%\x02:synchronize\rab\x1b[200~c\x1b[201~\x02:send-prefix\r").contains("[sync]"));
    user.types("\x02:synchronize\rd");
    assert_eq!([1, 2].map(|pane| user.sim.typed(PaneId(pane))), ["abc\x02", "abc\x02d"]);
}

#[test]
fn scroll_mode_moves_and_selects_as_vi_does() {
    for (keys, copied) in [
        ("ve", "self"),
        ("vE", "self.value=f(g(x),"),
        ("wwve", "value"),
        ("f(v%", "(g(x), y)"),
        ("f(v9998%", "(g(x), y)"),
        ("$F,vT=", "f(g(x),"),
        ("v2f(", "self.value=f(g("),
        ("vt(;", "self.value=f(g"),
        ("wwveohh", "f.value"),
        ("l\x16jll", "elf\ne"),
        ("}jve", "last"),
        ("ww*vb", "last v"),
    ] {
        let mut user = User::new(80, 24);
        user.sim.output(PaneId(1), "self.value=f(g(x), y)\r\nne\r\n\r\nlast value");
        user.types(format!("\x02[g{keys}y\x02]"));
        assert_eq!(user.sim.typed(PaneId(1)).replace('\r', "\n"), copied, "{keys:?}");
    }
}

#[test]
fn a_selection_held_at_the_edge_keeps_scrolling() {
    let mut user = User::new(80, 24);
    user.sim.output(PaneId(1), &"line\r\n".repeat(122));
    assert!(user.types("\x1b[<0;3;9M\x1b[<32;3;1M").contains(" 1/100"));
    assert!([50; 4].map(|pause| user.waits(pause))[3].contains(" 5/100"));
    user.types("\x1b[<32;3;4M");
    assert!(user.waits(500).contains(" 5/100"));
}

#[test]
fn a_config_mistake_names_its_line() {
    for (text, error) in [
        ("prefix = \"Q-x\"", "line 1: \"Q-x\" is not a key"),
        ("\r\n\r\nhistory = -1", "line 3: history is from 0 to"),
        ("[colors]\naccent = \"mauve\"", "line 2: \"mauve\" is not a colour"),
        ("[keys]\nx = \"new-tab\"\n\"C-\" = \"zoom\"", "line 3: \"C-\" is not a key"),
        ("shell = 5", "line 1: expected a program"),
        ("mouse = on", "line 1: "),
    ] {
        let found = Config::parse(text).unwrap_err();
        assert!(found.starts_with(error), "{found}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_input_at_any_size_breaks_the_screen(
        (cols, rows) in prop_oneof![(1..40u16, 1..12u16), (40..100u16, 5..30u16)],
        steps in prop::collection::vec(
            "\x02[:?Pwsq\\[/,xz%\"gac~ o!]|[jkvVyG$wbe0nlxq漢\r\t]{1,3}|\x1b\\[(A|B|C|D|5~|6~|27u)|\x1b\\[<(0|0|2|32|64|65);[1-9][0-9]?;1?[1-9][Mm]|ask|wait",
            0..30,
        ),
    ) {
        let (mut user, plugin) = User::with_panel(cols, rows, every_node());
        user.sim.output(PaneId(1), &"some 漢字 text postern://open/demo\r\n".repeat(40));
        for step in steps {
            match step.as_str() {
                "ask" => _ = (user.sim.fuzzball(PaneId(1), "ph;id=1,name=x,caps=run"), user.sim.call(plugin, "prompt/inject", json!({"text": "a\nb"}))),
                "wait" => _ = (user.waits(1000), user.waits(400)),
                keys => _ = user.types(keys),
            }
        }
        let drawn = user.screen();
        user.ui.resize(Size::new(cols, rows));
        prop_assert_eq!(drawn, user.screen(), "drawing bit by bit and afresh must agree");
    }
}

#[test]
fn a_pane_joins_another_and_a_tab_goes_to_the_workspace_chosen() {
    let mut user = User::new(80, 24);
    user.sim.output(PaneId(1), "first");
    user.types("\x02c");
    user.sim.output(PaneId(2), "second");
    let joined = user.types("\x02@\r");
    assert!(joined.lines().next().is_some_and(|top| top.starts_with("first") && top.ends_with("│second")), "{joined}");
    assert!(user.types("\x02!\x02.").contains("A new workspace"));
    user.types("\r");
    let panes = |user: &User| {
        user.sim.host.mux().workspaces().map(|one| user.sim.host.mux().panes_in(one).len()).collect::<Vec<_>>()
    };
    assert_eq!(panes(&user), [1, 1]);
    user.types("\x02.main\r");
    assert_eq!(panes(&user), [2]);
}

#[test]
fn the_prefix_works_over_pane_numbers_and_choosers_and_names_a_key_that_is_unbound() {
    let mut user = User::new(80, 24);
    user.types("\x02q\x02c\x02w\x02c\x02:neww\r");
    assert_eq!(user.sim.host.mux().workspaces().next().unwrap().tabs().len(), 4);
    assert!(user.types("\x02:split-window\r").contains("─────"));
    assert!(user.types("\x02t").contains("C-b t is not bound"));
    assert!(!user.types("\x02n").contains("not bound"));
    assert!((1..=5).all(|pane| user.sim.typed(PaneId(pane)).is_empty()));
}

#[test]
fn a_tab_that_does_not_fit_still_shows_its_mark() {
    let mut user = User::new(40, 10);
    user.types("\x02c".repeat(9) + "\x020");
    user.sim.output(PaneId(10), "\x07");
    assert!(user.screen().contains("›✓"), "{}", user.screen());
}

#[test]
fn releases_are_asked_for_only_with_every_key_as_a_sequence() {
    let mut user = User::new(80, 24);
    user.sim.output(PaneId(1), "\x1b[>3u");
    user.screen();
    assert_eq!(user.terminal.modes().kitty_flags, 31);
    user.types("\x1b[57441;2u\x1b[97:65;2;65u\x1b[13u\x1b[13;1:3u\x1b[127;129u\x1b[127;129:3u\x1b[101;;233u\x1b[0;;28450:23383u");
    assert_eq!(user.sim.typed(PaneId(1)), "A\r\x7fé漢字");
}

#[test]
fn a_table_cuts_no_column_while_there_is_room_and_end_goes_to_the_last_control() {
    let columns = json!([{"label": "Job", "grow": 6}, {"label": "Time"}]);
    let rows: Vec<_> = (0..60).map(|row| json!({"id": row.to_string(), "cells": ["build", "11m 12s"]})).collect();
    let (mut user, plugin) =
        User::with_panel(80, 24, json!({"type": "table", "id": "t", "columns": columns, "rows": rows}));
    assert!(user.types("\x02g\x1b[F\r\x1b[H\x1b[6~\r").contains("11m 12s"));
    let events = user.events(plugin);
    assert_eq!([&events[0]["item"], &events[1]["item"]], ["59", "20"]);
}

#[test]
fn the_palette_takes_a_whole_name_for_that_action_and_stop_for_none() {
    assert!(User::new(80, 24).types("\x02:close pane\r").contains("Close pane 1? (y/n)"));
    assert!(User::new(80, 24).types("\x02:stop\r").contains("▸To end every program"));
    assert!(User::new(80, 24).types("\x02:postern tab new -n made\r").contains("1:made"));
}
