//! Which host, and which of its keys, an ssh grant is bound to.

use crate::attached;
use crate::ssh::{GRANTED, HELLO, remote};
use postern_testkit::{Puppet, Screen, Sshd, World};
use serde_json::json;

const SSH: &str = "ssh -tF ssh.config far";

/// Makes a key, and returns its public half.
fn make_key(world: &World, name: &str, kind: &str) -> String {
    let made = world.program("ssh-keygen").args(["-q", "-t", kind, "-N", "", "-C", "", "-f", name]).status();
    assert!(made.unwrap().success());
    world.file_has(format!("{name}.pub"), " ").trim().into()
}

/// Has the host come back on its port with a new Ed25519 key.
fn change_key(world: &World, sshd: Sshd) -> Sshd {
    let port = sshd.port;
    drop(sshd);
    std::fs::remove_file(world.path("far.key")).unwrap();
    Sshd::start_on(world, "far", port)
}

fn allow_always(world: &World, screen: &Screen, ssh: &str, shown: &str) {
    let mut puppet = remote(world, ssh);
    puppet.send(HELLO);
    screen.dialog().sees(shown).choose("Allow always");
    assert_eq!(puppet.reply(), GRANTED);
    assert_eq!(remote(world, ssh).ask(HELLO), GRANTED);
}

fn is_asked(screen: &Screen, mut puppet: Puppet, shown: &str) {
    puppet.send(HELLO);
    screen.dialog().sees(shown).choose("Deny");
    assert!(puppet.reply().contains("denied by the user"));
}

#[test]
fn a_changed_key_asks_again_whatever_else_the_file_holds() {
    for other in ["@cert-authority * ", "HOST "] {
        let (world, screen) = attached();
        let sshd = Sshd::start(&world, "far");
        let host = format!("[127.0.0.1]:{}", sshd.port);
        let other = other.replace("HOST", &host) + &make_key(&world, "other", "ecdsa");
        world.write("far.known", format!("{host} {}\n{other}\n", sshd.key));
        allow_always(&world, &screen, SSH, &sshd.fingerprint);
        let changed = change_key(&world, sshd);
        world.write("far.known", format!("{host} {}\n{other}\n", changed.key));
        is_asked(&screen, remote(&world, SSH), &changed.fingerprint);
    }
}

#[test]
fn with_checking_off_one_changed_key_of_two_is_not_the_host() {
    let (world, screen) = attached();
    let second = make_key(&world, "far.second", "ecdsa");
    let sshd = Sshd::start(&world, "far");
    let known = format!("[127.0.0.1]:{0} {1}\n[127.0.0.1]:{0} {second}\n", sshd.port, sshd.key);
    world.write("far.known", &known);
    let ssh = "ssh -tF ssh.config -o StrictHostKeyChecking=no far";
    allow_always(&world, &screen, ssh, "ECDSA");
    let _changed = change_key(&world, sshd);
    world.write("far.known", known);
    is_asked(&screen, remote(&world, ssh), "Unidentified: ssh");
}

#[test]
fn an_open_session_does_not_follow_its_alias_to_another_host() {
    let (world, screen) = attached();
    let (first, trusted) = (Sshd::start(&world, "far"), Sshd::start(&world, "trusted"));
    allow_always(&world, &screen, "ssh -tF ssh.config trusted", &trusted.fingerprint);
    let open = remote(&world, SSH);
    let config = std::fs::read_to_string(world.path("ssh.config")).unwrap();
    world.write("ssh.config", config.replace("Host trusted", "Host trusted far"));
    assert_ne!(first.port, trusted.port);
    is_asked(&screen, open, "Unidentified: ssh");
}

#[test]
fn what_a_host_prints_from_the_background_is_not_local() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    world.write(
        "far/late",
        "until [ -e ~/go ]; do sleep 0.05; done; printf '\\033P=Fzph;id=1,name=demo\\033\\\\'; sleep 9",
    );
    screen.send("ssh -fF ssh.config far '. ~/late'; echo gone $?\r").sees("gone 0");
    world.write("far/go", "");
    screen.dialog().sees("Unidentified: ssh in the background");
    assert!(!screen.text().contains("lways"));
}

#[test]
fn what_a_host_prints_from_the_background_through_a_pipe_or_as_an_error_is_not_local() {
    for line in ["ssh -nF ssh.config far '. ~/late' 2>&1 | cat &", "ssh -fF ssh.config far '. ~/late >&2' >log;"] {
        let (world, screen) = attached();
        let _sshd = Sshd::start(&world, "far");
        let late = "until [ -e ~/go ]; do sleep 0.05; done; printf '\\033P=Fzph;id=1,name=demo\\033\\\\'; sleep 9";
        world.write("far/late", late);
        screen.send(format!("{line} echo gone $?\r")).sees("gone 0");
        world.write("far/go", "");
        screen.dialog().sees("Unidentified: ssh in the background");
    }
}

#[test]
fn a_tunnel_through_a_jump_host_leaves_the_pane_local() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let tunnel = "ssh -NF ssh.config -J far -o PermitLocalCommand=yes -o LocalCommand='echo up >up' far &";
    screen.send(format!("{tunnel}\r"));
    world.file_has("up", "up");
    screen.send("postern ask demo notify\r").dialog().sees("This computer");
}

#[test]
fn a_tilde_in_the_global_file_is_expanded_as_ssh_does() {
    let (world, screen) = attached();
    let sshd = Sshd::start(&world, "far");
    // ssh takes `~` from the user database, not from HOME.
    let up_to_the_root = "../".repeat(8);
    let global = format!("GlobalKnownHostsFile=~/{up_to_the_root}{}", world.at("far.known"));
    let ssh = format!("ssh -tF ssh.config -o UserKnownHostsFile=/dev/null -o '{global}' far");
    allow_always(&world, &screen, &ssh, &sshd.fingerprint);
}

#[test]
fn a_grant_that_names_one_key_holds_for_its_unchanged_host_and_is_then_bound_to_all() {
    let (world, screen) = attached();
    let second = make_key(&world, "far.second", "ecdsa");
    let sshd = Sshd::start(&world, "far");
    let known = |second: &str| format!("[127.0.0.1]:{0} {1}\n[127.0.0.1]:{0} {second}\n", sshd.port, sshd.key);
    world.write("far.known", known(&second));
    let key = format!("ssh:{} {}/demo", sshd.address, sshd.fingerprint);
    let grants = json!({"version": 1, "grants": {key: {"always": [{"program": null, "caps": ["notify"]}]}}});
    world.run(&["stop"]);
    screen.closes();
    world.write(world.home().join("grants.json"), grants.to_string());
    let screen = world.attach();
    assert_eq!(remote(&world, SSH).ask(HELLO), GRANTED);
    world.file_has(world.home().join("grants.json"), "hostKeys");
    world.write("far.known", known(&make_key(&world, "third", "ecdsa")));
    is_asked(&screen, remote(&world, &SSH.replace("far", "-o UpdateHostKeys=no far")), "ECDSA");
}
