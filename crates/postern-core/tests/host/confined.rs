//! A confined pane's questions, with the test as its warden.

use postern_confine::Want;
use postern_core::Question;
use postern_testkit::sim::Sim;
use postern_trust::{Answer, GrantChange, GrantKey, PaneId, Permission};

fn reading(path: &str) -> Permission {
    Permission::parse(&format!("files.read@{path}")).unwrap()
}

fn wants(sim: &mut Sim, pane: PaneId, path: &str) {
    let want =
        Want { permission: reading(path), folder: Some(reading(path.rsplit_once('/').unwrap().0)), caution: None };
    sim.host.pane_wants(pane, "/bin/cat".into(), want);
}

fn asked(sim: &mut Sim) -> Vec<String> {
    sim.pass(100);
    let about = |question: &Question| {
        if let Question::Access(access) = question { access.want.permission.scope.to_string() } else { panic!() }
    };
    sim.dialogs().iter().map(|dialog| about(dialog.question())).collect()
}

#[test]
fn one_question_shows_at_a_time_and_goes_when_nothing_waits_for_it() {
    let mut sim = Sim::default();
    let pane = sim.open("tab new --confined --cwd /shop");
    for path in ["/a/1", "/b/1", "/a/2"] {
        wants(&mut sim, pane, path);
    }
    assert_eq!(asked(&mut sim), ["/a"]);
    sim.host.pane_withdraws(pane, &reading("/a/1"));
    assert_eq!(asked(&mut sim), ["/a"]);
    sim.host.pane_withdraws(pane, &reading("/a/2"));
    assert_eq!(asked(&mut sim), ["/b/1"]);
    sim.run("pane split");
    sim.run(&format!("pane break {}", pane.0));
    assert_eq!(asked(&mut sim), ["/b/1"]);
    sim.as_owner("pane/close", serde_json::json!({"paneId": pane})).unwrap();
    assert!(asked(&mut sim).is_empty());
}

#[test]
fn once_is_the_panes_always_is_the_projects_and_a_revoke_reaches_every_warden() {
    let mut sim = Sim::default();
    let [first, second, elsewhere] =
        ["/shop", "/shop", "/other"].map(|folder| sim.open(&format!("tab new --confined --cwd {folder}")));
    for (path, answer) in [("/a/1", Answer::Once), ("/b/1", Answer::Always), ("/c/1", Answer::Deny)] {
        wants(&mut sim, first, path);
        assert_eq!(asked(&mut sim), [path]);
        sim.decide(answer);
        sim.host.pane_withdraws(first, &reading(path));
    }
    sim.settle();
    assert_eq!(
        (&sim.rights[&first].allowed[..], &sim.rights[&first].refused[..]),
        (&[reading("/b/1"), reading("/a/1")][..], &[reading("/c/1")][..])
    );
    assert_eq!(sim.rights[&second].allowed, [reading("/b/1")]);
    assert!(!sim.rights.contains_key(&elsewhere));
    sim.change_grants(GrantChange::Revoke(GrantKey::of_project("/shop"), None));
    sim.settle();
    assert!(sim.rights.values().all(|rights| *rights == Default::default()));
}

#[test]
fn the_saved_grant_stops_growing_where_its_file_could_no_longer_be_read() {
    let mut sim = Sim::default();
    let pane = sim.open("tab new --confined --cwd /shop");
    let full = (0..1024).map(|number| reading(&format!("/{number}"))).collect();
    sim.change_grants(GrantChange::Always(GrantKey::of_project("/shop"), postern_trust::Allowance::for_project(full)));
    wants(&mut sim, pane, "/one/more");
    asked(&mut sim);
    sim.decide(Answer::Always);
    sim.settle();
    assert_eq!(sim.host.consent().broker().saved().of_project("/shop").iter().count(), 1024);
    assert!(
        sim.rights[&pane].allowed.contains(&reading("/one/more"))
            && sim.notice().unwrap().text.contains("only for the pane")
    );
}
