//! Requests from inside real tmux and GNU screen.

use crate::{attached, in_repository};
use postern_testkit::{Puppet, Screen, Sshd, World};

/// tmux ends when its pane's terminal hangs up.
fn tmux(world: &World, passthrough: &str, command: &str) {
    world.write(
        "tmux.conf",
        format!("set -g allow-passthrough {passthrough}\nset -g exit-unattached on\nset -g status off\n"),
    );
    world.write("inside", format!("#!/bin/sh\n{command}\necho \"ended $?\"\ncat\n"));
    world.tab("exec tmux -u -S tmux.$$ -f tmux.conf new ./inside");
}

fn allows_unidentified(screen: &Screen, via: &str) {
    screen.dialog().sees(&format!("Unidentified: {via}")).sees("[▸Deny◂]  [ Allow once ]");
    assert!(!screen.text().contains("lways") && !screen.text().contains("Never"));
    screen.choose("Allow once");
}

const CALLS: &str = "seq 3000; read line; postern ask demo notify && postern call pane/read | grep -q 2999 && postern call ui/notify \"{\\\"message\\\":\\\"through $(seq 3000 | tr -d '\\n')\\\"}\"";

fn calls_work(screen: &Screen, via: &str) {
    screen.sees("2999\n3000").send("\r");
    for _ in 0..3 {
        allows_unidentified(screen, via);
    }
    screen.sees("through 12345").sees("ended 0");
}

#[test]
fn ask_and_call_work_inside_tmux() {
    let (world, screen) = attached();
    tmux(&world, "on", CALLS);
    calls_work(&screen, "tmux");
}

#[test]
fn ask_and_call_work_inside_screen() {
    let (world, screen) = attached();
    world.write(
        "inside",
        format!(
            "#!/bin/sh\nunset POSTERN_SOCKET\n{CALLS}\necho \"ended $?\"\nread line\n{}\ncat\n",
            in_repository("examples/postern_client.py")
        ),
    );
    world.write("screenrc", "autodetach off\nstartup_message off\n");
    world.tab("mkdir -m 700 screens; SCREENDIR=$PWD/screens exec screen -c screenrc ./inside");
    calls_work(&screen, "screen");
    screen.send("\r");
    allows_unidentified(&screen, "screen");
    screen.sees("choose Greet me");
}

#[test]
fn without_passthrough_the_client_says_what_to_do() {
    let (world, screen) = attached();
    tmux(&world, "off", "postern ask demo notify");
    screen.sees("allow-passthrough on").sees("ended 1");
}

#[test]
fn ssh_hidden_in_a_local_tmux_is_unidentified() {
    let (world, screen) = attached();
    let _sshd = Sshd::start(&world, "far");
    let mut local = Puppet::in_new_tab(&world);
    local.send("ph;id=1,name=demo,caps=notify");
    screen.choose("Always");
    tmux(
        &world,
        "on",
        &format!(
            "ssh -tF ssh.config far '{} ask demo notify && {}'",
            world.binary.display(),
            in_repository("examples/postern_client.py")
        ),
    );
    allows_unidentified(&screen, "tmux");
    screen.sees("granted: notify");
    allows_unidentified(&screen, "tmux");
    screen.sees("choose Greet me");
}

#[test]
fn a_program_in_a_container_is_unidentified() {
    let (world, screen) = attached();
    world.tab("exec unshare --user --map-root-user --mount postern ask demo notify");
    allows_unidentified(&screen, "postern");
}

#[test]
fn our_client_does_not_ask_from_a_pane_whose_reply_would_go_to_another() {
    let (world, screen) = attached();
    tmux(&world, "on", "tmux split-window 'exec cat >stray'; postern call pane/read");
    screen.sees("tmux would give the answer to another pane").sees("ended 1");
    assert_eq!(world.file_has("stray", ""), "");
}
