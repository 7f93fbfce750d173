//! What programs and the user's terminal get from each other through Postern.

use crate::{attached, with_puppet, world};
use postern_testkit::{Puppet, Screen, on_a_quick_run, within};
use postern_vt::Color;
use std::time::{Duration, Instant};

#[test]
fn vim_and_less_look_the_same_as_outside() {
    let world = world();
    world.write(
        "sample.rs",
        (0..200).map(|n| format!("fn f{n}() {{ // é 漢字 {}\n}}\n", "long ".repeat(n % 30))).collect::<String>(),
    );
    for (program, steps) in [
        (
            &["vim", "-u", "DEFAULTS", "-i", "NONE", "-n", "+set noruler", "sample.rs"][..],
            &[("", "f3()"), ("\x06\x05\x05", "f12()"), (":vsplit\r", "|"), ("Gonew\x1b:set nu\r", "401")][..],
        ),
        (&["less", "sample.rs"], &[("", "f3()"), ("/f150\r", "f151"), ("b", "f145")]),
    ] {
        let mut outside = world.program(program[0]);
        outside.args(&program[1..]);
        let (outside, inside) =
            (Screen::spawn(outside, 80, 23), world.attach_with(&[&["--"], program].concat(), 80, 24));
        for (keys, shown) in steps {
            [&outside, &inside].iter().for_each(|screen| _ = screen.send(keys).sees(shown));
            let same = || {
                outside.look(|theirs| {
                    inside.look(|ours| {
                        (0..23).all(|y| ours.row(y).looks_like(theirs.row(y))) && ours.cursor() == theirs.cursor()
                    })
                })
            };
            postern_testkit::eventually(&format!("{program:?} after {keys:?}"), || same().then_some(()));
        }
    }
}

#[test]
fn top_runs_and_names_its_tab() {
    let (_world, screen) = attached();
    screen.send("top\r").sees("load average").sees("0:top").send("q").sees("0:bash");
}

#[test]
fn modified_keys_the_mouse_and_focus_arrive_as_asked_for() {
    let (world, screen) = attached();
    world.run(&["pane", "split", "--right", "--background"]);
    let mut puppet = Puppet::in_split(&world);
    for (modes, sent, read) in [
        ("", "\x1b[13;2u\x1b[99;5ux\x1b[120;1:3u", "\r\x03x"),
        ("\x1b[>4;2m", "\x1b[13;2u", "\x1b[27;2;13~"),
        ("\x1b[>3u", "\x1b[27;2;13~x\x1b[120;1:3u\x02\x1b[98;5:3ur\x1b[114;1:3u", "\x1b[13;2ux\x1b[120;1:3u"),
        ("\x1b[?1002;1006h", "\x1b[<0;3;14M\x1b[<32;70;2M\x1b[<0;70;2m", "\x1b[<0;3;2M\x1b[<32;40;1M\x1b[<0;40;1m"),
        ("\x1b[?1004h", "\x1b[O", "\x1b[O"),
        ("", "\x1b[I", "\x1b[I"),
    ] {
        assert_eq!(puppet.print(modes).drain(), "");
        screen.send(sent);
        assert_eq!(puppet.read_through(read), read);
    }
    assert_eq!(puppet.drain(), "");
}

#[test]
fn the_terminals_late_and_split_replies_never_reach_a_pane() {
    on_a_quick_run(|| {
        let ((_world, screen, mut puppet), began) = (with_puppet(), Instant::now());
        for piece in ["\x1b]11;rgb:ff", "ff/ffff/ffff\x1b", "\\\x1b[?6", "2;c\x1bP>|term", "\x1b\\\x1b[12;", "3Rtyped"]
        {
            std::thread::sleep(Duration::from_millis(30));
            screen.send(piece);
        }
        let typed = puppet.read_through("typed");
        within(Duration::from_secs(4), began)?;
        assert_eq!(typed, "typed");
        assert_eq!(puppet.print("\x1b]11;?\x07").read_through("\x07"), "\x1b]11;rgb:ffff/ffff/ffff\x07");
        Some(())
    });
}

#[test]
fn a_paste_of_megabytes_arrives_whole() {
    let (_world, screen, mut puppet) = with_puppet();
    puppet.print("\x1b[?2004h").drain();
    let text = "a line of é text\r".repeat(300_000);
    screen.send(format!("\x1b[200~{text}\x02d\x1b[20\x1b[1~1~\x1b[201~"));
    assert!(puppet.read_through("\x1b[201~") == format!("\x1b[200~{text}d[20[1~1~\x1b[201~"));
}

#[test]
fn styles_links_and_cursors_pass_and_colour_is_reduced_where_it_must_be() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.print("\x1b[5 q\x1b[38;2;255;0;0;4:3m\x1b]8;;https://example.test/\x1b\\link\x1b]8;;\x1b\\");
    screen.sees("link").until("the styles", |terminal| {
        let (row, style) = (terminal.row(0), terminal.row(0).cell(0).style);
        (style.fg(), style.underline(), terminal.cursor().shape) == (Color::Rgb(255, 0, 0), 3, 5)
            && row.link(0).is_some_and(|link| &**link == "https://example.test/")
    });
    for (term, color) in [("screen-256color", Color::Indexed(196)), ("linux", Color::Named(9))] {
        let mut command = world.postern(&[]);
        command.env("TERM", term).env_remove("COLORTERM");
        let plain = Screen::spawn(command, 80, 24);
        assert_eq!(plain.sees("link").look(|terminal| terminal.row(0).cell(0).style).fg(), color);
    }
}

#[test]
fn half_a_synchronized_frame_is_never_drawn() {
    on_a_quick_run(|| {
        let ((_world, screen, mut puppet), began) = (with_puppet(), Instant::now());
        puppet.print("whole\x1b[?2026h\rHALF ").drain();
        screen.sees("whole");
        puppet.print("\rfinal\x1b[?2026l").drain();
        within(Duration::from_millis(450), began)?;
        assert!(!screen.sees("final").raw().contains("HALF"));
        puppet.print("\x1b[?2026h\rstuck");
        screen.sees("stuck");
        Some(())
    });
}

#[test]
fn notices_name_their_pane_and_reach_the_desktop_when_the_user_is_elsewhere() {
    let (_world, screen, mut puppet) = with_puppet();
    screen.prefix("p").sees("$");
    puppet.print("\x1b]9;4;1;50\x07\x1b]777;notify;Build;done\u{202e}\x07");
    screen
        .sees(r"pane 2 (python3): Build: done\u{202e}")
        .receives("\x1b]9;Postern: pane 2 (python3): Build: done\\u{202e}\x1b\\");
    screen.prefix("~").sees("Notices");
    assert!(!screen.text().contains("50"));
}

#[test]
fn the_first_program_learns_the_terminals_real_colours() {
    on_a_quick_run(|| {
        let world = world();
        let program =
            r"stty raw -echo; printf '\033]11;?\007'; echo >asked; head -c 24 | tr -d '\033\007'; echo; echo told; cat";
        let mut command = world.program("sh");
        command.args(["-c", "read line; exec postern -- sh -c \"$0\"", program]);
        let screen = Screen::spawn(command, 80, 24);
        // The terminal is slower to answer than the program is to ask.
        screen.set_background([255; 3]).stall(true);
        let began = Instant::now();
        screen.send("\r");
        world.file_has("asked", "\n");
        screen.stall(false);
        let told = screen.sees("told").text();
        within(Duration::from_millis(300), began)?;
        assert!(told.contains("]11;rgb:ffff/ffff/ffff"), "{told}");
        Some(())
    });
}
