use crate::SHELL;
use postern_core::{Agent, Attention, Command, Peer, Transcript};
use postern_testkit::sim::Sim;
use serde_json::{Value, json};

fn statuses(program: &str, osc: &str, reports: &[&str]) -> String {
    let mut sim = Sim::default();
    sim.set_program(SHELL, program);
    let status = |report| {
        sim.pass(if report == &"state=idle:soon" { 30 } else { 1000 });
        sim.output(SHELL, &format!("\x1b]{osc};{report}\x07"));
        sim.host.pane(SHELL).unwrap().status().name()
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
        assert_eq!(sim.host.pane(SHELL).map(|pane| (pane.kind(), pane.tool())), Some(named));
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
    sim.open(Command::SelectTab(0));
    for (pane, state) in [(finished, "done"), (working, "working"), (blocked, "blocked:kind=question")] {
        sim.output(pane, &format!("\x1b]7501;state={state}\x07"));
    }
    let marks =
        |sim: &Sim| sim.host.workspaces()[0].tabs.iter().map(|tab| sim.host.tab_attention(tab)).collect::<Vec<_>>();
    assert_eq!(marks(&sim), [Attention::None, Attention::Finished, Attention::Working, Attention::NeedsUser]);
    assert_eq!(sim.desktop, ["alert claude in pane 2 has finished", "alert codex in pane 4 has a question"]);
    for expected in [blocked, finished] {
        assert!(sim.host.go_to_attention());
        sim.settle();
        assert_eq!(sim.host.focused_pane(), Some(expected));
    }
    assert_eq!(marks(&sim)[1], Attention::None);
}

#[test]
fn waiting_after_a_prompt_is_not_fooled_by_the_last_turn() {
    let mut sim = Sim::default();
    let (agent, owner) = (sim.agent("claude"), sim.host.connect(Peer::Owner, false));
    sim.output(agent, "\x1b]7501;state=done\x07");
    sim.socket(owner, "terminal/send", json!({"text": "go", "submit": true}));
    sim.socket(owner, "pane/wait", json!({"status": "finished"}));
    sim.pass(5000);
    assert_eq!(sim.response(owner), Value::Null);
    sim.output(agent, "\x1b]7501;state=working\x07\x1b]7501;state=done\x07");
    assert_eq!(sim.response(owner)["result"], json!({"paneId": 2, "status": "finished", "timedOut": false}));
}

fn turns(agent: Agent, records: &[Value]) -> Value {
    let mut transcript = Transcript::new(agent);
    records.iter().for_each(|record| transcript.push_line(record.to_string().as_bytes()));
    transcript.push_line(br#"{"type":"assistant","cut short"#);
    transcript.to_json(200)["turns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| format!("{}: {}", turn["role"].as_str().unwrap(), turn["text"].as_str().unwrap()))
        .collect()
}

#[test]
fn claude_transcripts_keep_only_the_conversation() {
    let record = |kind: &str, content: Value, more: Value| {
        let mut record = json!({"type": kind, "message": {"role": kind, "content": content}});
        record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        record
    };
    let human = json!({"origin": {"kind": "human"}});
    let records = [
        record("user", json!("say \"tool_result\""), human.clone()),
        record(
            "assistant",
            json!([{"type": "thinking", "thinking": "NO"}, {"type": "text", "text": "Sure"}]),
            json!({}),
        ),
        record("assistant", json!([{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}]), json!({})),
        record("user", json!([{"type": "tool_result", "content": "NO"}]), json!({})),
        record("assistant", json!([{"type": "text", "text": "Done"}]), json!({})),
        record("user", json!("NO"), json!({"isMeta": true})),
        record("user", json!("<command-name>NO"), json!({})),
        record("user", json!("NO"), json!({"rowSource": "harness"})),
        record("assistant", json!([{"type": "text", "text": "NO"}]), json!({"isSidechain": true})),
        record("api-request-blob", json!("NO"), json!({"role": "user"})),
        record("user", json!([{"type": "image"}, {"type": "text", "text": "tool_result"}]), human),
    ];
    assert_eq!(
        turns(Agent::Claude, &records),
        json!(["user: say \"tool_result\"", "assistant: Sure\n[tool: Bash ls]\nDone", "user: [image]\ntool_result"])
    );
}

#[test]
fn codex_transcripts_keep_only_completed_messages() {
    let item = |kind, text| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": kind, "content": [{"text": text}]}}});
    let records = [
        item("UserMessage", "hi"),
        json!({"type": "response_item", "payload": {"type": "UserMessage"}}),
        item("Reasoning", "NO"),
        item("AgentMessage", "hello"),
    ];
    assert_eq!(turns(Agent::Codex, &records), json!(["user: hi", "assistant: hello"]));
}

#[test]
fn an_earlier_search_for_the_session_does_not_undo_a_later_one() {
    let mut sim = Sim::default();
    let pane = sim.agent("codex");
    sim.host.pane_output(pane, b"\x1b]7501;state=working\x07\x1b]7501;state=done\x07");
    let search = |effect| {
        if let postern_core::Effect::Job(postern_core::Job::SessionId(_, then)) = effect { Some(then) } else { None }
    };
    let mut searches: Vec<_> = sim.host.take_effects().into_iter().filter_map(search).collect();
    for found in [Some("new".into()), None] {
        sim.host.complete(searches.pop().unwrap().with(found));
    }
    let plugin = sim.plugin("reader", json!({"permissions": ["session.read"]}));
    assert_eq!(sim.call(plugin, "context/get", json!({}))["result"]["pane"]["sessionId"], "new");
}

#[test]
fn a_short_prompt_is_evidence_only_on_a_line_of_its_own() {
    let mut transcript = Transcript::new(Agent::Codex);
    let item = json!({"type": "UserMessage", "content": [{"text": "go on"}]});
    transcript.push_line(
        json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}).to_string().as_bytes(),
    );
    let screens = ["Tip: go on typing", "go online", "Codex\n› go on\n• Working", "› go\n  on"];
    assert_eq!(screens.map(|screen| transcript.evidence_in(screen)), [0, 0, 2, 2]);
}
