//! Random operations from several views. After each, the state is sound, and the events alone tell what it is.

use postern_base::{PaneId, TabId, Time};
use postern_mux::{
    Direction, Event, Loss, Mux, NewWorkspace, Options, Placement, Result, Share, Split, ViewId, WorkspaceId,
};
use postern_vt::Size;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::{BTreeMap, BTreeSet};

/// An operation's number, and the numbers from which its targets and amounts are picked.
type Step = (u8, usize, usize, u16, u16);

/// What a listener knows who has heard every event, and looks at the mux only where one tells it to.
#[derive(Debug, Default, PartialEq)]
struct Told {
    workspaces: BTreeSet<WorkspaceId>,
    tabs: BTreeMap<TabId, WorkspaceId>,
    panes: BTreeMap<PaneId, (TabId, Size)>,
    attached: BTreeSet<ViewId>,
    keyboard: Option<PaneId>,
}

impl Told {
    fn hear(&mut self, event: &Event) {
        match *event {
            Event::WorkspaceOpened(id) => assert!(self.workspaces.insert(id)),
            Event::WorkspaceClosed(id) => assert!(self.workspaces.remove(&id)),
            Event::TabOpened(id, workspace) => assert!(self.tabs.insert(id, workspace).is_none()),
            Event::TabMoved(id, workspace) => assert!(self.tabs.insert(id, workspace).is_some()),
            Event::TabClosed(id) => assert!(self.tabs.remove(&id).is_some()),
            Event::PaneOpened(id, tab) => assert!(self.panes.insert(id, (tab, Size::new(1, 1))).is_none()),
            Event::PaneMoved(id, tab) => self.panes.get_mut(&id).unwrap().0 = tab,
            Event::PaneResized(id, size) => self.panes.get_mut(&id).unwrap().1 = size,
            Event::PaneClosed(id) => assert!(self.panes.remove(&id).is_some()),
            Event::ViewAttached(id) => assert!(self.attached.insert(id)),
            Event::ViewDetached(id) => assert!(self.attached.remove(&id)),
            Event::KeyboardMoved { from, to } => assert_eq!(std::mem::replace(&mut self.keyboard, to), from),
            _ => {}
        }
    }

    fn of(mux: &Mux) -> Self {
        Self {
            workspaces: mux.workspaces().map(|workspace| workspace.id()).collect(),
            tabs: mux.workspaces().flat_map(|one| one.tabs().iter().map(|tab| (*tab, one.id()))).collect(),
            panes: mux.panes().map(|pane| (pane.id(), (pane.place().tab, pane.terminal().size()))).collect(),
            attached: mux.views().iter().filter(|view| view.is_attached()).map(|view| view.id()).collect(),
            keyboard: mux.active_pane().filter(|_| mux.active_view().is_attached()),
        }
    }
}

/// The pane that each view types in.
fn typists(mux: &Mux) -> BTreeMap<ViewId, PaneId> {
    mux.views().iter().filter_map(|view| Some((view.id(), mux.tab_shown_in(view.id()).ok()?.focus()))).collect()
}

fn apply(mux: &mut Mux, (operation, first, second, cols, rows): Step) -> Result<()> {
    let panes: Vec<PaneId> = mux.panes().map(|pane| pane.id()).chain([PaneId(999)]).collect();
    let (pane, other) = (panes[first % panes.len()], panes[second % panes.len()]);
    let view = mux.views()[second % mux.views().len()].id();
    let side = [Direction::Left, Direction::Right, Direction::Up, Direction::Down][usize::from(rows % 4)];
    let share = [Share::Half, Share::Cells(cols / 3), Share::Percent(cols)][usize::from(cols % 3)];
    let tab = mux.tab_of(pane).map(|tab| tab.id());
    let workspace = mux.workspace_of(other).map(|workspace| workspace.id());
    let size = Size::new(cols, rows);
    match operation {
        0..4 => mux.open(Placement::Split(Split { of: pane, side, share }), "/a".into(), "").map(drop),
        4..6 => mux.open(Placement::Tab(workspace?), "/b".into(), "named").map(drop),
        6 | 7 => mux.open(Placement::Workspace(NewWorkspace::default()), "/c".into(), "").map(drop),
        8 => mux.close(pane),
        9 => mux.lose(pane, Loss::Unexplained, Time::ZERO),
        10 => mux.select(pane),
        11 => mux.show(view, pane),
        12 => mux.choose(view, pane),
        13 => mux.attach(size, Some(pane).filter(|_| cols % 2 == 0)).map(drop),
        14 => mux.detach(view),
        15 => mux.use_view(view),
        16 => mux.resize_view(view, size),
        17 => mux.resize(pane, Some(cols / 2), Some(rows / 2).filter(|_| cols % 2 == 0)),
        18 => mux.move_edge(pane, side, cols),
        19 => mux.set_zoomed(tab?, cols % 3 > 0),
        20 => mux.apply_preset(tab?, None),
        21 => mux.rotate(tab?),
        22 => mux.swap(pane, other),
        23 => mux.join(pane, Split { of: other, side, share }),
        24 => mux.break_out(pane).map(drop),
        25 => mux.renumber_tab(tab?, usize::from(rows % 6)),
        26 => mux.send_tab(tab?, workspace?),
        27 => mux.send_tab_to_new_workspace(tab?, None).map(drop),
        _ => mux.set_synchronized(tab?, Some(&panes[..]).filter(|_| cols % 2 == 0)),
    }
}

fn check_invariants(mux: &Mux) {
    let mut placed = Vec::new();
    for workspace in mux.workspaces() {
        let numbers: Vec<usize> = mux.tabs_in(workspace).map(|tab| mux.tab_number(tab)).collect();
        assert!(numbers.is_sorted_by(|a, b| a < b) && workspace.tabs().contains(&workspace.current_tab()));
        assert_eq!(mux.workspace_named(workspace.name()).unwrap().id(), workspace.id());
        for tab in mux.tabs_in(workspace) {
            assert!(
                tab.workspace() == workspace.id() && tab.panes_typed_in().iter().all(|pane| tab.panes().contains(pane))
            );
            for (id, area) in tab.areas() {
                let pane = mux.pane(id).unwrap();
                assert_eq!((pane.place().tab, pane.terminal().size()), (tab.id(), Size::new(area.width, area.height)));
                placed.push(id);
            }
            let areas = tab.visible_areas().into_iter().map(|(_, area)| area);
            let parts: Vec<_> = areas.chain(tab.visible_borders().iter().map(|border| border.line)).collect();
            let Size { cols, rows } = tab.size();
            for (x, y) in (0..=cols).step_by(7).flat_map(|x| (0..=rows).step_by(2).map(move |y| (x, y))) {
                assert_eq!(parts.iter().filter(|part| part.contains(x, y)).count(), usize::from(x < cols && y < rows));
            }
            if let Some(viewer) = mux.viewers(tab.id()).last() {
                assert_eq!(tab.size(), viewer.size());
            }
        }
    }
    placed.sort();
    assert_eq!(placed, mux.panes().map(|pane| pane.id()).collect::<Vec<_>>());
    assert_eq!(typists(mux).len(), if placed.is_empty() { 0 } else { mux.views().len() });
}

fn config() -> ProptestConfig {
    ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_state_is_sound_and_the_events_agree_with_it(
        steps in prop::collection::vec((0..29u8, 0..99usize, 0..99usize, 1..100u16, 1..40u16), 0..70),
        renumber_tabs: bool,
    ) {
        let mut mux = Mux::default();
        mux.set_options(Options { renumber_tabs, ..Options::default() });
        let mut told = Told::default();
        for step in steps {
            let (saved, typists_before, in_use) = (mux.layout_to_save(), typists(&mux), mux.active_pane());
            let typed_in = |mux: &Mux| mux.tab_shown_in(mux.active_view().id()).map(|tab| tab.panes_typed_in()).unwrap_or_default();
            let typed_in_before = typed_in(&mux);
            let outcome = apply(&mut mux, step);
            let events = mux.take_events();
            prop_assert!(outcome.is_ok() || events.is_empty(), "it failed, and yet: {:?}", events);
            for event in &events {
                told.hear(event);
            }
            prop_assert_eq!(&told, &Told::of(&mux));
            prop_assert!(mux.layout_to_save() == saved || events.iter().any(Event::bears_on_saved_layout));
            for (view, pane) in typists(&mux) {
                prop_assert!(typists_before.get(&view) == Some(&pane) || events.contains(&Event::ViewFocused(view, pane)));
            }
            let may_move_keys = (8..16).contains(&step.0) || in_use.is_none();
            prop_assert!(may_move_keys || mux.active_pane() == in_use, "opening and arranging leave the keys where they go");
            prop_assert!(may_move_keys || step.0 == 28 || typed_in(&mux).iter().all(|pane| typed_in_before.contains(pane)));
            check_invariants(&mux);
        }
        let saved = mux.layout_to_save();
        let mut next = Mux::default();
        next.restore(&serde_json::from_value(serde_json::json!(saved)).unwrap());
        check_invariants(&next);
        prop_assert!(next.panes().len() >= mux.panes().len());
        if next.panes().len() == mux.panes().len() {
            prop_assert_eq!(next.layout_to_save(), saved);
        }
    }
}
