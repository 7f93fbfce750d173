//! A world that fails, and whose jobs end in any order.

use crate::SHELL;
use postern_core::Exit;
use postern_plugin::registry::PluginChange;
use postern_testkit::output::seeded;
use postern_testkit::sim::Sim;
use postern_trust::{Answer, Capability, GrantChange, GrantKey, PaneId};
use proptest::prelude::*;
use serde_json::json;

fn restored_panes(sim: &Sim) -> usize {
    let mut next = Sim::empty();
    next.host.restore(&sim.layout);
    next.settle();
    next.spawned.len()
}

#[derive(Clone, Debug)]
enum Step {
    Never(u8),
    Lift(u8),
    Reload,
    FillDisk(bool),
    EndJob(usize),
    Pass(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (0..3u8).prop_map(Step::Never),
        (0..3u8).prop_map(Step::Lift),
        Just(Step::Reload),
        any::<bool>().prop_map(Step::FillDisk),
        (0..4usize).prop_map(Step::EndJob),
        (0..3000u64).prop_map(Step::Pass),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_users_last_word_is_in_force_at_once_and_on_disk_in_the_end(steps in prop::collection::vec(step(), 0..30)) {
        let mut sim = Sim::default();
        let mut expected = postern_trust::SavedGrants::default();
        let key = |number: u8| GrantKey::local(&format!("n{number}"));
        sim.hold();
        for step in steps {
            let mut change = |change: GrantChange| {
                expected.apply(&change);
                sim.change_grants(change);
            };
            match step {
                Step::Never(number) => change(GrantChange::Never(key(number))),
                Step::Lift(number) => change(GrantChange::Revoke(key(number), None)),
                Step::Reload => sim.host.reload_grants(),
                Step::FillDisk(is_full) => sim.troubles.disk_is_full = is_full,
                Step::EndJob(index) if index < sim.held() => sim.let_go(index),
                Step::EndJob(_) => {}
                Step::Pass(milliseconds) => sim.pass(milliseconds),
            }
            prop_assert_eq!(sim.host.consent().broker().saved(), &expected);
        }
        sim.troubles.disk_is_full = false;
        sim.release();
        sim.pass(5000);
        prop_assert_eq!(&sim.saved, &expected);
    }
}

#[test]
fn a_stop_exits_only_once_the_layout_is_saved_or_the_disk_has_had_its_time() {
    for disk_answers in [true, false] {
        let mut sim = Sim::default();
        sim.open("tab new");
        sim.hold();
        let owner = sim.owner();
        sim.socket(owner, "server/stop", json!({}));
        sim.pass(4999);
        assert!(!sim.has_exited);
        if disk_answers {
            sim.release();
            assert_eq!(restored_panes(&sim), 2);
        }
        sim.pass(1);
        assert!(sim.has_exited);
        assert_eq!(sim.response(owner)["error"].is_null(), disk_answers);
    }
}

#[test]
fn how_a_shell_ends_in_a_shutdown_makes_no_difference() {
    for exit in [Exit::Code(0), Exit::Code(1), Exit::Code(129), Exit::Signal(1), Exit::Signal(9)] {
        let mut sim = Sim::default();
        let others = ["tab new", "tab new"].map(|command| sim.open(command));
        for pane in others {
            sim.host.pane_exited(pane, exit);
            sim.pass(3000);
        }
        sim.host.shut_down();
        sim.settle();
        assert_eq!(restored_panes(&sim), 3, "{exit:?}");
    }
}

#[test]
fn a_command_that_ends_by_itself_leaves_the_layout() {
    let mut sim = Sim::default();
    let owner = sim.owner();
    sim.socket(owner, "pane/open", json!({"command": ["make"]}));
    sim.host.pane_exited(PaneId(2), Exit::Code(2));
    sim.pass(3000);
    assert_eq!(restored_panes(&sim), 1);
}

#[test]
fn a_restore_that_falls_short_loses_no_pane_from_the_saved_layout() {
    let mut sim = Sim::default();
    for command in ["pane split --right", "tab new", "workspace new"] {
        sim.open(command);
    }
    sim.pass(1000);
    for programs in 0..4 {
        let mut next = Sim::empty();
        next.troubles.programs_left = Some(programs);
        next.host.restore(&sim.layout);
        next.pass(1000);
        assert_eq!(restored_panes(&next), 4, "with {programs} programs");
        assert!(next.notice().unwrap().text.contains("could not be restored"));
    }
}

#[test]
fn a_pane_that_cannot_start_is_an_error_and_leaves_no_trace() {
    let mut sim = Sim::default();
    let owner = sim.owner();
    sim.troubles.missing.push("/gone".into());
    assert_eq!(sim.socket(owner, "pane/open", json!({"cwd": "/gone"}))["error"]["code"], -32602);
    sim.troubles.programs_left = Some(0);
    assert_eq!(sim.socket(owner, "pane/open", json!({"split": "down"}))["error"]["code"], -32002);
    assert_eq!(sim.host.mux().panes().map(|pane| pane.id()).collect::<Vec<_>>(), [SHELL]);
}

#[test]
fn a_cancelled_call_does_nothing_more_at_whatever_step_it_was() {
    let prompt = json!({"text": "x".repeat(70_000), "target": "newTab"});
    for steps in 0..3 {
        let mut sim = Sim::default();
        sim.pass(2000);
        let owner = sim.owner();
        sim.hold();
        sim.socket(owner, "prompt/inject", prompt.clone());
        for _ in 0..steps {
            sim.let_go(0);
        }
        sim.host.socket_line(owner, br#"{"method":"cancel","params":{"id":1}}"#);
        sim.release();
        assert!(sim.host.desk().pane(PaneId(2)).is_none() && sim.response(owner).is_null(), "after {steps} steps");
    }
}

#[test]
fn a_prompt_whose_folder_is_missing_goes_through_send_to() {
    let mut sim = Sim::default();
    let plugin = sim.plugin("probe", json!({"permissions": ["prompt.inject"]}));
    sim.troubles.missing.push("/gone".into());
    let result =
        sim.call(plugin, "prompt/inject", json!({"text": "a b", "target": "newTab", "cwd": "/gone"}))["result"].take();
    assert!(result["status"] == "asked" && result["note"].as_str().unwrap().contains("no such folder"), "{result}");
    assert_eq!(sim.spawned.len(), 1);
}

#[test]
fn the_audit_says_which_way_a_permission_went() {
    let mut sim = Sim::default();
    sim.plugin("probe", json!({"permissions": ["run"]}));
    let caps = Capability::Run.into();
    sim.change_plugin(PluginChange::Revoke { id: "probe".into(), caps });
    sim.change_plugin(PluginChange::GiveBack { id: "probe".into(), caps });
    sim.fuzzball(SHELL, "ph;id=1,name=pest");
    sim.decide(Answer::Never);
    sim.change_grants(GrantChange::Revoke(GrantKey::local("pest"), None));
    sim.settle();
    let said: Vec<_> = sim.audit.iter().map(|record| (record.action.as_str(), record.allowed)).collect();
    assert_eq!(said, [("revoke", false), ("give back", true), ("request: never", false), ("lift never", true)]);
}
