//! Records shaped like the agents' own, and the conversations that they make.

use postern_core::{Agent, Transcript};
use serde_json::{Value, json};
use std::time::Duration;

fn read(agent: Agent, records: &[Value]) -> Transcript {
    let mut transcript = Transcript::new(agent);
    for record in records {
        transcript.push_line(record.to_string().as_bytes());
    }
    transcript.push_line(br#"{"type":"assistant","cut short"#);
    transcript
}

fn turns(agent: Agent, records: &[Value]) -> Vec<String> {
    let session = read(agent, records).to_json(200, None);
    let line = |turn: &Value| format!("{}: {}", turn["role"].as_str().unwrap(), turn["text"].as_str().unwrap());
    session["turns"].as_array().unwrap().iter().map(line).collect()
}

fn with(mut record: Value, key: &str, value: impl Into<Value>) -> Value {
    record[key] = value.into();
    record
}

/// A record of Claude Code's. An empty `parent` makes it a root.
fn node(kind: &str, uuid: &str, parent: &str) -> Value {
    json!({"type": kind, "uuid": uuid, "parentUuid": if parent.is_empty() { None } else { Some(parent) }})
}

fn prompt(uuid: &str, parent: &str, text: &str) -> Value {
    with(node("user", uuid, parent), "message", json!({"content": text}))
}

fn answer(uuid: &str, parent: &str, text: &str) -> Value {
    let message = json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"});
    with(node("assistant", uuid, parent), "message", message)
}

fn tool_call(uuid: &str, parent: &str, name: &str) -> Value {
    let message = json!({"content": [{"type": "tool_use", "name": name}], "stop_reason": "tool_use"});
    with(node("assistant", uuid, parent), "message", message)
}

fn tool_result(uuid: &str, parent: &str) -> Value {
    with(node("user", uuid, parent), "message", json!({"content": [{"type": "tool_result"}]}))
}

fn queued(uuid: &str, parent: &str, mode: &str, text: &str) -> Value {
    with(
        node("attachment", uuid, parent),
        "attachment",
        json!({"type": "queued_command", "commandMode": mode, "prompt": text}),
    )
}

fn two_exchanges() -> Vec<Value> {
    vec![prompt("p1", "", "one"), answer("a1", "p1", "first"), prompt("p2", "a1", "two"), answer("a2", "p2", "second")]
}

fn after_two_exchanges(more: &[Value]) -> Vec<String> {
    turns(Agent::Claude, &[&two_exchanges(), more].concat())
}

fn event(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

fn item(kind: &str, text: &str) -> Value {
    event(json!({"type": "item_completed", "item": {"type": kind, "content": [{"text": text}]}}))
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
        ["user: say \"tool_result\"", "assistant: Sure\n[tool: Bash ls]\nDone", "user: [image]\ntool_result"]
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
    assert_eq!(turns(Agent::Codex, &records), ["user: hi", "assistant: hello"]);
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

#[test]
fn a_rewind_undoes_the_turns_after_its_parent() {
    let rewound = ["user: one", "assistant: first", "user: three"];
    assert_eq!(after_two_exchanges(&[prompt("p3", "a1", "three")]), rewound);
    assert_eq!(after_two_exchanges(&[node("system", "s", "a1"), prompt("p3", "s", "three")]), rewound);
    assert_eq!(after_two_exchanges(&[prompt("p3", "", "three")]), ["user: three"]);
    assert_eq!(after_two_exchanges(&[prompt("p3", "unknown", "three")]).len(), 5);
}

#[test]
fn a_rewind_to_a_command_undoes_its_part_of_a_joined_answer() {
    let command = [prompt("c", "a2", "<bash-input>ls"), answer("a3", "c", "listed")];
    assert_eq!(after_two_exchanges(&command)[3], "assistant: second\nlisted");
    assert_eq!(after_two_exchanges(&[&command[..], &[prompt("p3", "a2", "three")]].concat())[3], "assistant: second");
}

#[test]
fn a_rewind_keeps_the_count_of_turns_that_are_too_old_to_keep() {
    let mut records: Vec<Value> = (1..=2500).map(|n| prompt(&n.to_string(), &(n - 1).to_string(), "go")).collect();
    records.push(prompt("new", "100", "again"));
    let session = read(Agent::Claude, &records).to_json(200, None);
    assert_eq!(json!([session["turnCount"], session["turns"]]), json!([101, [{"role": "user", "text": "again"}]]));
}

#[test]
fn parallel_tool_calls_undo_nothing() {
    let records = [
        prompt("p", "", "go"),
        tool_call("t1", "p", "A"),
        tool_call("t2", "t1", "B"),
        tool_result("r2", "t2"),
        tool_result("r1", "t1"),
        node("attachment", "hook", "t1"),
        prompt("next", "hook", "stop"),
    ];
    assert_eq!(turns(Agent::Claude, &records), ["user: go", "assistant: [tool: A]\n[tool: B]", "user: stop"]);
}

#[test]
fn a_prompt_sent_during_a_tool_call_is_a_turn_that_can_be_undone() {
    let mut records = vec![
        prompt("p", "", "go"),
        tool_call("t", "p", "A"),
        tool_result("r", "t"),
        queued("q", "r", "prompt", "also this"),
        queued("n", "q", "task-notification", "NO"),
        answer("a", "n", "both"),
    ];
    assert_eq!(
        turns(Agent::Claude, &records),
        ["user: go", "assistant: [tool: A]", "user: also this", "assistant: both"]
    );
    records.push(prompt("p2", "r", "rather this"));
    assert_eq!(turns(Agent::Claude, &records), ["user: go", "assistant: [tool: A]", "user: rather this"]);
}

#[test]
fn compaction_keeps_the_turns_before_it_once() {
    let boundary = with(with(node("system", "b", ""), "subtype", "compact_boundary"), "logicalParentUuid", "a1");
    let summary = with(prompt("s", "b", "summary"), "isCompactSummary", true);
    assert_eq!(
        after_two_exchanges(&[boundary.clone(), summary.clone()]),
        ["user: one", "assistant: first", "assistant: summary"]
    );
    let preserving = with(boundary, "compactMetadata", json!({"preservedSegment": {"tailUuid": "a2"}}));
    let found = after_two_exchanges(&[preserving, summary, prompt("p2", "s", "two"), prompt("p3", "a2", "three")]);
    assert_eq!(found[2..], ["user: two", "assistant: second", "assistant: summary", "user: three"]);
}

#[test]
fn only_a_screen_that_plainly_ends_earlier_undoes_turns() {
    let count = |records: &[Value], above: &str, draft: &str| {
        let screen = format!("{above}\n\n────\n❯\u{a0}{draft}\n────\n  footer");
        read(Agent::Claude, records).to_json(200, Some(&screen))["turnCount"].take()
    };
    let records = two_exchanges();
    assert_eq!(count(&records, "❯ one\n\n● first", ""), 2);
    assert_eq!(count(&records, "❯ one\n\n  Ran a command", "two"), 2);
    assert_eq!(count(&records[..3], "❯ one\n\n● first", "two"), 2, "withdrawn");
    assert_eq!(count(&records, " ▐█ Claude Code v2\n▝█ Model\n ▝ ~/project", "one"), 0);
    assert_eq!(count(&records, "❯ one\n\n● first\n\n❯ two\n\n● second", "two"), 4, "recalled from history");
    assert_eq!(count(&records, "❯ one\n\n● first\n     Jump to bottom ↓", ""), 4, "scrolled back");
    assert_eq!(count(&records, "❯ two\n\n● second\n\n❯ one", ""), 4, "sent again, and not yet recorded");
    assert_eq!(count(&records, "", "two"), 4);
}

#[test]
fn a_turn_is_lacking_until_an_end_after_its_start_is_read() {
    let began = Duration::from_millis(1_835_481_600_500);
    let early = |record| with(record, "timestamp", "2028-03-01T00:00:00.499Z");
    let late = |record| with(record, "timestamp", "2028-03-01T00:00:00.500Z");
    let queue = |operation| late(json!({"type": "queue-operation", "operation": operation}));
    let mut transcript = Transcript::new(Agent::Claude);
    assert!(transcript.lacks_turn(began));
    for (record, lacks) in [
        (early(answer("a0", "", "old")), true),
        (late(prompt("p", "a0", "go")), true),
        (late(tool_call("t", "p", "A")), true),
        (late(answer("thinking", "t", "")), true),
        (queue("enqueue"), true),
        (late(answer("a1", "thinking", "done")), true),
        (queue("dequeue"), true),
        (late(prompt("p2", "a1", "more")), true),
        (late(answer("a2", "p2", "done")), false),
    ] {
        transcript.push_line(record.to_string().as_bytes());
        assert_eq!(transcript.lacks_turn(began), lacks, "after {record}");
    }
    let task = |stage| event(json!({"type": stage}));
    let codex = [early(task("task_complete")), late(task("task_started")), late(task("task_complete"))];
    assert_eq!([1, 2, 3].map(|count| read(Agent::Codex, &codex[..count]).lacks_turn(began)), [true, true, false]);
    assert!(!read(Agent::Claude, &two_exchanges()).lacks_turn(began));
    assert!(!read(Agent::Codex, &[item("AgentMessage", "no timestamp")]).lacks_turn(began));
}

#[test]
fn a_turn_that_is_cut_says_so() {
    let cut = |agent, records: &[Value]| {
        let turn = read(agent, records).to_json(1, None)["turns"][0].take();
        (turn["text"].as_str().unwrap().chars().count(), turn.get("truncated").cloned())
    };
    let yes = Some(json!(true));
    assert_eq!(cut(Agent::Codex, &[item("AgentMessage", &"é".repeat(20_000))]), (20_000, None));
    assert_eq!(cut(Agent::Codex, &[item("UserMessage", &"é".repeat(20_001))]), (20_000, yes.clone()));
    assert_eq!(cut(Agent::Claude, &[answer("a", "", &"é".repeat(8001))]), (8000, yes.clone()));
    assert_eq!(cut(Agent::Claude, &["a", "b", "c"].map(|uuid| answer(uuid, "", &"é".repeat(7000)))), (20_000, yes));
}

#[test]
fn an_old_codex_session_has_each_message_once_and_honours_rollbacks() {
    let message = |kind, text| event(json!({"type": kind, "message": text}));
    let started = event(json!({"type": "task_started"}));
    let records = [
        message("user_message", "one"),
        item("UserMessage", "one"),
        item("AgentMessage", "first"),
        message("agent_message", "first"),
        started.clone(),
        message("user_message", "undone"),
        message("agent_message", "undone"),
        event(json!({"type": "thread_rolled_back", "num_turns": 1})),
        started,
        item("UserMessage", "one"),
    ];
    assert_eq!(turns(Agent::Codex, &records), ["user: one", "assistant: first", "user: one"]);
}

#[test]
fn drafts_and_earlier_conversations_are_no_evidence() {
    let transcript = read(Agent::Codex, &[item("UserMessage", "one"), item("AgentMessage", "ok")]);
    let evidence = |above: &str, draft: &str| transcript.evidence_in(&format!("{above}\n\n› {draft}\n\n  footer"));
    assert_eq!(evidence("› one\n\n• ok", ""), 3);
    assert_eq!(evidence("", "one"), 0);
    assert_eq!(evidence("› one\n\n• ok\n\n› two\n\n• ok", ""), 0);
    assert_eq!(evidence("› one\n\n• ok\n│ >_ OpenAI Codex (v0.130.0) │", ""), 0);
}
