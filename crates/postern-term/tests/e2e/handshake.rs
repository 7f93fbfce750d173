//! Hello, query and bye for local programs, byte for byte.

use crate::{attached, in_repository, token, with_puppet, world};
use postern_testkit::{Puppet, Screen, inband};
use serde_json::json;

const HELLO: &str = "ph;id=1,name=hello-fuzzball,kind=tool-provider,caps=notify+screen.read";
const GRANTED: &str = "pr;id=1,ok=1,granted=notify+screen.read";
const DENIED: &str = "pr;id=1,ok=0,err=EPERM,msg=denied by the user";
const QUERY: &str = "pq;id=2,name=hello-fuzzball";

#[test]
fn nothing_comes_back_until_the_user_answers() {
    let (_world, screen, mut puppet) = with_puppet();
    for (button, reply, held) in [("Deny", DENIED, ""), ("Allow once", GRANTED, "notify+screen.read")] {
        puppet.send(HELLO);
        screen
            .dialog()
            .sees("hello-fuzzball")
            .sees("Show you notices")
            .sees("Read what is on screen in this tab")
            .sees("puppet.py");
        assert_eq!(puppet.drain(), "");
        screen.choose(button);
        assert_eq!(puppet.read_through("\x1b\\"), format!("\x1bP=Fz{reply}\x1b\\"));
        assert_eq!(puppet.ask(QUERY), format!("pr;id=2,ok=1,granted={held}"));
    }
    assert_eq!(
        puppet.ask("ph;id=4,name=hello-fuzzball,caps=screen.read+screen.read"),
        "pr;id=4,ok=1,granted=screen.read"
    );
    assert_eq!(puppet.ask("pb;id=3,name=hello-fuzzball"), "pr;id=3,ok=1");
    assert_eq!(puppet.ask(QUERY), "pr;id=2,ok=1,granted=");
}

#[test]
fn each_kind_is_shown_and_a_message_may_be_split_anywhere() {
    let (_world, screen, mut puppet) = with_puppet();
    for kind in ["tool-provider", "mode", "model-provider", "command"] {
        let given = if kind == "tool-provider" { String::new() } else { format!(",kind={kind}") };
        for byte in
            inband::frame(&format!("ph;id=1,name={kind},caps=run+network+files.read{given},v=0,unknown=1,junk")).bytes()
        {
            puppet.print([byte]);
            std::thread::yield_now();
        }
        screen.sees(&format!("plugin ({kind})")).sees("Postern enforces only in a confined pane").choose("Allow once");
        assert_eq!(puppet.reply(), "pr;id=1,ok=1,granted=run+network+files.read");
    }
}

#[test]
fn bad_requests_are_refused_at_once_and_some_are_dropped() {
    let (_world, screen, mut puppet) = with_puppet();
    let long = "x".repeat(65);
    for (request, code) in [
        ("ph;id=1", "EINVAL"),
        ("ph;id=1,name=Upper", "EINVAL"),
        ("ph;id=1,name=héllo", "EINVAL"),
        (&format!("ph;id=1,name={long}"), "EINVAL"),
        ("ph;id=1,name=a,kind=virus", "EINVAL"),
        ("ph;id=1,name=a,caps=notify+root", "EINVAL"),
        ("pq;id=1,name=", "EINVAL"),
        ("ph;id=1,name=a,v=1", "EVERSION"),
        ("pz;id=1", "ENOTSUP"),
        ("gq;id=1", "ENOTSUP"),
        ("pc;id=1,enc=raw,len=1:x", "EPERM"),
        ("pw;id=1", "EPERM"),
    ] {
        let reply = puppet.ask(request);
        let message = reply
            .strip_prefix(&format!("{}r;id=1,ok=0,err={code},msg=", &request[..1]))
            .unwrap_or_else(|| panic!("{request}: {reply}"));
        assert!(message.is_ascii() && message.len() <= 80 && !message.contains([',', ';', '=']), "{message}");
    }
    for dropped in [
        "ph;name=a",
        "ph;id=0,name=a",
        "ph;id=-1,name=a",
        "ph;id=12345678901,name=a",
        "pq;name=a",
        "pr;id=1,ok=1",
        "pq;id=1,name=a,quiet=1",
        "pq;id=1,quiet=2",
    ] {
        assert_eq!(puppet.send(dropped).drain(), "", "{dropped}");
    }
    assert!(puppet.ask("pq;id=1,quiet=1").contains("EINVAL"));
    puppet.print("done");
    assert!(!screen.sees("done").text().contains("request"));
}

#[test]
fn detection_is_answered_before_da1() {
    let (_world, _screen, mut puppet) = with_puppet();
    let answers = puppet.print("\x1bP=Fzcq;id=5\x1b\\\x1b[c").read_through("52c");
    assert_eq!(answers, "\x1bP=Fzcr;id=5,v=0,sub=p,raw=0,max_chunk=65536,p_call=1\x1b\\\x1b[?62;22;52c");
}

#[test]
fn the_fifth_waiting_request_of_a_tab_is_refused() {
    let (world, _screen, mut puppet) = with_puppet();
    let mut sibling = Puppet::in_split(&world);
    (1..=4).for_each(|id| _ = puppet.send(&format!("ph;id={id},name=n{id}")));
    assert_eq!(puppet.drain(), "");
    assert!(sibling.ask("ph;id=5,name=n5").starts_with("pr;id=5,ok=0,err=EPERM"));
    assert_eq!(Puppet::in_new_tab(&world).send("ph;id=6,name=n6").drain(), "");
}

#[test]
fn a_grant_belongs_to_its_tab_and_ends_with_it() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.send(HELLO);
    screen.choose("Allow once");
    assert_eq!(puppet.reply(), GRANTED);
    let mut sibling = Puppet::in_split(&world);
    assert_eq!(sibling.ask(HELLO), GRANTED);
    sibling.send("ph;id=1,name=hello-fuzzball,caps=notify+run");
    screen.choose("Deny");
    assert_eq!(Puppet::in_new_tab(&world).ask(QUERY), "pr;id=2,ok=1,granted=");
    assert_eq!(world.list(&["grants", "list"])[0]["decision"], "tab");
    drop((puppet, sibling));
    world.prints(&["grants", "list"], "Nothing is granted");
}

#[test]
fn always_and_never_are_saved_and_change_at_once() {
    let (world, screen, mut puppet) = with_puppet();
    puppet.send(HELLO);
    screen.choose("Always");
    puppet.send("ph;id=9,name=pest");
    screen.choose("Never");
    assert_eq!((puppet.reply(), puppet.reply()), (GRANTED.into(), DENIED.replace("id=1", "id=9")));
    world.run(&["stop"]);
    let saved: Vec<_> =
        world.list(&["grants", "list"]).iter().map(|grant| json!([grant["key"], grant["decision"]])).collect();
    assert_eq!(json!(saved), json!([["fuzzball:hello-fuzzball", "always"], ["fuzzball:pest", "never"]]));
    let screen = world.attach();
    let mut puppet = Puppet::in_new_tab(&world);
    assert_eq!((puppet.ask(HELLO), puppet.ask("ph;id=1,name=pest,caps=run")), (GRANTED.into(), DENIED.into()));
    world.run(&["grants", "revoke", "fuzzball:hello-fuzzball", "notify"]);
    assert_eq!(puppet.ask(QUERY), "pr;id=2,ok=1,granted=screen.read");
    assert!(world.fails(&["grants", "revoke", "hello-fuzzball", "run"]).contains("does not hold that"));
    world.run(&["grants", "never", "fuzzball:hello-fuzzball"]);
    assert_eq!((puppet.ask(QUERY), puppet.ask(HELLO)), ("pr;id=2,ok=1,granted=".into(), DENIED.into()));
    world.run(&["grants", "revoke", "pest"]);
    puppet.send("ph;id=1,name=pest");
    screen.dialog();
    assert!(
        world.fails(&["grants", "revoke", "nobody"]).contains("nothing is granted or refused under fuzzball:nobody")
    );
}

#[test]
fn a_token_works_only_where_and_while_it_was_given() {
    let (world, screen, mut puppet) = with_puppet();
    let is_refused = |puppet: &mut Puppet, token: &str| {
        puppet.call(token, "context/get", json!({})).as_str().is_some_and(|reply| reply.contains("EPERM"))
    };
    let first = token(&screen, &mut puppet, "screen.read", "Always");
    assert!(first.bytes().all(|byte| byte.is_ascii_hexdigit()));
    assert_eq!(puppet.print("some text").call(&first, "pane/read", json!({}))["result"], json!({"text": "some text"}));
    assert!(puppet.ask(&format!("pc;id=1,token={first},len=5:e30=")).contains("EPROTO"));
    assert!(is_refused(&mut puppet, &"0".repeat(32)) && is_refused(&mut Puppet::in_split(&world), &first));
    puppet.ask("pb;id=1,name=demo");
    let second = inband::token(&puppet.ask("ph;id=1,name=demo,caps=screen.read,call=1"));
    assert!(is_refused(&mut puppet, &first) && !is_refused(&mut puppet, &second));
    world.run(&["grants", "revoke", "demo"]);
    assert!(is_refused(&mut puppet, &second));
}

#[test]
fn long_messages_travel_in_chunks_both_ways() {
    let (_world, screen, mut puppet) = with_puppet();
    let token = token(&screen, &mut puppet, "scrollback.read", "Allow once");
    let lines: Vec<String> = (0..9000).map(|n| format!("line {n} é")).collect();
    puppet.print(lines.join("\r\n"));
    let request = inband::request("pane/read", json!({"history": true, "postern:padding": "x".repeat(100_000)}));
    let credentials = postern_plugin::inband::Credentials { token, key: None };
    postern_plugin::inband::call(3, &credentials, request.to_string().as_bytes())
        .iter()
        .for_each(|chunk| _ = puppet.print(chunk));
    assert_eq!(puppet.message()["result"]["text"], lines.join("\n"));
}

#[test]
fn a_recorded_conversation_gains_nothing() {
    let (world, screen, mut puppet) = with_puppet();
    let token = token(&screen, &mut puppet, "notify+run", "Always");
    let call = |method, params| inband::frame(&inband::call_body(2, &token, &inband::request(method, params)));
    let recording = [
        inband::frame("ph;id=1,name=demo,caps=notify+run,call=1"),
        call("pane/open", json!({})),
        call("ui/notify", json!({"message": "PWNED"})),
    ];
    world.write("recording", recording.concat());
    world.run(&[
        "pane",
        "split",
        "--down",
        "--",
        "sh",
        "-c",
        "stty -icanon -echo; cat recording; echo replayed; exec cat >replies",
    ]);
    screen.sees("in pane 3").choose("Deny").sees("replayed");
    world.prints(&["audit"], "refused unknown (in-band) call with a bad token");
    let replies = postern_testkit::eventually("three replies", || {
        std::fs::read_to_string(world.path("replies")).ok().filter(|text| text.matches("EPERM").count() == 3)
    });
    assert!(!replies.contains("ok=1") && !screen.raw().contains("PWNED"));
    assert_eq!(world.list(&["pane", "list"]).len(), 3);
}

#[test]
fn a_tty_that_echoes_causes_no_loop() {
    let (world, _screen) = attached();
    let mut puppet = Puppet::start(&world, "puppet.py", |command| drop(world.tab(&format!("exec {command} echo"))));
    puppet.print("\x1bP=Fzpq;id=1,name=a\x1b\\\x1bP=Fzph;id=2\x1b\\\x1b]7501;?\x07\x1b[?u\x1b[c\x1b[>c\x1b]11;?\x07");
    // The probe's answer is a probe, and is answered again if its echo is slow to come back.
    assert_eq!(puppet.drain().replace("\x1b]7501;?\x1b\\", "").matches('\x1b').count(), 8);
    postern_testkit::eventually("silence", || (puppet.drain() + &puppet.drain()).is_empty().then_some(()));
}

#[test]
fn ask_reports_the_answer_and_restores_the_tty_however_it_ends() {
    let (world, screen) = attached();
    world.write("try", "#!/bin/sh\nunset POSTERN_SOCKET\ntrap : INT\nbefore=$(stty -g)\npostern ask demo notify\necho \"exit $? $1\" $([ $before = $(stty -g) ] && echo restored)\n");
    world.enter("1", "./try a");
    screen.choose("Deny").sees("denied by the user").sees("exit 1 a restored");
    world.enter("1", "./try b");
    screen.dialog();
    let asker = world
        .program("pgrep")
        .args(["-f", "^postern ask demo notify", "--session", &session_of_pane_one(&world)])
        .output()
        .unwrap();
    let asker: i32 = String::from_utf8(asker.stdout).unwrap().trim().parse().unwrap();
    let modes = world.program("stty").args(["-a", "-F", &format!("/proc/{asker}/fd/0")]).output().unwrap().stdout;
    assert!(String::from_utf8(modes).unwrap().split_whitespace().any(|mode| mode == "noflsh"), "Ctrl-C loses input");
    postern_testkit::signal(asker, rustix::process::Signal::TERM);
    screen.loses("POSTERN is asking").sees("exit 1 b restored");
    world.enter("1", "./try c");
    screen.choose("Allow once").sees("granted: notify").sees("exit 0 c restored");
}

fn session_of_pane_one(world: &postern_testkit::World) -> String {
    let server = world.server().unwrap();
    std::fs::read_to_string(format!("/proc/{server}/task/{server}/children")).unwrap().split(' ').next().unwrap().into()
}

#[test]
fn outside_postern_the_client_side_says_so() {
    let world = world();
    for args in [&["ask", "demo", "notify"][..], &["call", "context/get"]] {
        let mut command = world.program("script");
        command.args(["-qefc", &format!("postern {}", args.join(" ")), "/dev/null"]);
        Screen::spawn(command, 200, 5).sees("this terminal is not Postern").sees("mosh");
    }
    assert!(world.fails(&["ask", "Bad Name"]).contains("a name is"));
    assert!(world.fails(&["ask", "demo", "root"]).contains("\"root\" is not a capability"));
}

#[test]
fn the_examples_work() {
    let (world, screen) = attached();
    screen.sees("C-b ? for help · try: postern ask demo notify");
    world.enter("1", &in_repository("examples/hello.sh"));
    screen.sees("hello-sh").choose("Allow once").sees("hello-sh (pane 1): Hello from sh").sees("Allowed.");
    world.enter("1", &in_repository("examples/postern_client.py"));
    screen.choose("Allow once").sees("choose Greet me").prefix(":greet\r").sees("python-demo (pane 1): Hello from");
}
