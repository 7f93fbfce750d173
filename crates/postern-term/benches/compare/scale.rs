//! Postern alone, at a usual size and at ten times it.

use crate::inputs::Inputs;
use crate::peers::{HISTORY_ROWS, history_figures};
use crate::plugins::{call, grant, install};
use crate::report::Report;
use crate::session::{Session, Setup, Subject};
use crate::{median, milliseconds, percentile};
use postern_testkit::Sshd;
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

fn at_both<const N: usize>(
    report: &mut Report,
    what: &str,
    usual: usize,
    names: [&str; N],
    measure: impl Fn(Setup, usize) -> [f64; N],
) {
    let [small, large] = [usual, 10 * usual].map(|size| measure(Setup::new(Subject::Postern), size));
    (0..N).for_each(|index| report.scaled(&format!("{usual} {what}"), names[index], small[index], large[index]));
}

fn command(session: &Session, words: &str) -> f64 {
    median(11, || milliseconds(|| session.setup.run([words, "", ""])))
}

fn keys(session: &mut Session, keys: &str, shown: &str) -> f64 {
    median(5, || {
        session.tty.idle(100, false);
        let time = milliseconds(|| (session.tty.send(keys), session.tty.sees(shown)));
        session.tty.send("\x03");
        time
    })
}

pub fn run(inputs: &Inputs, report: &mut Report) {
    at_both(report, "panes", 20, ["Open them all", "`pane list`", "Key to echo", "Choose a pane"], |setup, count| {
        let mut session = setup.start();
        let opened = milliseconds(|| (1..count).for_each(|_| session.open_pane(false)));
        session.tty.idle(1500, false);
        [
            opened,
            command(&session, "pane list"),
            percentile(session.echoes(50), 0.5),
            keys(&mut session, "\x02w", "Panes"),
        ]
    });
    at_both(report, "lines of history", 10_000, HISTORY_ROWS, |setup, lines| {
        let config = setup.world.home().join("config.toml");
        setup.world.write(&config, format!("history = {lines}\n{}", std::fs::read_to_string(&config).unwrap()));
        history_figures(setup.start(), &inputs.file(&format!("history {lines}")))
    });
    at_both(report, "MB in one line", 2, ["`cat`"], |setup, size| {
        let mut session = setup.start();
        [median(3, || milliseconds(|| session.cat(&inputs.file(&format!("{size} MB line")))))]
    });
    at_both(
        report,
        "window (200×50; ten times: 500×150)",
        1,
        ["`cat` of 16 MB of truecolour", "Key to echo"],
        |setup, size| {
            let (mut session, file) =
                if size == 1 { (setup.start(), "truecolour") } else { (setup.start_at(500, 150), "large truecolour") };
            session.tty.idle(200, true);
            [median(3, || milliseconds(|| session.cat(&inputs.file(file)))), percentile(session.echoes(50), 0.5)]
        },
    );
    at_both(
        report,
        "saved grants",
        100,
        ["A covered hello", "`grants list`", "`grants never`", "Plugins page"],
        |setup, count| {
            grant(&setup, "fuzzball:bench", count);
            let mut session = setup.start();
            [
                median(11, || session.ask(0, "hello")),
                command(&session, "grants list"),
                command(&session, "grants never x"),
                keys(&mut session, "\x02P", "Grants"),
            ]
        },
    );
    at_both(
        report,
        "running plugins",
        10,
        ["`plugin list`", "Search the palette", "MCP `tools/list`", "Key to echo"],
        |setup, count| {
            (0..count).for_each(|number| install(&setup, &format!("plugin{number}"), false));
            let mut session = setup.start();
            session.tty.idle(2000, false);
            [
                command(&session, "plugin list"),
                keys(&mut session, "\x02:zoompane", "Zoom"),
                mcp_tools(&session),
                percentile(session.echoes(50), 0.5),
            ]
        },
    );
    at_both(report, "hashed known hosts", 5000, ["First hello over ssh"], |setup, count| [known_hosts(setup, count)]);
    at_both(report, "audit lines", 5000, ["`audit`", "Plugins page, with its audit"], |setup, count| {
        let line = include_str!("../../tests/fixtures/v1/audit.jsonl").repeat(count / 2);
        ["audit.old.jsonl", "audit.jsonl"]
            .iter()
            .for_each(|name| _ = setup.world.write(setup.world.home().join(name), &line));
        let mut session = setup.start();
        [command(&session, "audit"), keys(&mut session, "\x02P", "allowed")]
    });
    at_both(report, "MB of transcript", 10, ["First `session/get`", "Next `session/get`"], transcript);
}

fn mcp_tools(session: &Session) -> f64 {
    let mut server =
        session.setup.command(["mcp", "", ""]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut to, mut from) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut exchange = |method: &str, params| {
        to.write_all(format!("{}\n", postern_testkit::inband::request(method, params)).as_bytes()).unwrap();
        from.next().unwrap().unwrap()
    };
    exchange(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}),
    );
    let time = median(11, || milliseconds(|| assert!(exchange("tools/list", json!({})).contains("plugin9__tool2"))));
    drop(to);
    server.wait().map(|_| time).unwrap()
}

fn known_hosts(setup: Setup, count: usize) -> f64 {
    let (sshd, world) = (Sshd::start(&setup.world, "far"), &setup.world);
    let others: String = (0..count).map(|number| format!("host{number}.test {}\n", sshd.key)).collect();
    world.write("far.known", others + &std::fs::read_to_string(world.path("far.known")).unwrap());
    assert!(world.program("ssh-keygen").args(["-Hf", "far.known"]).output().unwrap().status.success());
    grant(&setup, &format!("ssh:{} {}/bench", sshd.address, sshd.fingerprint), 0);
    let (mut session, mut pane) = (setup.start(), 0);
    median(3, || {
        session.setup.run([&format!("tab new -- ssh -tF ssh.config far {}", session.setup.world.at("shell")), "", ""]);
        session.adopt_pane();
        pane += 1;
        session.ask(pane, "hello")
    })
}

/// Mostly tool output, as real transcripts are.
fn transcript(setup: Setup, megabytes: usize) -> [f64; 2] {
    grant(&setup, "fuzzball:bench", 0);
    setup.world.write("bin/claude", include_str!("../../tests/fixtures/agent.py"));
    let mut session = setup.start();
    session.setup.run(["tab new -b -- claude", "", ""]);
    session.setup.world.prints(&["pane", "read", "2"], "ready");
    let records = [
        json!({"type": "user", "origin": {"kind": "human"}, "message": {"content": "Fix the test. ".repeat(10)}}),
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Looking at it. ".repeat(40)}, {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}]}}),
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "a line of output\n".repeat(500)}]}}),
    ];
    let turn: String = records.iter().map(|record| format!("{record}\n")).collect();
    let file =
        std::fs::read_dir(session.setup.world.path(".claude/projects/here")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(file, turn.repeat(megabytes * 1_000_000 / turn.len())).unwrap();
    [1, 11].map(|count| session.ask(0, &call(count, "session/get", json!({"paneId": 2}))))
}
