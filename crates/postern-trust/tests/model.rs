//! The broker against a plain model: a list of what the user has allowed and not taken back.

use postern_trust::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const CAPS: [Capability; 4] =
    [Capability::Notify, Capability::ScreenRead, Capability::PanesRead, Capability::ShellType];

#[derive(Clone, Debug)]
enum Step {
    Request(Asker, Caps, bool),
    Answer(usize, Answer),
    Revoke(Asker, Option<Caps>),
    Never(Asker),
    Bye(Asker),
    CloseTab(u32),
}

fn place(tab: u32, pane: u32) -> Place {
    Place { tab: TabId(tab), pane: PaneId(2 * tab + pane) }
}

fn askers() -> Vec<Asker> {
    let key = |print: &&str| HostKey { kind: "ED25519".into(), fingerprint: (*print).into(), is_authority: false };
    let host =
        |keys: &[&str]| Origin::Remote(HostIdentity { address: "u@h:22".into(), keys: keys.iter().map(key).collect() });
    let agent =
        |project: &str| Program::Agent { title: "Codex".into(), command: "codex".into(), project: project.into() };
    let relay = |pid| Origin::Unidentified { process: ProcessId { pid, started: 0 }, via: "tmux".into() };
    let sources = [
        (Origin::Local, Some(Program::User)),
        (Origin::Local, Some(Program::Command("one".into()))),
        (Origin::Local, Some(agent("/a"))),
        (Origin::Local, Some(agent("/b"))),
        (Origin::Local, Some(Program::Unnamed(Unnamed::Pipeline(ProcessId::default())))),
        (host(&["SHA256:a"]), None),
        (host(&["SHA256:a", "SHA256:b"]), None),
        (host(&["SHA256:b"]), None),
        (relay(1), None),
        (relay(2), None),
    ];
    let mut askers = Vec::new();
    for (origin, program) in sources {
        for (name, tab) in [("a", 0), ("a", 1), ("b", 0)] {
            let program = program.clone();
            askers.push(Asker {
                name: name.into(),
                origin: origin.clone(),
                program,
                place: Some(place(tab, 0)),
                confined: None,
            });
        }
    }
    // The first few again, in a confined pane.
    let confinement = postern_trust::Confinement { project: Some("/a".into()), ..Default::default() };
    let confined = Some(postern_trust::Confined { pane: place(0, 0).pane, confinement: confinement.into() });
    askers.extend(askers.clone().into_iter().take(9).map(|asker| Asker { confined: confined.clone(), ..asker }));
    askers
}

fn step() -> impl Strategy<Value = Step> {
    let asker = || prop::sample::select(askers());
    let caps = || prop::sample::subsequence(CAPS.to_vec(), 0..3).prop_map(Caps::from_iter);
    let answer = prop::sample::select(vec![
        Answer::Never,
        Answer::Deny,
        Answer::Once,
        Answer::Once,
        Answer::Always,
        Answer::Always,
    ]);
    prop_oneof![
        10 => (asker(), caps(), any::<bool>()).prop_map(|(asker, caps, power)| Step::Request(asker, caps, power)),
        8 => (0..8usize, answer).prop_map(|(index, answer)| Step::Answer(index, answer)),
        2 => (asker(), prop::option::of(caps())).prop_map(|(asker, caps)| Step::Revoke(asker, caps)),
        1 => asker().prop_map(Step::Never),
        1 => asker().prop_map(Step::Bye),
        1 => (0..2u32).prop_map(Step::CloseTab),
    ]
}

struct Consent {
    asker: Asker,
    capability: Capability,
    saved: bool,
}

fn key(asker: &Asker) -> GrantKey {
    GrantKey::new(&asker.origin, &asker.name).unwrap_or_else(|| GrantKey::local(&asker.name))
}

fn same_source(a: &Asker, b: &Asker) -> bool {
    (&a.name, &a.origin, &a.confined) == (&b.name, &b.origin, &b.confined)
}

fn allowed(broker: &Broker, asker: &Asker, need: Need, target: Place) -> Option<Capability> {
    let principal = Principal::Guest { asker: asker.clone(), asked: Caps::ALL.into() };
    broker
        .check(&principal, need, Some(postern_trust::Target { place: target, was_opened_by_caller: false }))
        .ok()
        .flatten()
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_call_succeeds_without_a_live_grant_that_covers_it(steps in prop::collection::vec(step(), 0..60)) {
        let (mut broker, mut consents, mut never) = (Broker::default(), Vec::<Consent>::new(), Vec::<String>::new());
        for step in steps {
            match step {
                Step::Request(asker, caps, power) => {
                    let decision = broker.request(&asker, caps.into(), power);
                    prop_assert_eq!(decision == Decision::Blocked, never.contains(&asker.name));
                    if decision == Decision::Granted && power {
                        prop_assert!(broker.held(&asker).is_some_and(|held| held.covers(&caps.into())));
                        let unidentified = matches!(asker.origin, Origin::Unidentified { .. });
                        prop_assert!(!unidentified);
                    }
                }
                Step::Answer(index, answer) => {
                    let Some(request) = broker.waiting().get(index).cloned() else { continue };
                    let offered = request.answers().contains(&answer);
                    let (granted, _) = broker.answer(request.id, answer, Caps::NONE);
                    prop_assert_eq!(granted, offered && matches!(answer, Answer::Once | Answer::Always));
                    if offered && answer == Answer::Never {
                        never.push(request.asker.name.clone());
                    }
                    for capability in request.caps.everywhere().iter().filter(|_| granted) {
                        consents.push(Consent { asker: request.asker.clone(), capability, saved: answer == Answer::Always });
                    }
                }
                Step::Revoke(asker, caps) => {
                    broker.apply(&GrantChange::Revoke(key(&asker), caps.map(Into::into)));
                    consents.retain(|old| key(&old.asker) != key(&asker) || caps.is_some_and(|caps| !caps.has(old.capability)));
                    never.retain(|name| caps.is_some() || GrantKey::local(name) != key(&asker));
                }
                Step::Never(asker) => {
                    broker.apply(&GrantChange::Never(GrantKey::local(&asker.name)));
                    never.push(asker.name);
                }
                Step::Bye(asker) => {
                    broker.bye(&asker);
                    prop_assert_eq!(broker.held(&asker), None);
                    consents.retain(|old| old.saved || !same_source(&old.asker, &asker) || old.asker.tab() != asker.tab());
                }
                Step::CloseTab(tab) => {
                    broker.close_tab(TabId(tab));
                    consents.retain(|old| old.saved || old.asker.tab() != Some(TabId(tab)));
                }
            }
            broker.take_settled();
            for asker in askers() {
                let own = asker.place.unwrap();
                prop_assert!(broker.waiting().iter().filter(|request| request.asker.tab() == asker.tab()).count() <= 4);
                for need in [Need::Holding(Capability::Notify), Need::ReadScreen, Need::Type] {
                    for target in [own, place(own.tab.0, 1), place(1 - own.tab.0, 0)] {
                        let Some(used) = allowed(&broker, &asker, need, target) else { continue };
                        prop_assert!(!never.contains(&asker.name));
                        let consented = consents.iter().any(|consent| {
                            same_source(&consent.asker, &asker)
                                && (&consent.asker.program, consent.capability) == (&asker.program, used)
                                && (consent.saved || consent.asker.tab() == asker.tab())
                        });
                        prop_assert!(consented);
                        if matches!(used, Capability::ScreenRead | Capability::ShellType) {
                            prop_assert!(target == own || asker.origin == Origin::Local && target.tab == own.tab);
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn what_leaves_the_file_leaves_the_running_broker() {
    let (mut broker, asker) = (Broker::default(), &askers()[3]);
    let Decision::Ask(id) = broker.request(asker, CAPS[0].into(), true) else { panic!("nothing is granted yet") };
    broker.answer(id, Answer::Always, Caps::NONE);
    broker.replace_saved(broker.saved().clone());
    assert_eq!(broker.held(asker), Some(CAPS[0].into()));
    broker.replace_saved(SavedGrants::default());
    assert_eq!(broker.held(asker), None);
}

#[test]
fn every_capability_parses_from_its_name() {
    assert!(
        Capability::all()
            .all(|capability| Capability::parse(capability.name()) == Some((capability, capability.name())))
    );
    assert_eq!(Capability::parse("network"), Some((Capability::NetRequest, "network")));
}

#[test]
fn hidden_characters_are_made_visible_and_emoji_are_not_broken() {
    assert_eq!(visible("a\x1b[2J\n\u{202e}b\u{200d}\u{e0041}"), r"a\u{1b}[2J\n\u{202e}b\u{200d}\u{e0041}");
    assert_eq!(visible("👩‍🚀 ❤\u{fe0f}\u{200d}🔥 é"), "👩‍🚀 ❤\u{fe0f}\u{200d}🔥 é");
    assert_eq!(visible("❤\u{fe0f}\u{fe01}\u{fe02}"), "❤\u{fe0f}\u{fe01}\\u{fe02}");
}
