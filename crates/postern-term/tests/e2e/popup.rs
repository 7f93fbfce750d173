//! Only the user can answer a trusted dialog, and only on purpose.

use crate::{attached, with_puppet};
use postern_testkit::{Puppet, eventually, on_a_quick_run, within};
use std::time::{Duration, Instant};

const HELLO: &str = "ph;id=1,name=demo,caps=notify+shell.type";
const ALLOW: &str = "\x1b[C\r";

#[test]
fn output_cannot_cover_draw_over_or_answer_it() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.send(HELLO);
    let box_of = |text: String| {
        text.lines()
            .filter_map(|line| Some(line[line.find(['╭', '│', '╰'])?..].trim_end_matches('X').to_owned()))
            .collect::<Vec<_>>()
    };
    let before = box_of(screen.dialog().text());
    puppet.print(format!(
        "\x1b[?2026h\x1b[?2026l\x1b[?1049h\x1b[2J{}\x1b[99;99HX\x1b[C\r\x1b]0;\r\x07\x1b[21t\x1b[6n",
        "X".repeat(3000)
    ));
    puppet
        .print("\x1bPtmux;\x1b\x1b]0;LEAK\x07\x1b\\\x1b_LEAK\x1b\\\x1b]1337;LEAK\x07\x1bPqLEAK\x1b\\")
        .send("pr;id=1,ok=1,granted=notify")
        .drain();
    world.run(&["pane", "send", "2", "--enter", "y"]);
    puppet.read_through("y\r");
    screen.sees("XXXX");
    assert_eq!(box_of(screen.text()), before);
    assert!(screen.text().ends_with("No program can draw on this row.") && !screen.raw().contains("LEAK"));
    assert_eq!(puppet.drain(), "");
}

#[test]
fn an_answer_in_the_first_400_ms_does_nothing() {
    let (_world, screen, mut puppet) = with_puppet();
    // On a slow machine the keys may come too late to show anything, and then the round is played again.
    let in_time = (1..20).any(|round| {
        let asked = Instant::now();
        puppet.send(&format!("ph;id=1,name=round{round}"));
        let (x, y) = screen.find("Allow once");
        std::thread::sleep(Duration::from_millis(100));
        screen.send(format!("{ALLOW}\x1b[<0;{x};{0}M\x1b[<0;{x};{0}m\x1b[27u", y + 1));
        let answered = !puppet.drain().is_empty();
        let in_time = asked.elapsed() < Duration::from_millis(390);
        assert!(!(in_time && answered));
        if in_time {
            screen.dialog().sees("▸Deny◂");
        } else {
            if !answered {
                screen.choose("Allow once");
                puppet.reply();
            }
            screen.loses("Allow once");
        }
        in_time
    });
    assert!(in_time);
    assert_eq!(puppet.drain(), "");
}

#[test]
fn keys_move_confirm_and_refuse_and_nothing_else_answers() {
    let (_world, screen, mut puppet) = with_puppet();
    puppet.send(HELLO);
    screen.dialog().sees("[ Never ]  [▸Deny◂]  [ Allow once ]  [ Always ]");
    screen.deafens(&format!("\x1b[200~{ALLOW}y\r\x1b[201~y1a \x02d{ALLOW}"));
    screen.dialog().sees("▸Deny◂");
    assert_eq!(puppet.drain(), "", "no key reached the pane, and none answered");
    screen.send("\x1b");
    assert!(puppet.reply().contains("denied by the user"));
    screen.loses("POSTERN");
    puppet.send(HELLO);
    screen.dialog().send("\x1b[D\x1b[D\x1b[C\x1b[C").sees("▸Allow once◂").send("\rleft over");
    assert_eq!(puppet.reply(), "pr;id=1,ok=1,granted=notify+shell.type");
}

#[test]
fn typing_through_a_request_loses_no_key_and_grants_nothing() {
    on_a_quick_run(|| {
        let (_world, screen, mut puppet) = with_puppet();
        let mut last_key = Instant::now();
        screen.send("x");
        puppet.read_through("x");
        puppet.send(HELLO).drain();
        for keys in ["ls\r", "\x1b[C\r", "yes", "\x1b[C\x1b[C\r"].into_iter().cycle().take(16) {
            std::thread::sleep(Duration::from_millis(80));
            let before = std::mem::replace(&mut last_key, Instant::now());
            screen.send(keys);
            let typed = eventually("the keys, or the dialog", || {
                Some(puppet.drain()).filter(|typed| !typed.is_empty() || screen.text().contains("Deny"))
            });
            // After a second's pause the dialog is right to open.
            within(Duration::from_millis(950), before)?;
            assert_eq!(if typed == keys { typed } else { typed + &puppet.read_through(&keys[keys.len() - 1..]) }, keys);
        }
        screen.dialog().sees("▸Deny◂");
        assert_eq!(puppet.drain(), "");
        Some(())
    });
}

#[test]
fn it_is_whole_when_the_asking_pane_is_one_row_high() {
    let (world, screen) = attached();
    let mut puppet = Puppet::in_split(&world);
    screen
        .prefix(&"\x1b[1;3B".repeat(3))
        .until("the divider to move", |terminal| terminal.row(21).text().starts_with('─'));
    assert_eq!(puppet.print("\x1b[18t").read_through("t"), "\x1b[8;1;80t");
    puppet.send(HELLO);
    screen
        .dialog()
        .sees("╭─ Plugin request")
        .sees("Type and press Enter in this tab")
        .sees("[ Always ]")
        .sees("Esc refuse ─╯");
}

#[test]
fn on_a_small_screen_it_must_be_scrolled_through_or_cannot_be_allowed() {
    let (_world, screen, mut puppet) = with_puppet();
    screen.resize(60, 10);
    puppet.send("ph;id=1,name=demo,caps=notify+panes.read+run");
    screen.dialog().sees("more lines to read before you can allow").send(ALLOW).sees("▸Allow once◂");
    screen.resize(15, 6);
    screen.sees("Too small").send("\r");
    screen.resize(60, 10);
    screen.sees("more lines to read");
    assert_eq!(puppet.drain(), "");
    while !screen.text().contains("more above") {
        let before = screen.text();
        screen.send("\x1b[6~").until("a scroll", |terminal| {
            !before.contains(&terminal.row(1).text()) || !before.contains(&terminal.row(6).text())
        });
    }
    screen.send("\r");
    assert!(puppet.reply().contains("ok=1"));
}

#[test]
fn a_request_from_another_tab_or_with_no_client_marks_its_tab_and_waits() {
    let (world, screen, mut puppet) = with_puppet();
    screen.prefix("d").closes();
    assert_eq!(puppet.send(HELLO).drain(), "");
    world.tab("cat");
    let screen = world.attach();
    screen.sees("1:python3  !").sees("1 waiting: C-b a");
    assert!(!screen.text().contains("Plugin request"));
    screen.prefix("a").choose("Allow once");
    assert!(puppet.reply().contains("ok=1"));
}

#[test]
fn it_closes_when_the_asker_goes() {
    let (world, screen) = attached();
    let mut puppet = Puppet::start(&world, "puppet.py", |command| world.enter("1", command));
    puppet.send(HELLO);
    screen.dialog();
    drop(puppet);
    screen.loses("Plugin request").send("echo still$((1+1))\r").sees("still2");
    assert!(!screen.text().contains("Fz"));
}

#[test]
fn the_askers_text_is_shown_as_text() {
    let (world, screen) = attached();
    let mut puppet = Puppet::start(&world, "a\u{202e}\x1b[2Jb.py", |command| {
        drop(world.run(&[&["tab", "new", "--"], &command.split(' ').collect::<Vec<_>>()[..]].concat()));
    });
    puppet.send(HELLO);
    screen.dialog().sees(r"a\u{202e}\u{1b}[2Jb.py");
}

#[test]
fn of_nested_posterns_the_innermost_answers() {
    let (world, screen) = attached();
    let inner = crate::world();
    world.enter(
        "1",
        &format!("POSTERN_HOME='{}' postern -- sh -c 'postern ask demo notify; cat'", inner.home().display()),
    );
    screen.choose("Always").sees("granted: notify");
    inner.prints(&["grants", "list"], "fuzzball:demo");
    assert!(world.list(&["grants", "list"]).is_empty());
}
