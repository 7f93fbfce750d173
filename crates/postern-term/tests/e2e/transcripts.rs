//! Which file `session/get` reads, and when.

use crate::{token, with_puppet};
use postern_testkit::{Puppet, Screen, World};
use serde_json::{Value, json};

/// Shows its first argument, and holds open the files that the others name.
const CODEX: &str = r#"#!/usr/bin/python3 -IS
import sys
held = [open(path, "a") for path in sys.argv[2:]]
print(f"\x1b]7501;state=idle\x07{sys.argv[1]}\n\n› Ask\n\n  ready", flush=True)
sys.stdin.read()
"#;

/// Reports each turn finished well before it writes any of it.
const LATE_CLAUDE: &str = r#"#!/usr/bin/python3 -IS
import datetime, json, os, sys, time
os.chdir(os.environ["HOME"] + "/.claude")
with open(f"sessions/{os.getpid()}.json", "w") as entry:
    json.dump({"sessionId": "late"}, entry)
print("\x1b]7501;state=idle\x07ready", flush=True)
for line in sys.stdin:
    print(f"\x1b]7501;state=working\x07\x1b]7501;state=done\x07answered {line}", flush=True)
    time.sleep(0.3)
    now = datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    with open("projects/here/late.jsonl", "a") as file:
        for role in ("user", "assistant"):
            message = {"content": line.strip(), "stop_reason": "end_turn"}
            print(json.dumps({"type": role, "timestamp": now, "message": message}), file=file)
"#;

struct Reader {
    puppet: Puppet,
    token: String,
    _screen: Screen,
    world: World,
}

impl Reader {
    fn new() -> Self {
        let (world, screen, mut puppet) = with_puppet();
        let token = token(&screen, &mut puppet, "session.read", "Allow once");
        world.write("bin/codex", CODEX);
        world.write("bin/claude", LATE_CLAUDE);
        Self { puppet, token, _screen: screen, world }
    }

    fn start(&self, command: &[&str]) -> String {
        let pane = self.world.run(&[&["tab", "new", "-b", "--cwd", &self.world.at(""), "--"], command].concat());
        self.world.prints(&["pane", "read", pane.trim()], "ready");
        pane.trim().into()
    }

    /// The session's id and its turns' texts, or the error's message.
    fn session(&mut self, pane: &str) -> Value {
        let response = self.puppet.call(&self.token, "session/get", json!({"paneId": pane.parse::<u32>().unwrap()}));
        let Some(turns) = response["result"]["turns"].as_array() else { return response["error"]["message"].clone() };
        json!([response["result"]["sessionId"], turns.iter().map(|turn| &turn["text"]).collect::<Vec<_>>()])
    }

    /// What is read of a Codex that shows `screen`. It must be the same if a daemon holds the files in its place.
    fn codex(&mut self, screen: &str, files: &[&str]) -> Value {
        let alone = self.start(&[&["codex", screen], files].concat());
        let shared = self.start(&["codex", screen]);
        for file in files {
            std::fs::File::open(file).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
        }
        let session = self.session(&alone);
        assert_eq!(self.session(&shared), session, "with a daemon");
        session
    }

    /// Writes the rollout numbered `file`, in the session numbered `session`.
    fn rollout(&self, file: u8, session: u8, mut header: Value, prompts: &[&str]) -> String {
        header["id"] = id(session).into();
        header["cwd"] = self.world.at("").into();
        let mut text = format!("{}\n", json!({"type": "session_meta", "payload": header}));
        for prompt in prompts {
            text +=
                &format!("{}\n", json!({"type": "event_msg", "payload": {"type": "user_message", "message": prompt}}));
        }
        let ids = if file == session { id(file) } else { format!("{}_{}", id(session), id(file)) };
        self.world.write(format!(".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-{ids}.jsonl"), text)
    }
}

fn id(number: u8) -> String {
    format!("00000000-0000-7000-8000-{number:012}")
}

/// Names the rollout numbered `file`, at `path`, up to the end of its first prompt.
fn base(file: u8, path: &str) -> Value {
    let bytes: usize = std::fs::read_to_string(path).unwrap().split_inclusive('\n').take(2).map(str::len).sum();
    json!({"thread_id": id(file), "end_byte_offset": bytes})
}

#[test]
fn a_finished_turn_is_waited_for_until_it_is_written() {
    let mut reader = Reader::new();
    reader.world.write(".claude/sessions/.keep", "");
    reader.world.write(".claude/projects/here/.keep", "");
    let pane = reader.start(&["claude"]);
    let mut said = Vec::new();
    for prompt in ["one", "two"] {
        reader.world.enter(&pane, prompt);
        reader.world.prints(&["pane", "read", &pane], &format!("answered {prompt}"));
        said.extend([prompt, prompt]);
        assert_eq!(reader.session(&pane), json!(["late", said]));
    }
}

#[test]
fn a_subagent_is_never_the_conversation() {
    let mut reader = Reader::new();
    let parent = reader.rollout(1, 1, json!({"source": "cli"}), &["go"]);
    let subagent = reader.rollout(2, 2, json!({"source": {"subagent": {}}}), &["go"]);
    assert_eq!(reader.codex("› go", &[&parent, &subagent]), json!([id(1), ["go"]]));
}

#[test]
fn rewinds_and_forks_are_followed_to_the_first_turn() {
    let mut reader = Reader::new();
    let first = reader.rollout(1, 1, json!({}), &["one", "undone"]);
    let rewound = reader.rollout(2, 1, json!({"history_base": base(1, &first)}), &["two"]);
    assert_eq!(reader.codex("› one\n› two", &[&rewound, &first]), json!([id(1), ["one", "two"]]));

    let fork = reader.rollout(3, 3, json!({"history_base": base(2, &rewound), "forked_from_id": id(1)}), &[]);
    assert_eq!(reader.codex("› two\n• Fork created.", &[&fork, &rewound]), json!([id(3), ["one", "two"]]));
    assert_eq!(reader.codex("› two", &[&rewound, &fork]), json!([id(1), ["one", "two"]]));

    let orphan = reader.rollout(4, 4, json!({"history_base": base(9, &first)}), &["later"]);
    let pane = reader.start(&["codex", "› later", &orphan]);
    assert!(reader.session(&pane).as_str().unwrap().contains("earlier part of the conversation is missing"));
}

#[test]
fn a_new_conversation_is_not_the_old_one() {
    let mut reader = Reader::new();
    let old = reader.rollout(1, 1, json!({}), &["old"]);
    assert_eq!(reader.codex("› old\n  >_ OpenAI Codex", &[&old]), "the agent has no session yet");
    let lock = reader.world.write(format!(".codex/thread-writer-locks/{}.lock", id(2)), "");
    assert_eq!(reader.codex("a screen that tells nothing", &[&old, &lock]), "the agent has no session yet");
    let new = reader.rollout(2, 2, json!({}), &["new"]);
    assert_eq!(reader.codex("› new", &[&new, &old]), json!([id(2), ["new"]]));
    assert_eq!(reader.codex("› old", &[&old, &new]), json!([id(1), ["old"]]));
}

#[test]
fn a_file_that_is_rewritten_is_read_again() {
    let mut reader = Reader::new();
    let file = reader.rollout(1, 1, json!({}), &["one"]);
    let pane = reader.start(&["codex", "", &file]);
    assert_eq!(reader.session(&pane), json!([id(1), ["one"]]));
    reader.rollout(1, 1, json!({}), &["two", "three"]);
    assert_eq!(reader.session(&pane), json!([id(1), ["two", "three"]]));
}
