//! What a caller is told of its typing, against what was typed.

use crate::SHELL;
use postern_testkit::output::seeded;
use postern_testkit::sim::Sim;
use postern_vt::input::{Chord, Key};
use proptest::prelude::*;
use serde_json::json;

fn key(name: &str) -> Key {
    Chord::try_from(name.to_owned()).unwrap().into()
}

#[derive(Clone, Debug)]
enum Happening {
    Program(&'static str),
    Output(&'static str),
    LineMode(bool),
    Unread(bool),
    UserKey,
}

fn happening() -> impl Strategy<Value = Happening> {
    let outputs = vec![
        "\x1b[?2004h",
        "\x1b[?2004l",
        "\x1b]7501;state=idle\x07",
        "\x1b]7501;state=blocked:kind=permission\x07",
        "\x1b[H\x1b[J───\r\n❯ draft",
    ];
    prop_oneof![
        prop::sample::select(vec!["bash", "claude", "python3", "ssh host"]).prop_map(Happening::Program),
        prop::sample::select(outputs).prop_map(Happening::Output),
        any::<bool>().prop_map(Happening::LineMode),
        any::<bool>().prop_map(Happening::Unread),
        Just(Happening::UserKey),
    ]
}

fn play(sim: &mut Sim, happenings: Vec<(Happening, u64)>) {
    for (happening, pause) in happenings {
        match happening {
            Happening::Program(command) => sim.set_program(SHELL, command),
            Happening::Output(bytes) => sim.host.pane_output(SHELL, bytes.as_bytes()),
            Happening::LineMode(is_on) => sim.system.borrow_mut().tty.line_mode = is_on,
            Happening::Unread(has_some) => sim.system.borrow_mut().tty.unread_input = has_some,
            Happening::UserKey => sim.host.user_key(SHELL, &key("u")),
        }
        sim.pass(pause);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_reply_is_the_truth_whatever_happens_meanwhile(
        starts_as_agent: bool,
        before in prop::collection::vec((happening(), 0..1500u64), 0..3),
        after in prop::collection::vec((happening(), 0..300u64), 0..4),
        method in prop::sample::select(vec!["terminal/send", "prompt/inject"]),
        text in prop::sample::select(vec!["A", "A\nB"]),
        submit: bool,
    ) {
        let mut sim = Sim::default();
        if starts_as_agent {
            sim.set_program(SHELL, "claude");
            sim.output(SHELL, "\x1b[?2004h\x1b]7501;state=idle\x07");
        }
        play(&mut sim, before);
        let owner = sim.owner();
        let call = json!({"id": 1, "method": method, "params": {"paneId": 1, "target": "pane", "text": text, "submit": submit}});
        sim.host.socket_line(owner, call.to_string().as_bytes());
        play(&mut sim, after);
        sim.pass(70_000);
        let response = sim.response(owner);
        let typed = sim.typed(SHELL).replace('u', "");
        let outside_pastes: String = typed.split("\x1b[201~").map(|part| part.split("\x1b[200~").next().unwrap()).collect();
        let plain = typed.replace("\x1b[200~", "").replace("\x1b[201~", "").replace('\r', "\n");
        if let Some(submitted) = response["result"]["submitted"].as_bool() {
            prop_assert_eq!(plain, format!("{text}{}", if submitted { "\n" } else { "" }));
        } else {
            let message = response["error"]["message"].as_str().unwrap();
            prop_assert_eq!(plain, if message.contains("the text was typed") { text } else { "" }, "{}", message);
        }
        prop_assert!(submit || !outside_pastes.contains('\r'), "Enter was pressed unasked");
    }
}

#[test]
fn no_enter_follows_a_draft_in_a_box_that_cannot_be_read() {
    let mut sim = Sim::default();
    let agent = sim.agent("claude");
    let owner = sim.owner();
    let is_submitted = |sim: &mut Sim| {
        sim.pass(2000);
        sim.socket(owner, "prompt/inject", json!({"text": "go", "target": "pane", "paneId": agent}));
        sim.pass(2000);
        sim.response(owner)["result"]["submitted"].take()
    };
    assert_eq!(is_submitted(&mut sim), true);
    sim.host.user_paste(agent, "!rm -rf build");
    assert_eq!(is_submitted(&mut sim), false);
    assert!(!sim.typed(agent).ends_with('\r'));
    sim.host.user_key(agent, &key("Enter"));
    sim.output(agent, "\x1b]7501;state=working\x07\x1b]7501;state=done\x07");
    assert_eq!(is_submitted(&mut sim), true);
}

#[test]
fn a_prompt_to_a_program_that_is_no_known_agent_says_that_it_was_not_submitted() {
    for program in ["bash", "node /bin/gemini"] {
        let mut sim = Sim::default();
        sim.set_program(SHELL, program);
        let owner = sim.owner();
        let result = sim.socket(owner, "prompt/inject", json!({"text": "go", "target": "active"}))["result"].take();
        assert!(result["submitted"] == false && result["note"].is_string(), "{result}");
    }
}

#[test]
fn a_command_from_outside_waits_for_a_pause_in_the_users_typing() {
    let mut sim = Sim::default();
    let other = sim.open("tab new");
    let owner = sim.owner();
    sim.host.user_key(other, &key("a"));
    assert!(sim.socket(owner, "pane/open", json!({}))["result"]["note"].is_string());
    assert!(sim.socket(owner, "pane/focus", json!({"paneId": 1})).is_null());
    sim.pass(900);
    assert_eq!(sim.focused(), other);
    sim.pass(200);
    assert_eq!(sim.focused(), SHELL);
}

#[test]
fn a_message_may_take_any_time_while_its_chunks_keep_coming() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &[]);
    let body = postern_testkit::inband::call_body(5, &token, &postern_testkit::inband::request("host/info", json!({})));
    let (slow, last) = body.split_once(':').unwrap().1.split_at(48);
    for at in (0..48).step_by(4) {
        sim.fuzzball(SHELL, &format!("pc;id=5,token={token},len=4,more=1:{}", &slow[at..at + 4]));
        sim.pass(1000);
    }
    let reply = sim.fuzzball(SHELL, &format!("pc;id=5,len={}:{last}", last.len()));
    assert!(postern_testkit::inband::payload(&reply)["result"].is_object());
}
