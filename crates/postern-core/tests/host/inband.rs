use crate::SHELL;
use postern_core::{Question, Verdict, rows};
use postern_testkit::inband::{self, bodies, frame};
use postern_testkit::sim::{Sim, process};
use postern_trust::{Answer, Capability, Origin, Process, Program, Stdio};
use serde_json::{Value, json};

const HELLO: &str = "ph;id=1,name=demo,caps=notify";

fn asker_of(processes: Vec<Process>) -> (Origin, Option<String>) {
    let mut sim = Sim::default();
    sim.set_processes(SHELL, processes);
    sim.fuzzball(SHELL, HELLO);
    let Question::Approval { request, .. } = sim.dialogs()[0].question() else { panic!() };
    (request.asker.origin.clone(), request.asker.program.as_ref().map(Program::to_string))
}

fn child(parent: i32, pid: i32, command: &str, stdio: Stdio) -> Process {
    Process { parent, group: 1, input: stdio, output: stdio, ..process(pid, command) }
}

#[test]
fn the_origin_comes_from_the_panes_processes() {
    let origin = |processes| asker_of(processes).0.to_string();
    let (tty, pipes, script) = (Stdio::PaneTty, Stdio::Elsewhere, process(1, "sh wrapper"));
    assert_eq!(origin(vec![process(1, "ssh host")]), "ssh me@host1:22");
    assert_eq!(
        origin(vec![script.clone(), child(1, 2, "ssh host", tty), child(2, 3, "ssh -W jump", pipes)]),
        "ssh me@host2:22"
    );
    assert_eq!(
        origin(vec![process(1, "claude"), child(1, 2, "git fetch", pipes), child(2, 3, "ssh host", pipes)]),
        "local"
    );
    assert_eq!(origin(vec![process(1, "vim"), process(2, "ssh -N tunnel")]), "local");
    for relay in ["mosh-client", "tmux", "screen-4.9.0", "docker run", "kubectl exec", "nc.openbsd"] {
        assert!(origin(vec![process(1, relay)]).starts_with("unidentified"), "{relay}");
    }
    for doubtful in [
        vec![process(1, "sudo ssh"), child(1, 2, "ssh host", tty)],
        vec![script.clone(), child(1, 2, "ssh a", tty), child(1, 3, "ssh b", tty)],
        vec![process(1, "python3 wrap.py"), child(1, 2, "ssh host", Stdio::OtherTty)],
        vec![script, child(1, 2, "anything", Stdio::Unknown)],
        vec![Process { foreign: true, ..process(1, "bash") }],
        vec![Process { executable: None, ..process(1, "bash") }],
    ] {
        assert!(origin(doubtful.clone()).starts_with("unidentified"), "{doubtful:?}");
    }
}

#[test]
fn the_program_is_the_executable_and_its_script() {
    let program = |processes| asker_of(processes).1.unwrap();
    assert_eq!(program(vec![process(1, "python3.12 -W ignore -u ./tool.py x")]), "/bin/python3.12 /home/tool.py");
    assert_eq!(program(vec![process(1, "sh -c x"), child(1, 2, "node /a.js", Stdio::PaneTty)]), "/bin/node /a.js");
    let under_agent = [Process { group: 9, ..process(1, "claude") }, Process { parent: 1, ..process(2, "bash -lc x") }];
    let mut processes = [&under_agent[..], &[Process { parent: 2, group: 2, ..process(3, "postern ask") }]].concat();
    processes.swap(0, 1);
    assert_eq!(program(processes), "Claude Code in /home");
}

#[test]
fn power_is_for_one_program_and_a_plain_hello_is_not() {
    let mut sim = Sim::default();
    sim.set_program(SHELL, "python3 good.py");
    sim.fuzzball(SHELL, HELLO);
    sim.decide(Answer::Always);
    let elsewhere = sim.open("tab new");
    sim.set_program(elsewhere, "cat recording");
    assert_eq!(sim.fuzzball(elsewhere, HELLO), ["pr;id=1,ok=1,granted=notify"]);
    assert!(sim.fuzzball(elsewhere, &format!("{HELLO},call=1")).is_empty());
    sim.set_program(elsewhere, "python3 good.py");
    assert!(sim.dialogs().is_empty(), "the request went with its asker");
    assert!(sim.fuzzball(elsewhere, &format!("{HELLO},call=1"))[0].contains("token="));
}

#[test]
fn a_tabs_grant_does_not_pass_between_origins() {
    let mut sim = Sim::default();
    for program in ["bash", "ssh one", "ssh two", "tmux", "tmux"] {
        sim.set_program(SHELL, program);
        assert_eq!(sim.fuzzball(SHELL, "pq;id=2,name=demo"), ["pr;id=2,ok=1,granted="], "{program}");
        assert!(sim.fuzzball(SHELL, HELLO).is_empty());
        sim.decide(Answer::Once);
        sim.typed(SHELL);
    }
    assert_eq!(sim.fuzzball(SHELL, HELLO).len(), 1);
    for _ in 0..2 {
        assert!(sim.fuzzball(SHELL, &format!("{HELLO},call=1")).is_empty(), "each unidentified token needs a popup");
        sim.decide(Answer::Once);
        sim.typed(SHELL);
    }
}

#[test]
fn a_relays_last_words_are_not_the_shells() {
    let mut sim = Sim::default();
    sim.set_program(SHELL, "ssh host");
    sim.system.borrow_mut().processes = Sim::default().system.borrow().processes.clone();
    (0..2).for_each(|_| _ = sim.fuzzball(SHELL, HELLO));
    let origin = |dialog: &postern_core::Dialog| {
        if let Question::Approval { request, .. } = dialog.question() {
            request.asker.origin.to_string()
        } else {
            panic!()
        }
    };
    assert_eq!(
        sim.dialogs().iter().map(origin).collect::<Vec<_>>(),
        ["unidentified (a connection that has just ended)", "local"]
    );
}

#[test]
fn data_goes_only_to_the_asking_group_in_the_foreground() {
    let mut sim = Sim::default();
    let (plugin, shell) = (process(1, "plugin"), process(2, "bash"));
    sim.set_processes(SHELL, vec![plugin.clone()]);
    let token = sim.token(SHELL, "demo", &[]);
    sim.inband(SHELL, &token, "host/timer", json!({"ms": 100}));
    sim.fuzzball(SHELL, &format!("{HELLO},call=1"));
    sim.set_processes(SHELL, vec![shell, plugin.clone()]);
    sim.decide(Answer::Once);
    sim.pass(200);
    assert_eq!(sim.typed(SHELL), "");
    assert!(sim.inband(SHELL, &token, "host/info", json!({})).as_str().unwrap().contains("EPERM"));
    sim.set_processes(SHELL, vec![plugin.clone()]);
    assert_eq!(bodies(&sim.typed(SHELL)).len(), 2, "the timer's answer and the second token waited for it");
    assert!(sim.inband(SHELL, &token, "host/info", json!({}))["result"].is_object());
    sim.set_processes(SHELL, vec![plugin, child(1, 3, "ssh host", Stdio::PaneTty)]);
    assert!(sim.inband(SHELL, &token, "host/info", json!({})).as_str().unwrap().contains("EPERM"));
}

#[test]
fn a_wait_ends_with_a_message_a_second_wait_bye_or_thirty_seconds() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "demo", &["ui"]);
    let wait = |id: u32| format!("pw;id={id},token={token}");
    assert!(sim.fuzzball(SHELL, &wait(3)).is_empty());
    assert_eq!(sim.fuzzball(SHELL, &wait(4)), ["pr;id=3,ok=1"]);
    sim.pass(29_999);
    assert_eq!(sim.typed(SHELL), "");
    sim.pass(1);
    assert_eq!(bodies(&sim.typed(SHELL)), ["pr;id=4,ok=1"]);
    sim.inband(SHELL, &token, "ui/showPanel", json!({}));
    assert_eq!(sim.typed(SHELL), "", "nothing is written unasked");
    assert_eq!(inband::payload(&sim.fuzzball(SHELL, &wait(5)))["method"], "panel/open");
    sim.fuzzball(SHELL, &wait(6));
    assert_eq!(sim.fuzzball(SHELL, "pb;id=7,name=demo"), ["pr;id=6,ok=1", "pr;id=7,ok=1"]);
    assert!(sim.panel().is_none());
}

#[test]
fn what_was_registered_goes_after_a_minute_with_no_wait() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "demo", &["ui"]);
    let tools = json!({"tools": [{"name": "t", "description": "d"}]});
    assert_eq!(sim.inband(SHELL, &token, "plugin/register", tools)["error"]["code"], -32001);
    sim.inband(SHELL, &token, "plugin/register", json!({"commands": [{"id": "a", "title": "A"}]}));
    sim.fuzzball(SHELL, &format!("pw;id=3,token={token}"));
    sim.pass(89_999);
    assert_eq!(sim.host.plugins().palette_entries().len(), 1);
    sim.pass(1);
    assert_eq!(sim.host.plugins().palette_entries().len(), 0);
}

#[test]
fn no_reply_repeats_a_request() {
    const MARK: &str = "zqmark";
    let mut sim = Sim::default();
    let all: Vec<&str> = Capability::all().map(Capability::name).collect();
    let token = sim.token(SHELL, "demo", &all);
    let mut replies = String::new();
    for verb in ["cq", "ph", "pq", "pb", "pc", "pw", "px", "gq"] {
        for field in ["id", "name", "kind", "caps", "v", "token", "len", "more", "call", "quiet", "enc", MARK] {
            replies += &sim.output(SHELL, &frame(&format!("{verb};id=1,name=other,{field}={MARK}")));
            replies += &sim.output(SHELL, &frame(&format!("{verb};id=1,token={token},{field}={MARK},len=6:{MARK}")));
            while !sim.dialogs().is_empty() {
                sim.decide(Answer::Once);
            }
        }
    }
    sim.open("tab new");
    let fields = "text message kind url method headers body proxy paneId history submit status target title agent cwd model tools ms key path tree name arguments command commands panel split maxTurns";
    for method in rows().iter().map(|row| row.name()).chain([MARK]) {
        for value in [
            json!(MARK),
            json!([MARK]),
            json!({MARK: [MARK], "type": MARK}),
            json!([{"id": [MARK]}]),
            json!(format!("x, expected {MARK}")),
        ] {
            for field in fields.split(' ') {
                sim.pass(5);
                let mut params = json!({"text": "t", "url": "http://a.test/", "status": "shell", "ms": 1, "paneId": 2, "background": true, "cwd": 0});
                params[field] = value.clone();
                replies += &sim.inband(SHELL, &token, method, params).to_string();
            }
            replies += &sim.inband(SHELL, &token, method, value).to_string();
        }
    }
    assert!(replies.contains("EINVAL") && replies.contains("-32602") && !replies.contains(['\r', '\n']));
    assert_eq!(replies.find(MARK).map(|at| &replies[at - 100..at + 10]), None);
}

#[test]
fn another_host_cannot_type_its_way_to_the_local_shell() {
    let mut sim = Sim::default();
    sim.set_program(SHELL, "ssh host");
    sim.output(SHELL, "\x1b[?2004h");
    let token = sim.token(SHELL, "demo", &["shell.type"]);
    let send = |sim: &mut Sim, text: &str| {
        sim.output(
            SHELL,
            &frame(&inband::call_body(
                2,
                &token,
                &inband::request("terminal/send", json!({"text": text, "submit": true})),
            )),
        )
    };
    for escape in ["~.", "a\r~C", "\x01~!"] {
        assert_eq!(inband::payload(&bodies(&send(&mut sim, escape)))["error"]["code"], -32001);
    }
    assert_eq!(sim.inband(SHELL, &token, "terminal/send", json!({"keys": ["Enter", "~"]}))["error"]["code"], -32001);
    assert_eq!(send(&mut sim, "a\nb\t~"), "a", "Enter waits until ssh has read what is before it");
    sim.system.borrow_mut().tty.unread_input = true;
    sim.pass(1000);
    sim.set_program(SHELL, "bash");
    sim.system.borrow_mut().tty.unread_input = false;
    sim.pass(1000);
    assert_eq!(sim.typed(SHELL), "\x15", "text that ssh left unread is erased, and gets no Enter");
    sim.set_program(SHELL, "ssh -n host");
    sim.system.borrow_mut().tty.line_mode = true;
    let token = sim.token(SHELL, "demo", &["shell.type", "net.request"]);
    assert_eq!(sim.inband(SHELL, &token, "terminal/send", json!({"text": "x"}))["error"]["code"], -32002);
    assert_eq!(sim.inband(SHELL, &token, "net/fetch", json!({"url": "http://127.0.0.1/"}))["error"]["code"], -32602);
}

#[test]
fn after_three_refusals_a_pane_waits_to_be_visited() {
    let mut sim = Sim::default();
    for _ in 0..3 {
        sim.fuzzball(SHELL, HELLO);
        assert!(sim.host.consent().dialog_for(sim.view(), sim.host.desk()).is_some());
        sim.answer(Verdict::Refuse);
    }
    sim.fuzzball(SHELL, HELLO);
    assert!(sim.host.consent().dialog_for(sim.view(), sim.host.desk()).is_none());
    sim.run("client attention");
    assert!(sim.host.consent().dialog_for(sim.view(), sim.host.desk()).is_some());
}

#[test]
fn one_answer_settles_the_requests_that_it_covers() {
    for (answer, ok) in [(Answer::Once, "ok=1"), (Answer::Never, "ok=0")] {
        let mut sim = Sim::default();
        for id in 1..=3 {
            sim.fuzzball(SHELL, &format!("ph;id={id},name=demo,caps=notify"));
        }
        sim.decide(answer);
        assert_eq!((sim.typed(SHELL).matches(ok).count(), sim.dialogs().len()), (3, 0));
    }
}

#[test]
fn a_pane_that_moves_to_another_tab_leaves_its_grants() {
    let mut sim = Sim::default();
    let pane = sim.open("pane split --down");
    let token = sim.token(pane, "demo", &["screen.read"]);
    sim.run("pane break");
    assert!(
        matches!(sim.inband(pane, &token, "pane/read", json!({"paneId": 1})), Value::String(reply) if reply.contains("EPERM"))
    );
    assert_eq!(sim.fuzzball(pane, "pq;id=2,name=demo"), ["pr;id=2,ok=1,granted="]);
}

#[test]
fn a_relays_own_forks_do_not_change_the_origin() {
    let mut sim = Sim::default();
    sim.set_processes(SHELL, vec![process(1, "screen"), child(1, 2, "screen", Stdio::OtherTty)]);
    let token = sim.token(SHELL, "demo", &["notify"]);
    sim.set_processes(SHELL, vec![process(1, "screen")]);
    assert_eq!(sim.inband(SHELL, &token, "host/info", json!({}))["result"]["apiVersion"], 5);
}

#[test]
fn the_end_of_an_inner_relay_ends_its_typing() {
    let mut sim = Sim::default();
    let outer = process(1, "script");
    sim.set_processes(SHELL, vec![outer.clone(), Process { group: 2, ..child(1, 2, "ssh host", Stdio::OtherTty) }]);
    let token = sim.token(SHELL, "demo", &["shell.type"]);
    (0..3).for_each(|_| _ = sim.inband(SHELL, &token, "terminal/send", json!({"text": "x", "submit": true})));
    sim.set_processes(SHELL, vec![outer]);
    sim.pass(5000);
    assert_eq!(sim.typed(SHELL), "\x15");
}

#[test]
fn another_host_cannot_type_at_a_pager_or_move_the_focus() {
    let mut sim = Sim::default();
    sim.set_processes(SHELL, vec![process(1, "ssh host"), child(0, 2, "less", Stdio::Elsewhere)]);
    let (token, elsewhere) = (sim.token(SHELL, "demo", &["shell.type", "prompt.inject"]), sim.agent("claude"));
    assert_eq!(sim.inband(SHELL, &token, "terminal/send", json!({"text": "!sh"}))["error"]["code"], -32002);
    assert_eq!(
        sim.inband(SHELL, &token, "prompt/inject", json!({"text": "a b", "target": "newTab"}))["result"]["status"],
        "sent"
    );
    assert_eq!(sim.focused(), elsewhere);
}

#[test]
fn a_suspended_plugin_carries_on_when_it_is_back() {
    let mut sim = Sim::default();
    let (plugin, shell) = (process(1, "plugin"), process(2, "bash"));
    sim.set_processes(SHELL, vec![plugin.clone()]);
    let token = sim.token(SHELL, "demo", &["ui"]);
    sim.inband(SHELL, &token, "plugin/register", json!({"commands": [{"id": "a", "title": "A"}]}));
    sim.fuzzball(SHELL, &format!("pw;id=3,token={token}"));
    sim.set_processes(SHELL, vec![shell, plugin.clone()]);
    sim.pass(600_000);
    assert_eq!(sim.typed(SHELL), "");
    sim.set_processes(SHELL, vec![plugin]);
    assert_eq!(
        (bodies(&sim.typed(SHELL)), sim.host.plugins().palette_entries().len()),
        (vec!["pr;id=3,ok=1".to_owned()], 1)
    );
}
