use crate::SHELL;
use postern_core::{Agent, CallerId, Destination, Question, UiEvent, Verdict};
use postern_testkit::sim::Sim;
use postern_trust::PaneId;
use serde_json::{Value, json};

fn with_agent() -> (Sim, CallerId, PaneId) {
    let mut sim = Sim::default();
    let plugin =
        sim.plugin("probe", json!({"permissions": ["prompt.inject", "terminal.write", "workspace.read", "run"]}));
    let agent = sim.agent("claude");
    (sim, plugin, agent)
}

fn inject(sim: &mut Sim, plugin: CallerId, pane: PaneId, text: &str) -> Value {
    sim.call(plugin, "prompt/inject", json!({"text": text, "target": "pane", "paneId": pane}))
}

/// The response to a prompt, once it has had time to arrive.
fn finished(sim: &mut Sim, plugin: CallerId, params: Value) -> Value {
    let at_once = sim.call(plugin, "prompt/inject", params);
    sim.pass(3000);
    if at_once.is_null() { sim.response(plugin) } else { at_once }
}

#[test]
fn prompts_arrive_whole_in_turn_and_are_submitted_once() {
    let (mut sim, plugin, agent) = with_agent();
    inject(&mut sim, plugin, agent, "one\r\ntwo\x1b[201~\x03\tthree");
    inject(&mut sim, plugin, agent, "next");
    sim.pass(199);
    assert_eq!(sim.typed(agent), "\x1b[200~one\ntwo[201~\tthree\x1b[201~");
    assert_eq!(sim.response(plugin), Value::Null, "nothing is said of Enter before it is pressed");
    sim.pass(1);
    assert_eq!(sim.typed(agent), "\r");
    assert_eq!(sim.response(plugin)["result"], json!({"status": "sent", "paneId": 2, "submitted": true}));
    sim.pass(5000);
    assert_eq!(sim.typed(agent), "\x1b[200~next\x1b[201~\r");
}

#[test]
fn a_prompt_that_skipped_the_dialog_is_never_a_command() {
    for (text, typed) in
        [("!rm x", " !rm x"), ("/clear", " /clear"), ("\x01!x", " !x"), ("see @file", "see @file "), ("a\\", "a\\ ")]
    {
        let (mut sim, plugin, agent) = with_agent();
        inject(&mut sim, plugin, agent, text);
        assert_eq!(sim.typed(agent), format!("\x1b[200~{typed}\x1b[201~"));
    }
    let (mut sim, plugin, _) = with_agent();
    for (params, command) in [
        (json!({"text": "doctor", "model": "--yolo"}), &["claude", "--", "doctor "][..]),
        (
            json!({"text": "!ls -l", "agent": "codex", "model": "m"}),
            &["codex", "--no-daemon", "--model", "m", "--", " !ls -l"],
        ),
    ] {
        let mut params = params;
        params["target"] = "newTab".into();
        sim.call(plugin, "prompt/inject", params);
        assert_eq!(sim.last_command(), command);
    }
}

#[test]
fn a_shell_never_gets_enter_whatever_it_prints() {
    let (mut sim, plugin, agent) = with_agent();
    inject(&mut sim, plugin, agent, "d");
    sim.set_program(agent, "bash");
    sim.pass(1000);
    assert_eq!(sim.response(plugin)["result"]["submitted"], false, "the agent ended before the Enter");
    sim.system.borrow_mut().tty.line_mode = true;
    sim.output(SHELL, "\x1b[?2004h\x1b]7501;state=idle:app=claude-code\x07\x1b]0;✳ Claude Code\x07");
    let two_lines = finished(&mut sim, plugin, json!({"text": "a\nb", "target": "pane", "paneId": 1}));
    assert!(two_lines["error"]["message"].as_str().unwrap().contains("nothing was typed"), "{two_lines}");
    let one_line = finished(&mut sim, plugin, json!({"text": "c", "target": "newTab", "agent": "shell"}));
    assert_eq!(one_line["result"]["submitted"], false);
    assert_eq!([SHELL, PaneId(3), agent].map(|pane| sim.typed(pane)), ["", "c", "\x1b[200~d\x1b[201~"]);
    sim.call(plugin, "terminal/send", json!({"paneId": 1, "text": "ls", "submit": true}));
    sim.pass(200);
    assert_eq!(sim.typed(SHELL), "ls\r", "terminal/send does");
}

#[test]
fn nothing_is_typed_into_a_pane_that_is_blocked() {
    let blocked = [
        "\x1b]7501;state=blocked:kind=permission\x07",
        "\x1b]7501;state=blocked:kind=question:id=x\x07",
        "\x1b]0;[ ! ] Action Required | x\x07",
    ];
    for (program, report) in
        [("claude", blocked[0]), ("codex", blocked[1]), ("ssh host", blocked[0]), ("ssh host", blocked[2])]
    {
        let (mut sim, plugin, _) = with_agent();
        sim.set_program(SHELL, program);
        sim.call(plugin, "terminal/send", json!({"paneId": 1, "text": "early", "submit": true}));
        assert_eq!(sim.output(SHELL, report), "early");
        assert_eq!(inject(&mut sim, plugin, SHELL, "x")["error"]["code"], -32002);
        assert_eq!(sim.call(plugin, "terminal/send", json!({"paneId": 1, "text": "x"}))["error"]["code"], -32002);
        sim.pass(100_000);
        assert_eq!(sim.typed(SHELL), "", "{program}: the Enter that was due is dropped too");
    }
}

#[test]
fn send_to_does_nothing_until_send() {
    let (mut sim, plugin, agent) = with_agent();
    for _ in 0..2 {
        assert_eq!(
            sim.call(plugin, "prompt/inject", json!({"text": "/review", "title": "T"}))["result"],
            json!({"status": "asked"})
        );
    }
    sim.pass(10_000);
    sim.answer(Verdict::Refuse);
    assert_eq!((sim.spawned.len(), sim.typed(agent)), (2, String::new()));
    sim.answer(Verdict::Send { agent: Some(Agent::Codex), destination: Destination::NewWorkspace, submit: false });
    assert_eq!(
        (sim.last_command().join(" "), sim.host.mux().workspace_of(sim.focused()).unwrap().name()),
        ("codex --no-daemon".into(), "T")
    );
    sim.output(PaneId(3), "\x1b]7501;state=blocked:kind=permission:id=startup/trust\x1b\\");
    sim.pass(6000);
    assert_eq!(sim.output(PaneId(3), "\x1b]7501;state=clear:id=startup/trust\x1b\\"), "");
    sim.output(PaneId(3), "\x1b[?2004h\x1b]7501;state=idle\x07");
    sim.pass(10_000);
    assert_eq!(sim.typed(PaneId(3)), "\x1b[200~/review\x1b[201~");
    sim.run("pane close 3");
    let statuses: Vec<Value> =
        sim.events(plugin, "pane/status").iter().map(|event| json!([event["status"], event["title"]])).collect();
    assert_eq!(json!(statuses), json!([["idle", "T"], ["permission", "T"], ["idle", "T"], ["closed", null]]));
}

#[test]
fn targets_choose_their_pane_as_the_protocol_says() {
    let (mut sim, plugin, agent) = with_agent();
    let to = |sim: &mut Sim, target: &str| {
        finished(sim, plugin, json!({"text": "a b", "target": target, "workspaceId": 1, "paneId": 99}))
    };
    assert_eq!(to(&mut sim, "workspace")["result"]["paneId"], 2);
    sim.output(agent, "\x1b]7501;state=working\x07");
    assert_eq!(
        ["workspace", "split", "own", "own"].map(|target| to(&mut sim, target)["result"]["paneId"].take()),
        [3, 4, 5, 6]
    );
    let shape: Vec<_> =
        sim.host.mux().workspaces().map(|workspace| (workspace.name(), workspace.tabs().len())).collect();
    assert_eq!(shape, [("main", 3), ("probe", 2)]);
    assert_eq!(to(&mut sim, "pane")["result"]["status"], "asked");
    assert!(matches!(sim.dialogs()[0].question(), Question::SendTo { prompt, .. } if !prompt.submit));
    assert_eq!(to(&mut sim, "nowhere")["error"]["code"], -32602);
    assert_eq!(
        [2, 3].map(|pane| sim.call(plugin, "terminal/close", json!({"paneId": pane}))["error"]["code"].take()),
        [json!(-32001), Value::Null]
    );
}

#[test]
fn a_prompt_over_60000_bytes_goes_by_file() {
    for (bytes, by_file) in [(60_000, false), (60_001, true)] {
        let (mut sim, plugin, agent) = with_agent();
        inject(&mut sim, plugin, agent, &"x".repeat(bytes));
        assert_eq!(sim.typed(agent).contains("/prompts/prompt-1.md"), by_file);
    }
}

#[test]
fn a_link_guards_its_plugin_for_a_minute_whatever_is_clicked_or_restarted() {
    let (mut sim, plugin, agent) = with_agent();
    sim.link("agentty://plugin/probe/a%20b?x=1").unwrap();
    let event = &sim.events(plugin, "url/open")[0];
    assert_eq!(
        json!([event["path"], event["query"], event["url"]]),
        json!(["a b", {"x": "1"}, "agentty://plugin/probe/a%20b?x=1"])
    );
    sim.invoke("plugin/restart", json!({"plugin": "probe"}));
    sim.link("postern://open/probe").unwrap();
    sim.host.panel_event(sim.view(), UiEvent { element: "b".into(), event: "click", ..UiEvent::default() });
    let plugin = sim.run_of("probe");
    sim.pass(59_999);
    for method in ["terminal/send", "pane/open"] {
        assert_eq!(sim.call(plugin, method, json!({"text": "x"}))["error"]["code"], -32001);
    }
    for target in ["active", "pane", "workspace", "newWorkspace", "newTab", "split", "own"] {
        let params = json!({"text": "x", "target": target, "paneId": 2, "workspaceId": 1});
        assert_eq!(sim.call(plugin, "prompt/inject", params)["result"], json!({"status": "asked"}));
    }
    assert_eq!((sim.typed(agent).as_str(), sim.spawned.len()), ("", 2));
    sim.pass(1);
    let params = json!({"text": "x", "target": "pane", "paneId": agent});
    assert_eq!(finished(&mut sim, plugin, params)["result"]["status"], "sent");
}

#[test]
fn a_prompt_link_always_asks_and_does_not_submit() {
    let mut sim = Sim::default();
    assert!(sim.link("postern://prompt?text=+").is_err());
    sim.link("postern://prompt?text=hi&file=/n.md&cwd=relative&agent=codex").unwrap();
    sim.settle();
    let Question::SendTo { prompt, .. } = sim.dialogs()[0].question() else { panic!() };
    assert_eq!(
        (prompt.text.as_str(), prompt.submit, prompt.agent, &prompt.folder),
        ("hi\n\nfrom the file", false, Some(Agent::Codex), &None)
    );
}

#[test]
fn a_blocked_agent_stays_blocked_through_a_suspension_and_its_own_children() {
    use postern_testkit::sim::process;
    use postern_trust::{Process, Stdio};
    let (mut sim, plugin, pane) = with_agent();
    let (shell, agent) = (process(1, "bash"), process(2, "claude"));
    let tool = Process { parent: 2, input: Stdio::OtherTty, output: Stdio::OtherTty, ..process(3, "docker run") };
    sim.set_processes(pane, vec![agent.clone(), shell.clone()]);
    sim.output(pane, "\x1b]7501;state=blocked:kind=permission\x07");
    for (processes, status) in [
        (vec![agent.clone(), tool], "permission"),
        (vec![shell.clone(), agent.clone()], "shell"),
        (vec![agent, shell], "permission"),
    ] {
        sim.set_processes(pane, processes);
        assert_eq!(sim.host.desk().pane(pane).unwrap().status().name(), status);
    }
    assert_eq!(inject(&mut sim, plugin, pane, "x")["error"]["code"], -32002);
}

#[test]
fn commands_sent_one_after_another_all_run() {
    for (submit, keys) in [(true, json!([])), (false, json!(["Enter"]))] {
        let (mut sim, plugin, _) = with_agent();
        for text in ["sleep 1", "echo next"] {
            sim.call(plugin, "terminal/send", json!({"paneId": 1, "text": text, "submit": submit, "keys": keys}));
        }
        for program in ["sleep", "bash"] {
            sim.pass(101);
            sim.set_program(SHELL, program);
            sim.pass(100);
        }
        sim.pass(1000);
        assert_eq!(sim.typed(SHELL), "sleep 1\recho next\r");
    }
}

#[test]
fn a_confined_plugin_starts_nothing_unasked_in_a_folder_that_it_can_write() {
    let (mut sim, plugin, _) = with_agent();
    let status = |cwd| {
        let params = json!({"text": "x", "target": "newTab", "agent": "shell", "cwd": cwd});
        finished(&mut sim, plugin, params)["result"]["status"].take()
    };
    assert_eq!(["/data/repository", "/srv"].map(status), ["asked", "sent"]);
    let files = json!({"text": "x", "target": "active", "tools": "files", "cwd": "/data"});
    assert_eq!(sim.call(plugin, "prompt/inject", files)["error"]["code"], -32602);
    // With no folder given, a new pane takes its neighbour's.
    let writer = sim.plugin("writer", json!({"permissions": ["prompt.inject"], "sandbox": {"write": ["/home"]}}));
    for target in ["newTab", "split", "newWorkspace", "own"] {
        assert_eq!(
            sim.call(writer, "prompt/inject", json!({"text": "x", "target": target}))["result"]["status"],
            "asked"
        );
    }
}

#[test]
fn a_prompt_waits_for_an_agent_that_is_still_starting() {
    let (mut sim, pane) = (Sim::default(), PaneId(1));
    let plugin = sim.plugin("early", json!({"permissions": ["prompt.inject"]}));
    sim.set_program(pane, "claude");
    sim.call(plugin, "prompt/inject", json!({"target": "pane", "paneId": 1, "text": "one\ntwo"}));
    sim.pass(1000);
    assert_eq!(sim.output(pane, "\x1b[?2004h"), "");
    sim.pass(1000);
    assert_eq!(sim.output(pane, "\x1b]7501;state=idle\x07"), "");
    sim.pass(1000);
    assert_eq!(sim.typed(pane), "\x1b[200~one\ntwo\x1b[201~\r");
}

#[test]
fn a_links_long_title_is_cut_before_it_is_shown_or_sent() {
    let (mut sim, _, agent) = with_agent();
    sim.link(&format!("postern://prompt?text={0}&title={0}", "a".repeat(60_001))).unwrap();
    sim.answer(Verdict::Send { agent: Some(Agent::Claude), destination: Destination::Pane(agent), submit: false });
    assert!(sim.typed(agent).starts_with(&format!("\x1b[200~{}: the full request", "a".repeat(200))));
}

#[test]
fn a_plugins_own_workspace_goes_by_its_owner_and_not_its_name() {
    let mut sim = Sim::default();
    let send = |sim: &mut Sim| {
        let plugin = sim.plugin("probe", json!({"name": "main", "permissions": ["prompt.inject"]}));
        sim.call(plugin, "prompt/inject", json!({"text": "a b", "target": "own"}));
        sim.run("workspace rename renamed");
        sim.pass(1000);
        sim.host.mux().workspaces().map(|workspace| workspace.tabs().len()).collect::<Vec<_>>()
    };
    assert_eq!([send(&mut sim), send(&mut sim)], [[1, 1], [1, 2]]);
    let mut restarted = Sim::empty();
    restarted.host.restore(&sim.layout);
    assert_eq!(send(&mut restarted), [1, 3]);
}

#[test]
fn a_prompt_is_refused_at_a_menu_and_is_not_submitted_with_a_draft() {
    let claude = ["───\r\n❯ \x1b[7mT\x1b[;2mry this", "───\r\n❯ half", "───\r\n! ", "❯ old\r\n  ❯ 1. Opus"];
    let codex = ["› \x1b[2mAsk\x1b[3G", "› half\r\n  more", "! ", "› 1. Model\x1b[?25l"];
    for (name, [empty, draft, shell_mode, menu]) in [("claude", claude), ("codex", codex)] {
        let (mut sim, plugin, _) = with_agent();
        let agent = sim.agent(name);
        let mut typed_at = |screen: &str, prompt: Option<&str>| {
            sim.output(agent, &format!("\x1b[m\x1b[?25h\x1b[H\x1b[J{screen}"));
            sim.pass(300);
            let params = prompt.map(|text| json!({"text": text, "target": "pane", "paneId": agent}));
            let mut response = params.map(|params| finished(&mut sim, plugin, params)).unwrap_or_default();
            json!([
                sim.typed(agent).replace("\x1b[200~", "").replace("\x1b[201~", ""),
                response["result"]["submitted"].take()
            ])
        };
        assert_eq!(typed_at(empty, Some("one")), json!(["one\r", true]));
        assert_eq!(typed_at(draft, Some("two")), json!(["two", false]));
        assert_eq!(typed_at(shell_mode, Some("three")), json!(["three", false]));
        assert_eq!(typed_at(menu, None), json!(["", null]));
        assert_eq!(inject(&mut sim, plugin, agent, "four")["error"]["code"], -32002);
        assert_eq!(sim.host.screens().notices(sim.view()).count(), 2);
    }
}
