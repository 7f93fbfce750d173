//! The order in which the loop reads.

use postern_core::{SourceKind, Turns};
use postern_testkit::output::seeded;
use postern_trust::Time;
use proptest::prelude::*;

const KEYS: u8 = 0;
const FOCUSED: u8 = 1;
const SOCKET: u8 = 2;

fn kind_of(source: u8) -> SourceKind {
    match source {
        KEYS => SourceKind::Keys,
        FOCUSED => SourceKind::FocusedPane,
        SOCKET => SourceKind::Other,
        _ => SourceKind::OtherPane,
    }
}

fn ready(sources: &[u8]) -> Turns<u8> {
    let mut turns = Turns::default();
    for source in sources {
        turns.mark_ready(*source);
    }
    turns
}

/// One turn, in which each source takes this many microseconds.
fn turn(turns: &mut Turns<u8>, now: &mut Time, each: u64) -> Vec<u8> {
    turns.begin(*now, kind_of);
    let mut served = Vec::new();
    while let Some((source, kind)) = turns.next(*now) {
        if kind == SourceKind::Keys {
            turns.note_key(*now);
        }
        served.push(source);
        *now += Time::from_micros(each);
    }
    served
}

#[test]
fn keys_and_their_echo_go_first_and_other_panes_wait_a_moment() {
    let mut turns = ready(&[5, SOCKET, 4, FOCUSED, 5, KEYS]);
    let mut now = Time::ZERO;
    assert_eq!(turn(&mut turns, &mut now, 0), [KEYS, FOCUSED, SOCKET]);
    assert_eq!(turns.timeout(now, || None), Some(Time::from_millis(1)));
    now += Time::from_millis(1);
    assert_eq!(turn(&mut turns, &mut now, 0), [5, 4]);
    assert_eq!(turns.timeout(now, || None), None);
}

#[test]
fn a_long_turn_ends_early_and_those_left_come_next() {
    let mut turns = ready(&[3, 4, 5, 6]);
    let mut now = Time::ZERO;
    assert_eq!(turn(&mut turns, &mut now, 200), [3, 4]);
    turns.mark_ready(3);
    assert_eq!(turns.timeout(now, || unreachable!()), Some(Time::ZERO));
    assert_eq!(turn(&mut turns, &mut now, 0), [5, 6, 3]);
}

#[test]
fn the_loop_pauses_only_in_a_flood_and_never_after_a_key() {
    let mut turns = ready(&[]);
    let now = Time::from_secs(1);
    assert_eq!(turns.pause(now), None);
    turns.note_output(1 << 20);
    assert!(turns.pause(now).is_some());
    turns.note_key(now);
    assert_eq!(turns.pause(now), None);
    turns.note_wait(Time::from_millis(5));
    assert_eq!(turns.pause(2 * now), None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_source_is_starved_however_busy_the_others(count in 4..40u8, each in 10..140u64) {
        let mut turns = ready(&[]);
        let mut now = Time::ZERO;
        let mut unserved: Vec<u8> = (0..count).collect();
        for _ in 0..100 * u32::from(count) {
            for source in 0..count {
                turns.mark_ready(source);
            }
            let served = turn(&mut turns, &mut now, each);
            prop_assert_eq!(served[0], KEYS);
            unserved.retain(|source| !served.contains(source));
        }
        prop_assert!(unserved.is_empty(), "{:?}", unserved);
    }
}
