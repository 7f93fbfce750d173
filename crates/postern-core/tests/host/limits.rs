use crate::SHELL;
use postern_core::{Peer, Signal, SocketRole, Stream};
use postern_plugin::tree::Node;
use postern_testkit::inband;
use postern_testkit::sim::Sim;
use serde_json::{Value, json};

#[test]
fn the_241st_message_in_a_second_stops_a_plugin() {
    for (stream, line, limit) in
        [(Stream::Output, r#"{"method":"host/info"}"#, 240), (Stream::Errors, "log", 240), (Stream::Output, " ", 480)]
    {
        let mut sim = Sim::default();
        let plugin = sim.plugin("probe", json!({}));
        for wait in [1000, 999] {
            (0..limit).for_each(|_| sim.host.plugin_line(plugin, stream, line.as_bytes()));
            sim.pass(wait);
            assert_eq!(sim.state_of("probe"), "running");
        }
        sim.host.plugin_line(plugin, stream, line.as_bytes());
        assert_eq!(sim.state_of("probe"), "failed: it sent more than 240 messages in a second");
    }
}

#[test]
fn the_241st_message_ends_a_token_however_many_chunks_there_were() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &[]);
    for _ in 0..240 {
        sim.fuzzball(SHELL, &format!("pc;id=2,token={token},len=0,more=1:"));
        assert!(sim.inband(SHELL, &token, "host/info", json!({}))["result"].is_object());
    }
    assert!(
        sim.inband(SHELL, &token, "host/info", json!({}))
            .as_str()
            .unwrap()
            .contains("err=EPERM,msg=token ended after more than 240")
    );
    sim.pass(2000);
    assert!(sim.inband(SHELL, &token, "host/info", json!({})).as_str().unwrap().contains("err=EPERM"));
}

#[test]
fn the_241st_message_ends_a_guests_connection() {
    let mut sim = Sim::default();
    let caller = sim.host.connect(Peer::Unplaced(Default::default(), "in no pane"), SocketRole::Mcp);
    assert!((0..240).all(|_| sim.socket(caller, "tools/list", json!({}))["result"].is_array()));
    assert_eq!(sim.socket(caller, "tools/list", json!({}))["error"]["code"], -32002);
    assert!(!sim.host.is_live(caller));
}

#[test]
fn one_notification_shows_per_700_ms_and_the_rest_are_answered() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    for (wait, message) in [(0, "first".into()), (699, "dropped".into()), (1, "é".repeat(301))] {
        sim.pass(wait);
        let result = if wait == 1 { json!({"truncated": true}) } else { Value::Null };
        let response = sim.call(plugin, "ui/notify", json!({"message": message}));
        assert_eq!(response, json!({"jsonrpc": "2.0", "id": 1, "result": result}));
    }
    assert_eq!(
        sim.host.screens().notices(sim.view()).map(|notice| notice.split_once(": ").unwrap().1).collect::<Vec<_>>(),
        ["first".into(), "é".repeat(300) + "…"]
    );
}

#[test]
fn a_panel_redraws_once_per_50_ms_with_the_latest_tree() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    sim.invoke("plugin/panel", serde_json::json!({"plugin": "probe"}));
    let shown = |sim: &Sim| {
        if let Node::Spinner { text } = &**sim.panel().unwrap().tree.unwrap() { text.clone() } else { panic!() }
    };
    for text in ["one", "two", "three"] {
        sim.call(plugin, "ui/setPanel", json!({"tree": {"type": "spinner", "text": text}}));
    }
    assert_eq!(sim.call(plugin, "ui/setPanel", json!({"tree": {"type": "nonsense"}}))["error"]["code"], -32602);
    sim.pass(49);
    assert_eq!(shown(&sim), "one");
    sim.pass(1);
    assert_eq!(shown(&sim), "three");
}

#[test]
fn timers_are_clamped_counted_and_never_reach_the_next_run() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    assert!(
        [1, 5000, 5000, 5000, 5000, 5000, 5000, 5000]
            .iter()
            .all(|ms| sim.call(plugin, "host/timer", json!({"ms": ms})).is_null())
    );
    assert_eq!(sim.call(plugin, "host/timer", json!({"ms": 1}))["error"]["code"], -32002);
    sim.pass(99);
    assert_eq!(sim.response(plugin), Value::Null);
    sim.pass(1);
    assert_eq!(sim.response(plugin)["result"], json!({"elapsedMs": 100}));
    sim.invoke("plugin/restart", json!({"plugin": "probe"}));
    let next = sim.run_of("probe");
    sim.pass(10_000);
    assert_eq!((sim.response(plugin), sim.response(next)), (Value::Null, Value::Null));
}

#[test]
fn stopping_is_shutdown_then_sigterm_then_sigkill() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    sim.call(plugin, "ui/setBadge", json!({"text": "123456789"}));
    assert_eq!(sim.host.plugins().badges().collect::<Vec<_>>(), [("probe".to_owned(), "12345678")]);
    sim.host.take_leave();
    assert_eq!((sim.events(plugin, "shutdown").len(), sim.host.plugins().badges().count()), (1, 0));
    assert_eq!(sim.call(plugin, "host/info", json!({})), Value::Null, "late output is ignored");
    for (wait, signals) in [
        (1499, &[][..]),
        (1, &[Signal::Terminate]),
        (1499, &[Signal::Terminate]),
        (1, &[Signal::Terminate, Signal::Kill]),
    ] {
        sim.pass(wait);
        assert_eq!(sim.signals, signals);
    }
}

#[test]
fn the_log_keeps_400_lines_of_2000_characters_as_text() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    for line in (0..500).map(|n| n.to_string()).chain(["x".repeat(3000), "\x1b[2Jpostern: fake".into()]) {
        sim.pass(10);
        sim.host.plugin_line(plugin, Stream::Errors, line.as_bytes());
    }
    let log: Vec<&str> = sim.host.plugins().installed().next().unwrap().log().lines().collect();
    assert_eq!((log.len(), log[0], log[398].len(), log[399]), (400, "  102", 2002, r"  \u{1b}[2Jpostern: fake"));
}

#[test]
fn an_unfinished_message_is_dropped_after_ten_seconds() {
    for (wait, whole) in [(9999, true), (10_000, false)] {
        let mut sim = Sim::default();
        let token = sim.token(SHELL, "probe", &[]);
        let body = inband::call_body(5, &token, &inband::request("host/info", json!({})));
        let (first, rest) = body.split_once(':').unwrap().1.split_at(10);
        assert!(sim.fuzzball(SHELL, &format!("pc;id=5,token={token},len=10,more=1:{first}")).is_empty());
        sim.pass(wait);
        assert_eq!(
            inband::payload(&sim.fuzzball(SHELL, &format!("pc;id=5,len={}:{rest}", rest.len())))["result"].is_object(),
            whole
        );
    }
}

#[test]
fn a_tool_call_is_bounded_in_number_time_and_size() {
    let mut sim = Sim::default();
    let plugin = sim.plugin(
        "probe",
        json!({"permissions": ["mcp.tools"], "contributes": {"tools": [{"name": "t", "description": "d"}]}}),
    );
    let agent = sim.owner();
    let call = |sim: &mut Sim, bytes: usize| {
        sim.socket(agent, "tools/call", json!({"name": "probe__t", "arguments": {"a": "x".repeat(bytes - 8)}}))
    };
    assert_eq!(call(&mut sim, (256 << 10) + 1)["error"]["code"], -32602);
    assert!((0..8).all(|_| call(&mut sim, 256 << 10).is_null()));
    assert_eq!(call(&mut sim, 8)["error"]["code"], -32002);
    let id = sim.received(plugin)[0]["id"].clone();
    sim.host.plugin_line(
        plugin,
        Stream::Output,
        json!({"id": id, "result": "y".repeat(100_001)}).to_string().as_bytes(),
    );
    assert_eq!(sim.response(agent)["result"]["content"][0]["text"], "y".repeat(100_000));
    sim.pass(119_999);
    assert_eq!(sim.response(agent), Value::Null);
    sim.pass(1);
    assert_eq!(sim.response(agent)["result"]["isError"], true);
}

#[test]
fn an_idle_host_has_no_deadline() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({}));
    sim.agent("codex");
    sim.output(SHELL, &"line\r\n".repeat(20_000));
    sim.pass(5000);
    assert_eq!(sim.host.next_deadline(), None);
}

#[test]
fn a_new_token_does_not_start_the_count_again() {
    let mut sim = Sim::default();
    let answered = (0..300).filter(|_| {
        let token = sim.token(SHELL, "probe", &[]);
        sim.inband(SHELL, &token, "host/info", json!({})).is_object()
    });
    assert_eq!(answered.count(), 240);
}

#[test]
fn a_fifth_fetch_is_refused_even_from_the_plugins_next_run() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({"permissions": ["net.request"]}));
    let line = inband::request("net/fetch", json!({"url": "http://example.test/"})).to_string();
    let mut running = Vec::new();
    for round in 0..5 {
        sim.invoke("plugin/restart", json!({"plugin": "probe"}));
        let plugin = sim.run_of("probe");
        sim.host.plugin_line(plugin, Stream::Output, line.as_bytes());
        running.push(sim.host.take_effects());
        assert_eq!(running[round].iter().any(|effect| matches!(effect, postern_core::Effect::Job(..))), round < 4);
    }
}

#[test]
fn three_refusals_hold_back_the_questions_that_a_plugin_has_queued() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    let queued = (0..20).filter(|_| sim.call(plugin, "host/copy", json!({"text": "x"}))["error"].is_null()).count();
    (0..3).for_each(|_| sim.answer(postern_core::Verdict::Refuse));
    assert!(queued == 16 && sim.host.consent().dialog_for(sim.view(), sim.host.desk()).is_none());
}

#[test]
fn calls_that_wait_keep_only_so_much() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({}));
    sim.hold();
    let large = "x".repeat(1_000_000);
    let waiting = |sim: &mut Sim, method, params: &serde_json::Value| {
        (0..80).filter(|_| sim.call(plugin, method, params.clone()).is_null()).count()
    };
    assert_eq!(waiting(&mut sim, "storage/get", &json!({"key": "k", "padding": large})), 80);
    assert_eq!(waiting(&mut sim, "storage/set", &json!({"key": "k", "value": large})), 68);
}
