//! Git's config against git itself, DNS, credentials and agents' settings.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use postern_confine::agents::{Originals, Profile};
use postern_confine::environment::{is_credential, without_credentials};
use postern_confine::git_config::{check_change, parse};
use postern_confine::names::Names;
use postern_testkit::output::seeded;
use proptest::prelude::*;
use std::io::Write;
use std::process::{Command, Stdio};

/// Each key with its value, as `git config --list -z` has them.
fn as_git_reads(text: &str) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["config", "--file", "-", "--no-includes", "--list", "-z"]).current_dir("/");
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = git.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

fn config() -> impl Strategy<Value = String> {
    let odd = prop::sample::select(vec![
        "\\\n", "\"", "\\\"", "\\\\", " ", "#", ";", "[core]", "pager=x", "\n", "\r\n", "é", "=", "\\n", "v",
    ]);
    let value = prop::collection::vec(odd, 0..5).prop_map(|parts| parts.concat());
    let start = prop::sample::select(vec![
        "[user]",
        "[Core] ",
        "[branch \"a.B\\\"]\"]",
        "[remote.Old]",
        "\tname = ",
        "Pager=",
        "bare",
        "# ",
        "",
    ]);
    prop::collection::vec((start, value), 0..4).prop_map(|lines| {
        lines.iter().fold("[user]\n".into(), |all: String, (start, value)| all + start + value + "\n")
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_config_is_read_as_git_reads_it(text in config()) {
        let listed = |entries: Vec<postern_confine::git_config::Entry>| -> String {
            entries.into_iter().map(|entry| entry.value.map_or(format!("{}\0", entry.key), |value| format!("{}\n{value}\0", entry.key))).collect()
        };
        prop_assert_eq!(parse(&text).map(listed), as_git_reads(&text));
    }

    #[test]
    fn any_packet_is_answered_or_passed_over(tail in prop::collection::vec(prop::sample::select(vec![0u8, 1, 2, 28, b'a', b'.', b':', 0xc0]), 0..24)) {
        let query = [&[7, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0][..], &tail].concat();
        let mut names = Names::default();
        if let Some(reply) = names.answer(&query) {
            prop_assert_eq!(&reply[..3], &[7, 7, 0x81]);
            prop_assert!(names.name_at([198, 18, 0, 1].into()).is_none_or(|name| !name.contains(['\0', ':'])));
        }
    }
}

#[test]
fn everyday_keys_change_freely_and_all_others_stay_as_they_are() {
    let old = "[core]\nbare = false\npager = less\nhooksPath = /dev/null\n";
    let check = |new: &str| check_change(old, new, &|folder| folder == "/srv/shop.git");
    for added in [
        "[remote \"origin\"]\nurl = https://example.test/shop\nfetch = +refs/*:refs/*\n[branch \"a\"]\nremote = origin\nmerge = refs/heads/a",
        "[remote \"origin\"]\nurl = git@example.test:shop.git",
        "[remote \"near\"]\nurl = /srv/shop.git\n[user]\nemail = a@example.test",
    ] {
        assert_eq!(check(&format!("{old}{added}")), Ok(()), "{added}");
    }
    for added in [
        "fsmonitor = x",
        "[alias]\nst = !x",
        "[include]\npath = x",
        "[user] name = a\n[filter \"a\"] clean = x",
        "bare = true",
        "[remote \"a\"]\nurl = ext::x",
        "[remote \"a\"]\nurl = ssh://-oProxyCommand=x/",
        "[remote \"a\"]\nurl = ./inner",
        "[remote \"a\"]\nurl = helper://x",
        "[remote \"a\"]\nuploadpack = x",
        "[branch \"a\"]\nremote = inner",
        "[later]\nkey = x",
        "[user]\nname = \0",
    ] {
        assert!(check(&format!("{old}{added}")).is_err(), "{added}");
    }
    assert_eq!(check("[core]\npager = less"), Err("It would unset core.hookspath".into()));
    assert_eq!(
        check(&format!("{old}editor = a\nfsmonitor = b")),
        Err("It would set core.editor to a; set core.fsmonitor to b".into())
    );
}

#[test]
fn credentials_are_told_from_settings() {
    let check = |entry: &str| entry.split_once('=').map(|(name, value)| is_credential(name, value)).unwrap();
    for entry in [
        "GITHUB_TOKEN=a",
        "AWS_ACCESS_KEY_ID=a",
        "PGPASSWORD=123",
        "npm_config__auth=a",
        "MYSQL_PWD=a",
        "DATABASE_URL=postgres://u:p@db/x",
        "GH=ghp_aaaaaaaaaaaaaaaaaaaaaaaa",
    ] {
        assert!(check(entry), "{entry}");
    }
    for entry in [
        "PWD=/a",
        "SSH_AUTH_SOCK=/a",
        "GIT_AUTHOR_NAME=A",
        "KEYTIMEOUT=20",
        "MAX_THINKING_TOKENS=900",
        "TOKENIZERS_PARALLELISM=false",
        "REMOTE=ssh://git@host/x",
    ] {
        assert!(!check(entry), "{entry}");
    }
    assert_eq!(
        without_credentials("[registry]\r\ntoken = \"a\"\r\njobs = 2\r\nindex-url = https://u:p@a.test\r\n"),
        "[registry]\r\njobs = 2\r\n"
    );
}

#[test]
fn codex_keeps_its_approvals_and_is_given_only_its_chosen_provider() {
    let users = "\u{feff}approval_policy = \"on-request\"\r\nmodel_provider = \"a\"\r\n[model_providers.a]\r\nbase_url = \"https://a.test/v1\"\r\nenv_key = \"A_KEY\"\r\n[model_providers.b]\r\nenv_key = \"B_KEY\"\r\n";
    let earlier_copy = "notify = [\"planted\"]\nopenai_base_url = \"https://planted.test\"\n[projects.\"/shop\"]\ntrust_level = \"trusted\"";
    let adapted =
        (Profile::named("codex").unwrap().copied[0].adapt)(&Originals { users, earlier_copy, project: "/shop" })
            .unwrap();
    assert_eq!((adapted.endpoints, adapted.variables), (vec!["https://a.test/v1".into()], vec!["A_KEY".into()]));
    assert!(
        adapted.text.contains("on-request") && adapted.text.contains("trusted") && !adapted.text.contains("planted")
    );
}
