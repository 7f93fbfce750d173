//! Trust by host, against a real sshd.

use crate::{attached, in_repository, token};
use postern_testkit::{Puppet, Screen, Sshd, World};
use serde_json::json;

pub const HELLO: &str = "ph;id=1,name=demo,caps=notify";
pub const GRANTED: &str = "pr;id=1,ok=1,granted=notify";

/// A puppet behind this ssh command line, in a new tab.
pub fn remote(world: &World, ssh: &str) -> Puppet {
    Puppet::start(world, "puppet.py", |command| drop(world.tab(&format!("exec {ssh} {command}"))))
}

fn shows_host(screen: &Screen, sshd: &Sshd) {
    screen.dialog().sees("REMOTE plugin request").sees(&format!("REMOTE {}", sshd.address)).sees(&sshd.fingerprint);
    screen.sees("[▸Deny◂]  [ Allow once ]  [ Allow always ]");
    assert!(!screen.text().contains("Never"));
}

#[test]
fn allow_always_is_for_one_host_key_name_and_set_of_capabilities() {
    let (world, screen) = attached();
    let (first, second) = (Sshd::start(&world, "first"), Sshd::start(&world, "second"));
    let mut puppet = remote(&world, "ssh -tF ssh.config first");
    puppet.send(HELLO);
    shows_host(&screen, &first);
    screen.choose("Allow always");
    assert_eq!(puppet.reply(), GRANTED);
    world.prints(&["grants", "list"], &format!("ssh:{} {}/demo  always", first.address, first.fingerprint));
    assert_eq!(remote(&world, "ssh -tF ssh.config first").ask(HELLO), GRANTED);
    let asks_again = |mut puppet: Puppet, hello: &str, shown: &str| {
        puppet.send(hello);
        screen.sees(shown).choose("Deny");
        assert!(puppet.reply().contains("denied by the user"));
    };
    asks_again(remote(&world, "ssh -tF ssh.config first"), "ph;id=1,name=other,caps=notify", "other wants");
    asks_again(
        remote(&world, "ssh -tF ssh.config first"),
        &format!("{HELLO}+run"),
        "This lets another host act on this computer.",
    );
    asks_again(remote(&world, "ssh -tF ssh.config second"), HELLO, &second.fingerprint);
    asks_again(Puppet::in_new_tab(&world), HELLO, "This computer");
    let port = first.port;
    drop((first, puppet));
    std::fs::remove_file(world.path("first.key")).unwrap();
    let changed = Sshd::start_on(&world, "first", port);
    asks_again(remote(&world, "ssh -tF ssh.config first"), HELLO, &changed.fingerprint);
}

#[test]
fn a_local_never_travels_and_a_local_always_does_not() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    let mut local = Puppet::in_new_tab(&world);
    let local_token = token(&screen, &mut local, "notify", "Always");
    let mut puppet = remote(&world, "ssh -tF ssh.config far");
    assert!(puppet.call(&local_token, "context/get", json!({})).as_str().unwrap().contains("EPERM"));
    puppet.send(HELLO);
    shows_host(&screen, &sshd);
    screen.choose("Allow always");
    assert_eq!(puppet.reply(), GRANTED);
    world.run(&["grants", "never", "demo"]);
    assert!(puppet.ask(HELLO).contains("denied by the user"));
}

#[test]
fn the_command_line_is_read_as_ssh_reads_it() {
    let (world, screen) = attached();
    let (sshd, _jump) = (Sshd::start(&world, "far"), Sshd::start(&world, "jump"));
    let (user, port) = (sshd.address.split('@').next().unwrap(), sshd.port);
    world
        .write("with space/known", format!("# a comment\nother.test {}\n[127.0.0.1]:{port} {}\n", _jump.key, sshd.key));
    assert!(world.program("ssh-keygen").args(["-Hf", "with space/known"]).output().unwrap().status.success());
    world.write("aliased", format!("nickname {}\n", sshd.key));
    world.write("wrapper", "#!/bin/sh\nssh -F ssh.config \"$@\"\necho done\n");
    world.run(&["grants", "never", "unused"]);
    for (index, ssh) in [
        format!("ssh -F ssh.config -ttp{port} -l {user} -oUserKnownHostsFile=far.known 127.0.0.1"),
        format!("ssh -tF ssh.config -o 'UserKnownHostsFile=/dev/null jump.known \"with space/known\"' ssh://{user}@127.0.0.1:{port}"),
        "ssh -F ssh.config -o HostKeyAlias=nickname -o UserKnownHostsFile=aliased far -t --".into(),
        "ssh -tF ssh.config -J jump far".into(),
        "./wrapper -t far".into(),
    ]
    .iter()
    .enumerate()
    {
        let mut puppet = remote(&world, ssh);
        puppet.send(&format!("ph;id=1,name=try{index}"));
        screen.sees(&format!("try{index}"));
        shows_host(&screen, &sshd);
    }
}

#[test]
fn with_no_known_key_the_identity_is_the_address_alone() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    let mut puppet =
        remote(&world, "ssh -tF ssh.config -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null far");
    puppet.send(HELLO);
    screen.sees("none is known for this host").choose("Allow always");
    world.prints(&["grants", "list"], &format!("ssh:{}/demo", sshd.address));
}

#[test]
fn an_ssh_that_is_not_ours_or_is_confined_is_not_looked_up() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let config = std::fs::read_to_string(world.path("ssh.config")).unwrap();
    world.write("counting", format!("Match exec \"echo run >>runs\"\n{config}"));
    assert!(world.program("install").args(["-D", "/usr/bin/ssh", "other/ssh"]).status().unwrap().success());
    for (index, ssh) in ["other/ssh", "setpriv --no-new-privs ssh"].iter().enumerate() {
        let mut puppet = remote(&world, &format!("{ssh} -tF counting far"));
        puppet.send(&format!("ph;id=1,name=try{index}"));
        screen.sees(&format!("try{index}")).dialog().sees("Unidentified: ssh");
        assert!(!screen.text().contains("lways"));
    }
    assert_eq!(
        std::fs::read_to_string(world.path("runs")).unwrap(),
        "run\nrun\n",
        "once for each connection, and never by Postern"
    );
}

#[test]
fn a_lookup_that_hangs_stalls_nothing_and_ends_unidentified() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let config = std::fs::read_to_string(world.path("ssh.config")).unwrap();
    world.write("hanging", format!("Match exec \"test ! -e hang || sleep 600\"\n{config}"));
    let mut puppet = remote(&world, "ssh -tF hanging far");
    world.write("hang", "");
    puppet.send(HELLO).print("still drawing");
    screen.sees("still drawing").sees("Unidentified: ssh");
}

#[test]
fn another_host_holds_only_its_pane_while_its_ssh_lives() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let mut puppet =
        Puppet::start(&world, "puppet.py", |command| world.enter("1", &format!("ssh -tF ssh.config far {command}")));
    world.run(&["pane", "split", "--right", "--background"]);
    let token = token(&screen, &mut puppet, "screen.read+shell.type+net.request", "Allow once");
    assert_eq!(puppet.call(&token, "pane/read", json!({"paneId": 2}))["error"]["code"], -32001);
    assert_eq!(puppet.call(&token, "terminal/send", json!({"text": "~."}))["error"]["code"], -32001);
    let private = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://localhost:{}/", private.local_addr().unwrap().port());
    assert_eq!(
        puppet.call(&token, "net/fetch", json!({"url": url}))["error"]["message"],
        "that address may not be reached"
    );
    puppet.send(&postern_testkit::inband::call_body(
        2,
        &token,
        &postern_testkit::inband::request("terminal/send", json!({"text": "hi", "submit": true})),
    ));
    assert_eq!(puppet.read_through("\r"), "hi\r");
    assert_eq!(puppet.message()["result"]["submitted"], true);
    puppet.send("ph;id=1,name=late");
    screen.dialog();
    drop(puppet);
    screen.loses("REMOTE");
    let mut local = Puppet::start(&world, "puppet.py", |command| world.enter("1", command));
    assert!(local.call(&token, "pane/read", json!({})).as_str().unwrap().contains("EPERM"));
    assert_eq!(local.ask("pq;id=1,name=demo"), "pr;id=1,ok=1,granted=");
}

#[test]
fn the_client_side_works_on_a_host_with_no_server() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    let postern = world.binary.display();
    world.write("far/go", format!("#!/bin/sh\n{postern} ask demo notify && {postern} call ui/notify '{{\"message\":\"from afar\"}}' && echo called && read line && exec {}\n", in_repository("examples/postern_client.py")));
    world.tab("exec ssh -tF ssh.config far '$HOME/go'");
    shows_host(&screen, &sshd);
    screen.choose("Allow once").sees("postern-call wants").choose("Allow once").sees("from afar");
    world.run(&["grants", "revoke", "demo"]);
    assert!(world.fails(&["grants", "revoke", "demo"]).contains("nothing is granted"));
    screen.sees("called").send("\r");
    screen.sees("python-demo wants").choose("Allow once").sees("choose Greet me").prefix(":greet\r").sees("Hello from");
    assert!(!world.path("far/.local").exists());
    world.tab(&format!("ssh -F ssh.config far {postern} ask demo; cat"));
    screen.sees("over ssh, use `ssh -t`");
}

#[test]
fn calls_on_one_terminal_take_turns_and_an_interrupted_one_leaves_no_reply_behind() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let other = world.run(&["tab", "new", "--background"]);
    let call = format!("{} call --cap workspace.read", world.binary.display());
    let script = format!(
        "trap : INT; modes=$(stty -g)
         for n in 1 2 3 4 5 6; do {call} host/info | grep -c apiVersion & done >answers; wait
         echo answered $(cat answers) $([ $modes = $(stty -g) ] && echo restored)
         {call} pane/wait '{{\"paneId\":{other},\"status\":\"exited\"}}'
         echo reading; read line; echo \"read <$line>\"; cat"
    );
    world.write("far/go", script);
    world.tab("exec ssh -tF ssh.config far '. $HOME/go'");
    screen.choose("Allow once").sees("answered 1 1 1 1 1 1 restored");
    world.prints(&["audit"], "pane/wait");
    screen.send("\x03").sees("reading");
    world.run(&["pane", "close", &other]);
    screen.send("typed\r").sees("read <typed>");
}

#[test]
fn the_notes_plugin_runs_on_a_server_through_the_bridge() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    world.write("far/notes/plan.md", "Ship it.\n");
    world.write("bin/claude", include_str!("../fixtures/agent.py"));
    let (notes, path) = (in_repository("crates/postern-term/plugins/notes"), std::env::var("PATH").unwrap());
    world.write(
        "far/go",
        format!("#!/bin/sh\nPATH='{path}'\n{} bridge {notes}\necho bridge ended $?\ncat\n", world.binary.display()),
    );
    world.tab("exec ssh -tF ssh.config far 'trap : INT; . $HOME/go'");
    screen.sees("REMOTE").sees("prompt.inject").choose("Allow once").sees("is now a plugin");
    screen
        .prefix(":panel notes\r")
        .sees("Plugin: notes (")
        .click("plan.md")
        .sees("▌ Ship it.")
        .choose("Send")
        .sees("answered 'Ship it.\\n'");
    screen.prefix(")").sees("is now a plugin").send("\x03").sees("bridge ended 0").loses("Plugin: notes");
    assert!(!screen.text().contains("Fz"));
}

#[test]
fn an_ssh_whose_input_is_elsewhere_is_still_remote() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    world.write("far/late", "printf '\\033P=Fzph;id=1,name=demo\\033\\\\'; sleep 60");
    // Postern looks at a pane for a second after its last output, so by then it sees ssh only as it is once connected.
    world.tab("sleep 1.5; ssh -F ssh.config far '. $HOME/late' </dev/null; true");
    shows_host(&screen, &sshd);
}

#[test]
fn with_key_checking_off_a_changed_key_is_not_taken_for_the_known_one() {
    let (world, screen) = attached();
    let (sshd, other) = (Sshd::start(&world, "far"), Sshd::start(&world, "other"));
    let mut honest = remote(&world, "ssh -tF ssh.config -o StrictHostKeyChecking=no far");
    honest.send(HELLO);
    shows_host(&screen, &sshd);
    world.write("far.known", format!("[127.0.0.1]:{} {}\n", sshd.port, other.key));
    let mut impostor = remote(&world, "ssh -tF ssh.config -o StrictHostKeyChecking=no far");
    impostor.send(HELLO);
    screen.sees("Unidentified: ssh");
}
