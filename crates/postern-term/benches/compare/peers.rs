//! The rows on which Postern is compared with its peers.

use crate::inputs::Inputs;
use crate::report::{Report, Target};
use crate::session::{Session, Setup, Subject};
use crate::tty::Tty;
use crate::{median, milliseconds, percentile};

type Group = (&'static str, fn(&Inputs, &mut Report));

pub const GROUPS: [Group; 7] = [
    ("cat", cat),
    ("echo", echo),
    ("memory", memory),
    ("start", start),
    ("history", history),
    ("bytes", bytes),
    ("idle", idle),
];

/// Measures each subject in turn, and gives each figure's results side by side.
fn across<const N: usize>(with_bare: bool, measure: impl Fn(Setup) -> [f64; N]) -> [[Option<f64>; 4]; N] {
    let takes_part = |subject: &Subject| subject.program().is_some() && (with_bare || *subject != Subject::Bare);
    let results =
        Subject::ALL.map(|subject| Some(subject).filter(takes_part).map(|subject| measure(Setup::new(subject))));
    std::array::from_fn(|figure| {
        results.map(|figures| figures.map(|figures| figures[figure]).filter(|value| !value.is_nan()))
    })
}

/// The subjects take turns, because the machine's own speed drifts by more than some of their differences.
fn cat(inputs: &Inputs, report: &mut Report) {
    const ROUNDS: usize = 7;
    let mut sessions = Subject::ALL.map(|subject| subject.program().map(|_| Setup::new(subject).start()));
    for name in Inputs::STREAMS {
        let file = inputs.file(name);
        let megabytes = file.metadata().unwrap().len() as f64 / 1e6;
        let measure = |session: &mut Session| {
            let before = session.cpu_milliseconds();
            let speed = megabytes * 1000.0 / milliseconds(|| session.cat(&file));
            session.tty.idle(30, true);
            [speed, (session.cpu_milliseconds() - before) / megabytes]
        };
        let rounds = [(); ROUNDS].map(|()| sessions.each_mut().map(|session| session.as_mut().map(measure)));
        let [speed, mut cpu] = [0, 1].map(|figure| {
            let samples = |subject: usize| rounds.iter().map(|round| Some(round[subject]?[figure])).collect();
            std::array::from_fn(|subject| Option::map(samples(subject), |samples| percentile(samples, 0.5)))
        });
        cpu[0] = None;
        report.compare(&format!("`cat`, {name}, MB/s"), speed, Target::Throughput);
        report.compare(&format!("`cat`, {name}, CPU ms per MB"), cpu, Target::AtMost(0.5));
    }
}

fn echo(inputs: &Inputs, report: &mut Report) {
    let [idle] = across(true, |setup| [percentile(setup.start().echoes(200), 0.5)]);
    report.compare("Key to echo, idle, median ms", idle, Target::AtMost(1.0));
    for (visible, name) in [(true, "visible"), (false, "hidden")] {
        let [flooded] = across(false, |setup| {
            let mut session = setup.start();
            session.open_pane(visible);
            session.order(1, &format!("flood {}", inputs.file("plain").display()));
            session.tty.idle(500, false);
            [percentile(session.echoes(300), 0.95)]
        });
        report.compare(
            &format!("Key to echo beside a {name} flood, 95th percentile ms"),
            flooded,
            Target::AtMost(0.75),
        );
    }
}

fn memory(inputs: &Inputs, report: &mut Report) {
    let [empty, full] = across(false, |setup| {
        let mut session = setup.start();
        session.tty.idle(2000, true);
        let empty = session.megabytes();
        (1..10).for_each(|_| session.open_pane(false));
        (0..10).for_each(|pane| _ = session.ask(pane, &format!("fill {}", inputs.file("history 10000").display())));
        session.tty.idle(3000, false);
        [empty, session.megabytes()]
    });
    report.compare("Memory, one empty pane, MB", empty, Target::AtMost(3.0));
    report.compare("Memory, ten panes of coloured history, MB", full, Target::AtMost(0.25));
}

fn start(_: &Inputs, report: &mut Report) {
    let [cold, attach, command] = across(false, |setup| {
        let cold = median(11, || {
            let fresh = Setup::new(setup.subject);
            milliseconds(|| fresh.start_at(200, 50))
        });
        let session = setup.start();
        let attach = median(21, || {
            crate::pause(100);
            milliseconds(|| {
                Some(Tty::spawn(session.setup.command(["", "attach", "attach bench"]), 200, 50))
                    .map(|mut tty| (assert!(tty.finds("READY", 20, true)), tty))
            })
        });
        [
            cold,
            attach,
            median(101, || {
                milliseconds(|| session.setup.run(["pane list", "list-panes -a", "-s bench action query-tab-names"]))
            }),
        ]
    });
    report.compare("Cold start to first output, ms", cold, Target::AtMost(1.0));
    report.compare("Attach, ms", attach, Target::AtMost(1.0));
    report.compare("`pane list`, ms", command, Target::AtMost(1.0));
}

/// From the live view to the match near the top of history on the screen. Not a number if it never shows.
fn search(session: &mut Session) -> f64 {
    // The peers lose what is typed before their prompt shows.
    let (steps, leave): (&[_], _) = match session.setup.subject {
        Subject::Zellij => (&[("\x13", "SCROLL"), ("s", "SEARCH"), ("needle\r", " SEARCH"), ("p", "FOUND")], "\x03"),
        _ => (&[("\x02[?", "earch"), ("needle\r", "FOUND")], "q"),
    };
    session.tty.idle(400, false);
    let (mut found, tty) = (false, &mut session.tty);
    let time = milliseconds(|| found = steps.iter().all(|(keys, mark)| (tty.send(keys), tty.finds(mark, 2, false)).1));
    session.tty.idle(50, false);
    session.tty.send(leave);
    if found { time } else { f64::NAN }
}

fn resize(session: &mut Session, narrow: bool) -> f64 {
    let (cols, mark) = if narrow { (120, "<<<<<<<<<") } else { (200, ">>>>>>>>>") };
    // tmux holds back a resize that comes within 250 ms of the last.
    session.tty.idle(600, false);
    milliseconds(|| {
        session.tty.pty.resize(cols, 50);
        assert!(session.tty.finds(mark, 10, false), "{:?} never showed its new size", session.setup.subject);
    })
}

/// Reading, searching, resizing, and searching just after a resize.
pub fn history_figures(mut session: Session, file: &std::path::Path) -> [f64; 4] {
    session.cat(file);
    session.tty.idle(2000, false);
    let read = ["pane read --history", "capture-pane -p -J -S -", "-s bench action dump-screen --full /dev/null"];
    let (read, searched) =
        (median(21, || milliseconds(|| session.setup.run(read))), median(5, || search(&mut session)));
    let resized = percentile((0..6).map(|round| resize(&mut session, round % 2 == 0)).collect(), 0.5);
    let both = median(3, || {
        resize(&mut session, true);
        resize(&mut session, false) + search(&mut session)
    });
    [read, searched, resized, both]
}

pub const HISTORY_ROWS: [&str; 4] =
    ["`pane read --history`", "Search far back in history", "Resize with full history", "Resize, then search"];

fn history(inputs: &Inputs, report: &mut Report) {
    let file = inputs.file("history 10000");
    for (name, figures) in HISTORY_ROWS.iter().zip(across(false, |setup| history_figures(setup.start(), &file))) {
        report.compare(&format!("{name}, ms"), figures, Target::AtMost(0.5));
    }
}

fn bytes(inputs: &Inputs, report: &mut Report) {
    let [scrolling, typing] = across(true, |setup| {
        let (mut session, plain) = (setup.start(), inputs.file("plain"));
        session.cat(&inputs.file("history 10000"));
        session.tty.idle(500, false);
        let before = session.tty.bytes_read;
        session.ask(0, &format!("trickle {}", plain.display()));
        let scrolling = session.tty.bytes_read - before;
        session.order(0, "run vim -u DEFAULTS -i NONE -n +startinsert main.rs");
        session.tty.idle(2000, true);
        let before = session.tty.bytes_read;
        for key in "fn main() {\rlet text = \"hello, world\";\rprintln!(\"{text}\");\r}\r".repeat(3).chars() {
            session.tty.send(&key.to_string());
            session.tty.idle(30, false);
        }
        [scrolling as f64, (session.tty.bytes_read - before) as f64]
    });
    report.compare("Bytes sent for scrolling 200 lines", scrolling, Target::AtMost(1.0));
    report.compare("Bytes sent for typing in vim", typing, Target::AtMost(1.0));
}

fn idle(_: &Inputs, report: &mut Report) {
    let [wakeups] = across(false, |setup| {
        (0..if setup.subject == Subject::Postern { 10 } else { 0 })
            .for_each(|number| crate::plugins::install(&setup, &format!("idle{number}"), false));
        let mut session = setup.start();
        (1..50).for_each(|_| session.open_pane(false));
        session.tty.idle(4000, true);
        let before = session.wakeups();
        // Other processes come and go meanwhile.
        (0..100).for_each(|_| _ = (std::process::Command::new("true").status(), session.tty.idle(50, false)));
        [session.wakeups() - before]
    });
    report.compare("Wake-ups in 5 s, 50 idle panes (Postern: and 10 plugins)", wakeups, Target::AtMost(0.0));
}
