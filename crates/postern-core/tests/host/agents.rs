use crate::SHELL;
use postern_core::Attention;
use postern_testkit::sim::Sim;
use serde_json::{Value, json};

fn statuses(program: &str, osc: &str, reports: &[&str]) -> String {
    let mut sim = Sim::default();
    sim.set_program(SHELL, program);
    let status = |report| {
        sim.pass(if report == &"state=idle:soon" { 30 } else { 1000 });
        sim.output(SHELL, &format!("\x1b]{osc};{report}\x07"));
        sim.host.desk().pane(SHELL).unwrap().status().name()
    };
    reports.iter().map(status).collect::<Vec<_>>().join(" ")
}

#[test]
fn status_follows_osc_7501() {
    let turn = [
        "state=idle",
        "state=working:msg=eA==",
        "state=blocked:kind=permission",
        "state=working",
        "state=blocked:kind=question",
        "state=done",
        "state=idle",
    ];
    assert_eq!(statuses("claude", "7501", &turn), "idle working permission working question finished idle");
    assert_eq!(
        statuses("claude", "7501", &["state=working", "state=idle", "state=working", "state=idle:soon"]),
        "working interrupted working idle"
    );
    assert_eq!(
        statuses("node /bin/codex", "7501", &["state=blocked:kind=permission", "state=idle"]),
        "permission idle"
    );
    assert_eq!(statuses("cat", "7501", &["state=working:app=codex"]), "shell");
}

#[test]
fn titles_are_the_fallback() {
    assert_eq!(statuses("claude", "0", &["✳ topic", "◐ topic", "◑ topic", "✳ topic"]), "idle working working finished");
    assert_eq!(
        statuses(
            "codex",
            "0",
            &["t | d", "⠋ t | d", "[ ! ] Action Required | t", "[ . ] Action Required | t", "t | d"]
        ),
        "idle working permission permission finished"
    );
}

#[test]
fn other_agents_are_named_and_stay_shells() {
    let mut sim = Sim::default();
    for (program, named) in [
        ("node --max-old-space-size=9 /x/gemini", ("shell", "gemini")),
        ("vim claude", ("shell", "shell")),
        ("node /x/codex.js", ("codex", "codex")),
    ] {
        sim.set_program(SHELL, program);
        assert_eq!(sim.host.desk().pane(SHELL).map(|pane| (pane.kind(), pane.tool())), Some(named));
    }
}

#[test]
fn the_probe_is_answered_before_da1_and_an_echo_of_the_answer_is_not() {
    let mut sim = Sim::default();
    assert_eq!(sim.output(SHELL, "\x1b]7501;?\x07\x1b[c"), "\x1b]7501;?\x1b\\\x1b[?62;22;52c");
    assert_eq!(sim.output(SHELL, "\x1b]7501;?\x1b\\"), "");
}

#[test]
fn one_key_visits_blocked_agents_and_then_finished_ones() {
    let mut sim = Sim::default();
    let [finished, working, blocked] = ["claude", "claude", "codex"].map(|name| sim.agent(name));
    sim.open("tab select 0");
    for (pane, state) in [(finished, "done"), (working, "working"), (blocked, "blocked:kind=question")] {
        sim.output(pane, &format!("\x1b]7501;state={state}\x07"));
    }
    let marks = |sim: &Sim| {
        sim.host
            .mux()
            .tabs_in(sim.host.mux().workspaces().next().unwrap())
            .map(|tab| sim.host.attention(tab))
            .collect::<Vec<_>>()
    };
    assert_eq!(marks(&sim), [Attention::None, Attention::Finished, Attention::Working, Attention::NeedsUser]);
    assert_eq!(sim.desktop, ["alert claude in pane 2 has finished", "alert codex in pane 4 has a question"]);
    for expected in [blocked, finished] {
        sim.run("client attention");
        sim.settle();
        assert_eq!(sim.focused(), expected);
    }
    assert_eq!(marks(&sim)[1], Attention::None);
}

#[test]
fn waiting_after_a_prompt_is_not_fooled_by_the_last_turn() {
    let mut sim = Sim::default();
    let (agent, owner) = (sim.agent("claude"), sim.owner());
    sim.output(agent, "\x1b]7501;state=done\x07");
    sim.socket(owner, "terminal/send", json!({"text": "go", "submit": true}));
    sim.socket(owner, "pane/wait", json!({"status": "finished"}));
    sim.pass(5000);
    assert_eq!(sim.response(owner)["result"]["paneId"], 2);
    assert_eq!(sim.response(owner), Value::Null);
    sim.output(agent, "\x1b]7501;state=working\x07\x1b]7501;state=done\x07");
    assert_eq!(sim.response(owner)["result"], json!({"paneId": 2, "status": "finished", "timedOut": false}));
}

#[test]
fn an_earlier_search_for_the_session_does_not_undo_a_later_one() {
    let mut sim = Sim::default();
    let pane = sim.agent("codex");
    sim.host.pane_output(pane, b"\x1b]7501;state=working\x07\x1b]7501;state=done\x07");
    let search = |effect| {
        if let postern_core::Effect::Job(id, postern_core::Job::SessionId(_)) = effect { Some(id) } else { None }
    };
    let mut searches: Vec<_> = sim.host.take_effects().into_iter().filter_map(search).collect();
    for found in [postern_core::Found::Text("new".into()), postern_core::Found::Nothing] {
        sim.host.job_ended(searches.pop().unwrap(), Ok(found));
    }
    let plugin = sim.plugin("reader", json!({"permissions": ["session.read"]}));
    assert_eq!(sim.call(plugin, "context/get", json!({}))["result"]["pane"]["sessionId"], "new");
}
