use crate::SHELL;
use postern_testkit::sim::Sim;
use postern_trust::PaneId;
use postern_vt::Size;

#[test]
fn arrows_and_resizing_go_where_tmux_goes() {
    let mut sim = Sim::default();
    let (upper, lower) = (sim.open("pane split --right"), sim.open("pane split --down"));
    let moves = ["left", "right", "up", "up", "right"];
    assert_eq!(moves.map(|side| sim.open(&format!("pane focus --{side}"))), [SHELL, lower, upper, lower, SHELL]);
    for line in ["pane resize --right --by 5", "pane focus --last", "pane resize --up --by 2"] {
        sim.run(line);
    }
    let sizes = [SHELL, upper, lower].map(|pane| sim.host.mux().pane(pane).unwrap().terminal().size());
    assert_eq!(sizes, [Size::new(45, 23), Size::new(34, 9), Size::new(34, 13)]);
}

#[test]
fn a_synchronized_update_times_out() {
    let mut sim = Sim::default();
    sim.output(SHELL, "\x1b[?2026hhalf");
    for (wait, shown) in [(499, ""), (1, "half")] {
        sim.pass(wait);
        assert_eq!(sim.host.mux().pane(SHELL).unwrap().terminal().row(0).text(), shown);
    }
}

#[test]
fn only_the_focused_pane_writes_the_clipboard() {
    let mut sim = Sim::default();
    let focused = sim.open("pane split --right");
    for (pane, data) in [(SHELL, "bm8="), (focused, "?"), (focused, "not base64!"), (focused, "eWVz")] {
        assert_eq!(sim.output(pane, &format!("\x1b]52;c;{data}\x07")), "");
    }
    assert_eq!(sim.desktop, ["copy eWVz"]);
    assert_eq!(
        sim.notice().map(|notice| format!("{}: {}", notice.source, notice.text)).unwrap(),
        "pane 2 (bash): copied 3 bytes to the clipboard"
    );
}

fn tab_numbers(sim: &Sim) -> Vec<(usize, u32)> {
    let mux = sim.host.mux();
    mux.tabs_in(mux.workspace_of(sim.focused()).unwrap()).map(|tab| (mux.tab_number(tab), tab.focus().0)).collect()
}

#[test]
fn tabs_keep_their_numbers_unless_told_to_close_up() {
    for (renumber, after_closing, after_opening) in
        [(false, [(1, 1), (3, 3)], [(1, 1), (2, 4), (3, 3)]), (true, [(1, 1), (2, 3)], [(1, 1), (2, 3), (3, 4)])]
    {
        let mut sim = Sim::default();
        sim.host.configure(|settings| (settings.mux.first_tab, settings.mux.renumber_tabs) = (1, renumber));
        for line in ["tab new", "tab new", "pane close 2"] {
            sim.run(line);
        }
        assert_eq!(tab_numbers(&sim), after_closing);
        sim.open("tab new");
        assert_eq!(tab_numbers(&sim), after_opening);
        assert_eq!(sim.open("tab select 3").0, after_opening[2].1);
    }
}

#[test]
fn two_workspaces_never_share_a_name() {
    let mut sim = Sim::default();
    sim.run("workspace new play");
    for line in ["workspace new main", "workspace rename ' main '"] {
        sim.host.dismiss_notice(sim.view());
        sim.run(line);
        assert_eq!(sim.notice().unwrap().text, "there is already a workspace of that name");
    }
    assert_eq!(sim.host.mux().workspaces().map(|workspace| workspace.name()).collect::<Vec<_>>(), ["main", "play"]);
    assert_eq!([0, 1].map(|_| sim.open("workspace switch --last")), [SHELL, PaneId(2)]);
}
