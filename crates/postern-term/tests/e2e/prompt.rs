//! What Always at a prompt covers, in each shell, and which code a program's grant is for.

use crate::identity::{is_asked_as, types, with_always_at};
use postern_testkit::{Screen, World};

const PASSED: &str = "code that was piped or passed into a shell";
const INDIRECT: &str = "a command that your line does not spell out";
/// Either of those.
const NOT_THE_USER: &str = "This is neither you nor a program";

#[track_caller]
fn reads(screen: &Screen, line: &str) {
    types(screen, line);
    screen.sees("the secret");
}

/// Enters a line that asks for nothing.
fn prepares(screen: &Screen, line: &str) {
    types(screen, &format!("{line}; echo pre''pared"));
    screen.sees("prepared");
}

fn with_scripts(shell: &str) -> (World, Screen) {
    let (world, screen) = with_always_at(shell);
    world.write("s.sh", "postern pane read 2\n");
    world.write("e.sh", "#!/usr/bin/env bash\nexec postern pane read 2\n");
    world.write("q.sh", "read -p 'Run postern pane read 2 now? ' answer\npostern pane read 2\n");
    (world, screen)
}

#[test]
fn what_the_user_spells_out_is_covered() {
    for shell in ["bash", "zsh", "dash", "fish"] {
        let (_world, screen) = with_always_at(shell);
        prepares(&screen, "alias p=postern");
        for line in [
            "find . -maxdepth 0; postern pane read 2",
            "postern pane read 2 | grep . -",
            "postern pane read 2 </dev/null",
            "echo 2 | xargs postern pane read",
            "p pane read 2",
            "postern pane read 2\rtrue",
            "sleep 0.3\rpostern pane read 2\rtrue",
        ] {
            reads(&screen, line);
        }
        if shell == "fish" {
            reads(&screen, "for i in 2\rpostern pane read $i\rend");
        } else {
            reads(&screen, "echo 2 | while read i; do postern pane read $i; done");
        }
        reads(&screen, "watch -n 3 postern pane read 2");
    }
}

#[test]
fn a_loop_that_is_entered_line_by_line_is_covered() {
    let (_world, screen) = with_always_at("bash");
    // Each prompt for more takes longer than lines that are sent together are apart.
    prepares(&screen, "PS2='$(sleep 0.2)more$((++n)) '");
    types(&screen, "for i in 2; do");
    screen.sees("more1").send("postern pane read $i\r").sees("more2").send("done\r").sees("the secret");
}

#[test]
fn what_the_user_recalls_completes_or_pastes_is_covered() {
    for shell in ["bash", "zsh", "fish"] {
        let (_world, screen) = with_always_at(shell);
        let enters_after = |keys: &str, shown: &str| {
            types(&screen, "echo rea''dy");
            screen.sees("ready\n$").send(keys).sees(shown).send("\r").sees("the secret");
        };
        enters_after("\x1b[A\x1b[A\x1b[A", "$ postern pane read 2");
        if shell != "fish" {
            enters_after("\x12pane r", "postern pane read 2");
        }
        enters_after("\x1b[200~true\rpostern pane read 2\x1b[201~", "postern pane read 2");
        types(&screen, "echo rea''dy");
        screen.sees("ready\n$").send("poster\t").sees("$ postern").send(" pane read 2");
        screen.sees(" pane read 2").send("\r").sees("the secret");
    }
}

#[test]
fn a_line_that_is_picked_from_a_history_search_is_covered() {
    let (_world, screen) = with_always_at("fish");
    types(&screen, "echo rea''dy");
    screen.sees("ready\n$").send("\x12").sees("search:").send("pane r").sees("search: pane r").loses("clear");
    screen.sees("$ postern pane read 2").send("\r").loses("search:").send("\r").sees("the secret");
}

#[test]
fn the_last_line_of_a_paste_is_covered_in_a_shell_that_takes_no_pastes() {
    let (_world, screen) = with_always_at("dash");
    types(&screen, "echo rea''dy");
    screen.sees("ready").send("\x1b[200~sleep 0.1; echo pas''ted\rpostern pane read 2\x1b[201~").sees("pasted");
    screen.send("\r").sees("the secret");
}

#[test]
fn a_job_in_the_background_stays_the_users_and_a_script_there_does_not_become_so() {
    let (world, screen) = with_always_at("dash");
    types(&screen, "(until [ -e go ]; do sleep 0.05; done; postern pane read 2 >out) & echo sta''rted");
    screen.sees("started");
    prepares(&screen, "/bin/true");
    world.write("go", "");
    world.file_has("out", "the secret");
    world.write("late", "#!/bin/sh\nuntil [ -e again ]; do sleep 0.05; done\nexec postern pane read 2\n");
    types(&screen, "./late & sleep 0.2; echo sta''rted");
    screen.sees("started");
    reads(&screen, "postern pane read 2");
    world.write("again", "");
    screen.dialog().sees(INDIRECT);
}

#[test]
fn a_nested_shell_is_a_prompt_and_its_start_up_file_is_not() {
    let (_world, screen) = with_scripts("bash");
    is_asked_as(&screen, "bash --rcfile s.sh", INDIRECT);
    screen.send("PS1='$ '\r");
    reads(&screen, "postern pane read 2");
    reads(&screen, "echo 2 >two; while read i; do postern pane read $i; done <two");
}

#[test]
fn code_from_a_descriptor_is_not_the_user() {
    let (_world, screen) = with_scripts("bash");
    for line in ["bash <(cat s.sh)", "sh <(cat s.sh); postern pane read 2 --help", "source <(cat s.sh)"] {
        is_asked_as(&screen, line, PASSED);
    }
    is_asked_as(&screen, "zsh <(cat s.sh)", NOT_THE_USER);
}

#[test]
fn a_script_that_becomes_postern_is_not_the_user() {
    for shell in ["bash", "zsh", "dash", "fish"] {
        let (_world, screen) = with_scripts(shell);
        for line in ["./e.sh", "sh e.sh", "env X=1 ./e.sh", "nohup ./e.sh 2>&1 | cat"] {
            is_asked_as(&screen, line, NOT_THE_USER);
        }
    }
}

#[test]
fn sourced_code_is_not_the_user_however_it_is_reached() {
    let (_world, screen) = with_scripts("bash");
    prepares(&screen, "alias sr='. ./s.sh'; load() { . ./s.sh; }");
    for line in ["sr", "load", "$(cat s.sh)", "cat s.sh | xargs env", "!lo"] {
        is_asked_as(&screen, line, INDIRECT);
    }
    for line in ["\\. ./s.sh", "for f in s.sh; do\r. ./$f\rdone"] {
        is_asked_as(&screen, line, PASSED);
    }
}

#[test]
fn an_earlier_line_vouches_for_nothing_though_the_shell_keeps_a_helper() {
    let (_world, screen) = with_scripts("bash");
    prepares(&screen, "exec 7> >(cat)");
    reads(&screen, "postern pane read 2");
    is_asked_as(&screen, "$(cat s.sh)", INDIRECT);
}

#[test]
fn an_answer_to_sourced_code_does_not_vouch_for_it() {
    let (_world, screen) = with_scripts("bash");
    for line in ["source ./q.sh", "eval \"$(cat q.sh)\""] {
        types(&screen, line);
        screen.sees("now?").send("y\r").dialog().sees(NOT_THE_USER).choose("Deny").sees("did not allow");
    }
}

#[test]
fn code_that_fish_is_given_is_not_the_user() {
    let (_world, screen) = with_scripts("fish");
    is_asked_as(&screen, "cat s.sh | source", PASSED);
    is_asked_as(&screen, "fish -C \"$(cat s.sh)\"", INDIRECT);
}

/// Always for the first line covers it again, and not the second.
#[track_caller]
fn are_two_programs(screen: &Screen, first: (&str, &str), second: (&str, &str)) {
    types(screen, first.0);
    screen.dialog().sees(first.1).choose("Always").sees("the secret");
    reads(screen, first.0);
    is_asked_as(screen, second.0, second.1);
}

#[test]
fn a_script_that_changes_folder_is_still_its_own_file() {
    let (world, screen) = with_always_at("bash");
    for (shell, body) in
        [("bash", "postern pane read 2"), ("dash", "(postern pane read 2; true)"), ("zsh", "postern pane read 2")]
    {
        let script = format!("#!/bin/{shell}\ncd /tmp; {body}; echo done\n");
        let [a, b] = ["a", "b"].map(|folder| world.write(format!("{folder}/{shell}.sh"), &script));
        are_two_programs(&screen, (&format!("cd ~/a; ./{shell}.sh"), &a), (&format!("cd ~/b; ./{shell}.sh"), &b));
    }
    let script =
        world.write("scripts/go.sh", "#!/bin/bash\ncd \"$(dirname \"$0\")\"; postern pane read 2; echo done\n");
    is_asked_as(&screen, "cd; scripts/go.sh", &script);
}

#[test]
fn code_that_is_found_from_a_folder_is_granted_for_that_folder() {
    let (world, screen) = with_always_at("bash");
    let (a, b) = (world.at("a"), world.at("b"));
    for folder in ["a", "b"] {
        world.write(format!("{folder}/m.py"), "import os\nos.system('postern pane read 2')\n");
        world.write(format!("{folder}/Makefile"), "all:\n\tpostern pane read 2\n");
    }
    world.write("a/other.mk", "all:\n\tpostern pane read 2\n");
    are_two_programs(&screen, ("(cd a; python3 -m m)", &a), ("(cd b; python3 -m m)", &b));
    are_two_programs(&screen, ("make -C a", &format!("make in {a}")), ("make -C b", &format!("make in {b}")));
    reads(&screen, "(cd a; make)");
    is_asked_as(&screen, "make -C a -f other.mk", "make -f other.mk in");
}
