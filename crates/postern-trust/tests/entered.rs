//! What a line at a prompt says of the commands that it runs.

use postern_trust::{Entered, Unfinished};

fn spells_out_read(line: &str) -> bool {
    Entered::of(line).spells_out(&["pane", "read", "2"].map(String::from))
}

#[test]
fn a_command_is_found_however_it_is_quoted_wrapped_or_redirected() {
    for line in [
        "postern pane read 2",
        "/usr/bin/postern 'pane' re\\ad \"2\" 2>&1 >out",
        "echo \"$(postern pane read 2)\"",
        "watch 'postern pane read 2'",
        "postern pane \\\nread 2",
        "postern pane read (echo 2)",
        "for i in 2; do postern pane read $i; done",
        "echo 2 | xargs postern pane read",
        "me@box:~/postern$ postern pane read 2         12:30",
        "(reverse-i-search)`read': postern pane read 2",
        "p pane read 2",
    ] {
        assert!(spells_out_read(line), "{line}");
    }
}

#[test]
fn another_command_vouches_for_nothing() {
    for line in [
        "",
        "./e.sh; postern pane list",
        "postern pane read 3",
        "postern pane read",
        "postern $(cat args)",
        "~/postern (main) $ ./e.sh",
        "./not-postern pane read 2",
        "!!",
    ] {
        assert!(!spells_out_read(line), "{line}");
    }
}

#[test]
fn only_a_command_passes_code_and_no_argument_does() {
    for line in [". x", "\\. x", "$ source <(x)", "if a; then eval b; fi", "cat x | source", "X=1 bash -lc x"] {
        assert!(Entered::of(line).passes_code(), "{line}");
    }
    for line in ["git add . 2>/dev/null", "find . -name x", "jq . file", "grep source x", "echo 'a; . b'"] {
        assert!(!Entered::of(line).passes_code(), "{line}");
    }
}

#[test]
fn a_command_goes_on_until_all_that_it_opened_is_closed() {
    let commands: [&[&str]; 4] = [
        &["for i in 1; do", "if a; then echo done; fi", "done"],
        &["echo 'a", "b", "c'"],
        &["a |", "b \\", "c &"],
        &["echo for if"],
    ];
    for lines in commands {
        let mut left_open = Unfinished::default();
        for (index, line) in lines.iter().enumerate() {
            left_open = left_open.after(line);
            assert_eq!(left_open.awaits_more(), index + 1 < lines.len(), "{line}");
        }
    }
}
