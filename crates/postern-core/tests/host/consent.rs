//! How often the user is asked, and what an answer covers.

use crate::SHELL;
use postern_core::{CallerId, Question, Verdict};
use postern_testkit::inband::{bodies, payload};
use postern_testkit::sim::{Sim, process};
use postern_trust::{Answer, Capability, Caps, PaneId};
use serde_json::{Value, json};

fn script(sim: &mut Sim, pane: PaneId) -> CallerId {
    sim.guest(pane, process(9, "sh site.sh"))
}

/// Gives `answer` to each popup, and returns how many there were.
fn set_up_workspace(sim: &mut Sim, from: PaneId, name: &str, answer: Answer) -> usize {
    let mut popups = 0;
    let mut call = |method: &str, params: Value| {
        let caller = script(sim, from);
        let mut response = sim.socket(caller, method, params);
        if !sim.dialogs().is_empty() {
            assert!(
                sim.host.consent().dialog_for(sim.view(), sim.host.desk()).is_some(),
                "{method} stalls out of sight"
            );
            popups += 1;
            sim.decide(answer);
        }
        sim.pass(300);
        if response.is_null() {
            response = sim.response(caller);
        }
        assert!(response["error"].is_null() && response["result"]["note"].is_null(), "{method}: {response}");
        response["result"].take()
    };
    let id = call("tab/new", json!({"workspace": name, "name": "server"}))["paneId"].take();
    call("pane/split", json!({"paneId": id, "right": true}));
    call("pane/focus", json!({"paneId": id}));
    call("tab/rename", json!({"paneId": id, "name": "dev"}));
    call("terminal/send", json!({"paneId": id, "text": "npm start", "submit": true}));
    call("tab/list", json!({}));
    call("workspace/switch", json!({"name": name}));
    assert_eq!(json!(sim.focused()), id);
    popups
}

#[test]
fn a_workspace_script_costs_one_popup_and_none_after_always() {
    let mut sim = Sim::default();
    assert_eq!(set_up_workspace(&mut sim, SHELL, "site", Answer::Always), 1);
    let elsewhere = sim.open("workspace new elsewhere");
    assert_eq!(set_up_workspace(&mut sim, elsewhere, "shop", Answer::Deny), 0);
}

#[test]
fn run_covers_the_panes_that_its_holder_opened_and_no_others() {
    let mut sim = Sim::default();
    let users = sim.open("tab new");
    let token = sim.token(SHELL, "probe", &["run"]);
    sim.inband(SHELL, &token, "pane/open", json!({"background": true}));
    let other = sim.token(SHELL, "other", &["run"]);
    for (token, pane, is_allowed) in [(&token, PaneId(3), true), (&token, users, false), (&other, PaneId(3), false)] {
        for (method, mut params) in [
            ("pane/read", json!({"history": true})),
            ("terminal/send", json!({"text": "x"})),
            ("pane/title", json!({"title": "x"})),
            ("tab/rename", json!({"name": "x"})),
            ("pane/wait", json!({"status": "shell"})),
        ] {
            params["paneId"] = json!(pane);
            assert_eq!(sim.inband(SHELL, token, method, params)["error"].is_null(), is_allowed, "{method} on {pane:?}");
        }
    }
}

#[test]
fn what_is_offered_is_given_only_if_it_is_ticked() {
    for (ticked, asks_again) in
        [(Caps::NONE, true), (Capability::WorkspaceRead.into(), false), (Capability::Run.into(), true)]
    {
        let mut sim = Sim::default();
        let caller = script(&mut sim, SHELL);
        sim.socket(caller, "pane/read", json!({}));
        let Question::Approval { offered, .. } = sim.dialogs()[0].question() else { panic!() };
        assert_eq!(offered.names(), ["scrollback.read", "shell.type", "workspace.read"]);
        sim.answer(Verdict::Answer(Answer::Once, ticked));
        sim.response(caller);
        assert_eq!(sim.socket(caller, "tab/list", json!({})).is_null(), asks_again);
        assert!(sim.socket(caller, "tab/new", json!({})).is_null(), "what was not offered cannot be ticked");
    }
}

#[test]
fn arranging_brings_no_pane_within_reach_unless_the_user_confirms() {
    let mut sim = Sim::default();
    let secret = sim.open("tab new");
    let token = sim.token(SHELL, "probe", &["arrange", "screen.read"]);
    for (method, params) in [
        ("pane/join", json!({"paneId": secret, "to": SHELL})),
        ("tab/synchronize", json!({})),
        ("tab/close", json!({"paneId": secret})),
    ] {
        sim.inband(SHELL, &token, method, params);
        assert!(matches!(sim.dialogs()[0].question(), Question::Confirm { .. }), "{method}");
        sim.answer(Verdict::Refuse);
        sim.typed(SHELL);
    }
    assert_eq!(sim.inband(SHELL, &token, "pane/read", json!({"paneId": secret}))["error"]["code"], -32001);
}

#[test]
fn a_permission_with_a_scope_reaches_no_further() {
    let mut sim = Sim::default();
    let caller = script(&mut sim, SHELL);
    sim.socket(
        caller,
        "ask",
        json!({"name": "probe", "caps": ["net.request@example.test:443"], "wantsPower": true, "hasTerminal": true}),
    );
    sim.decide(Answer::Always);
    sim.response(caller);
    for (url, is_allowed) in
        [("https://example.test/a", true), ("http://example.test/", false), ("https://example.test.evil.test/", false)]
    {
        assert_eq!(sim.socket(caller, "net/fetch", json!({"url": url}))["error"].is_null(), is_allowed, "{url}");
    }
    assert!(json!(sim.saved).to_string().contains("net.request@example.test:443"));
}

#[test]
fn a_confirmation_is_only_for_the_panes_that_it_named() {
    let mut sim = Sim::default();
    let (scratch, victim) = (sim.open("workspace new scratch"), sim.open("workspace new work"));
    sim.focus(SHELL);
    let token = sim.token(SHELL, "probe", &["arrange"]);
    for (method, params) in [
        ("tab/synchronize", json!({"paneId": scratch})),
        ("tab/close", json!({"paneId": scratch})),
        ("workspace/close", json!({"name": "scratch"})),
    ] {
        sim.inband(SHELL, &token, method, params);
        sim.inband(SHELL, &token, "pane/join", json!({"paneId": victim, "to": scratch}));
        sim.answer(Verdict::Confirm);
        assert!(
            payload(&bodies(&sim.typed(SHELL)))["error"]["message"].as_str().unwrap().contains("changed"),
            "{method}"
        );
        assert!(!sim.host.mux().tab_of(victim).unwrap().is_synchronized());
        sim.run(&format!("pane break {}", victim.0));
        sim.run(&format!("tab move --pane {} --workspace work", victim.0));
    }
}

#[test]
fn a_pane_that_another_restarts_is_no_longer_its_openers() {
    let mut sim = Sim::default();
    let token = sim.token(SHELL, "probe", &["run"]);
    sim.inband(SHELL, &token, "pane/open", json!({"background": true}));
    sim.inband(SHELL, &token, "pane/respawn", json!({"paneId": 2}));
    assert!(sim.inband(SHELL, &token, "pane/read", json!({"paneId": 2}))["error"].is_null());
    sim.run("pane respawn 2 -- ssh prod");
    assert_eq!(sim.inband(SHELL, &token, "pane/read", json!({"paneId": 2}))["error"]["code"], -32001);
}

#[test]
fn a_wait_ends_with_an_error_when_either_pane_leaves_the_tab() {
    for leaving in [1, 2] {
        let mut sim = Sim::default();
        let sibling = sim.open("pane split");
        let token = sim.token(SHELL, "probe", &["screen.read"]);
        sim.inband(SHELL, &token, "pane/wait", json!({"paneId": sibling, "text": "secret"}));
        sim.run(&format!("pane break {leaving}"));
        sim.output(sibling, "secret");
        assert_eq!(
            payload(&bodies(&sim.typed(SHELL)))["error"]["message"],
            "the pane has moved to another tab; ask again"
        );
    }
}
