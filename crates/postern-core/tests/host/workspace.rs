use crate::SHELL;
use postern_core::{Command, Direction};
use postern_testkit::output::seeded;
use postern_testkit::sim::Sim;
use postern_trust::PaneId;
use postern_vt::Size;
use proptest::prelude::*;

fn command() -> impl Strategy<Value = Command> {
    use Command::*;
    let direction = || prop::sample::select(vec![Direction::Left, Direction::Right, Direction::Up, Direction::Down]);
    let simple = vec![
        NewTab,
        NewWorkspace(None),
        CycleTab(1),
        CyclePane(-1),
        CycleWorkspace(1),
        MoveTab(-1),
        SwapPane(1),
        LastTab,
        LastPane,
        Zoom,
        Arrange(None),
        RotatePanes,
        LastWorkspace,
        BreakPane,
        SendTab(None),
        SendTab(Some(postern_core::WorkspaceId(1))),
    ];
    prop_oneof![
        4 => direction().prop_map(Split),
        2 => direction().prop_map(Focus),
        2 => (direction(), 1..90u16).prop_map(|(direction, cells)| Resize(direction, cells)),
        2 => (2..20u32).prop_map(|pane| ClosePane(PaneId(pane))),
        2 => (1..9u32).prop_map(|pane| JoinPane(PaneId(pane))),
        6 => prop::sample::select(simple),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn panes_and_dividers_tile_the_tab_and_come_back(commands in prop::collection::vec((command(), 1..100u16, 1..40u16), 0..40)) {
        let mut sim = Sim::default();
        for (command, cols, rows) in commands {
            sim.open(command);
            sim.host.resize(sim.host.front().unwrap(), Size::new(cols, rows));
            let (panes, dividers) = sim.host.front_workspace().unwrap().arrangement();
            let areas: Vec<_> = panes.iter().map(|(_, area)| *area).chain(dividers.iter().map(|divider| divider.line)).collect();
            for (x, y) in (0..=cols).step_by(3).flat_map(|x| (0..=rows).map(move |y| (x, y))) {
                prop_assert_eq!(areas.iter().filter(|area| area.contains(x, y)).count(), usize::from(x < cols && y < rows));
            }
            for (pane, area) in panes {
                prop_assert_eq!(sim.host.pane(pane).unwrap().terminal.size(), Size::new(area.width, area.height));
            }
        }
        sim.pass(1000);
        let mut next = Sim::empty();
        next.host.restore(&serde_json::from_value(serde_json::json!(sim.layout)).unwrap());
        next.pass(1000);
        prop_assert_eq!(&next.layout, &sim.layout);
        prop_assert!(next.spawned.iter().all(|spawn| spawn.command.is_empty()));
    }
}

#[test]
fn arrows_and_resizing_go_where_tmux_goes() {
    let mut sim = Sim::default();
    let (upper, lower) = (sim.open(Command::Split(Direction::Right)), sim.open(Command::Split(Direction::Down)));
    let moves = [Direction::Left, Direction::Right, Direction::Up, Direction::Up, Direction::Right];
    assert_eq!(moves.map(|direction| sim.open(Command::Focus(direction))), [SHELL, lower, upper, lower, SHELL]);
    sim.open(Command::Resize(Direction::Right, 5));
    sim.open(Command::LastPane);
    sim.open(Command::Resize(Direction::Up, 2));
    let sizes = [SHELL, upper, lower].map(|pane| sim.host.pane(pane).unwrap().terminal.size());
    assert_eq!(sizes, [Size::new(45, 23), Size::new(34, 9), Size::new(34, 13)]);
}

#[test]
fn a_synchronized_update_times_out() {
    let mut sim = Sim::default();
    sim.output(SHELL, "\x1b[?2026hhalf");
    for (wait, shown) in [(499, ""), (1, "half")] {
        sim.pass(wait);
        assert_eq!(sim.host.pane(SHELL).unwrap().terminal.row(0).text(), shown);
    }
}

#[test]
fn only_the_focused_pane_writes_the_clipboard() {
    let mut sim = Sim::default();
    let focused = sim.open(Command::Split(Direction::Right));
    for (pane, data) in [(SHELL, "bm8="), (focused, "?"), (focused, "not base64!"), (focused, "eWVz")] {
        assert_eq!(sim.output(pane, &format!("\x1b]52;c;{data}\x07")), "");
    }
    assert_eq!(sim.desktop, ["copy eWVz"]);
    assert_eq!(
        sim.host.notice().map(|notice| format!("{}: {}", notice.source, notice.text)).unwrap(),
        "pane 2 (bash): copied 3 bytes to the clipboard"
    );
}

fn tab_numbers(sim: &Sim) -> Vec<(usize, u32)> {
    sim.host.front_workspace().unwrap().tabs.iter().map(|tab| (sim.host.tab_number(tab), tab.focus().0)).collect()
}

#[test]
fn tabs_keep_their_numbers_unless_told_to_close_up() {
    for (renumber, after_closing, after_opening) in
        [(false, [(1, 1), (3, 3)], [(1, 1), (2, 4), (3, 3)]), (true, [(1, 1), (2, 3)], [(1, 1), (2, 3), (3, 4)])]
    {
        let mut sim = Sim::default();
        sim.host.configure(|settings| (settings.first_tab, settings.renumber_tabs) = (1, renumber));
        [Command::NewTab, Command::NewTab, Command::ClosePane(PaneId(2))]
            .into_iter()
            .for_each(|command| _ = sim.open(command));
        assert_eq!(tab_numbers(&sim), after_closing);
        sim.open(Command::NewTab);
        assert_eq!(tab_numbers(&sim), after_opening);
        assert_eq!(sim.open(Command::SelectTab(3)).0, after_opening[2].1);
    }
}

#[test]
fn two_workspaces_never_share_a_name() {
    let mut sim = Sim::default();
    sim.open(Command::NewWorkspace(Some("play".into())));
    for command in [Command::NewWorkspace(Some("main".into())), Command::RenameWorkspace(" main ".into())] {
        sim.host.dismiss_notice();
        sim.open(command);
        assert_eq!(sim.host.notice().unwrap().text, "there is already a workspace called main");
    }
    assert_eq!(sim.host.workspaces().iter().map(|workspace| &workspace.name).collect::<Vec<_>>(), ["main", "play"]);
    assert_eq!([0, 1].map(|_| sim.open(Command::LastWorkspace)), [SHELL, PaneId(2)]);
}
