//! Turning an agent's JSONL transcript into turns. Only records known to be conversation are kept: the files
//! also hold system prompts and tool output.

use super::Agent;
use memchr::memmem;
use postern_trust::cut;
use serde_json::{Value, json};
use std::collections::VecDeque;

const TURNS_KEPT: usize = 2000;
const TURN_CHARS: usize = 20_000;
const RECORD_CHARS: usize = 8000;
/// How user records that the harness wrote begin, in releases that do not mark them.
const HARNESS_TEXT: [&str; 5] = ["<command-", "<local-command-", "<bash-", "<system-reminder", "[Request interrupted"];

/// The last 2,000 turns and the count of all, built a line at a time.
#[derive(Clone, Debug)]
pub struct Transcript {
    agent: Agent,
    pub session_id: Option<String>,
    pub folder: Option<String>,
    count: usize,
    turns: VecDeque<(&'static str, String)>,
}

impl Transcript {
    pub fn new(agent: Agent) -> Self {
        Self { agent, session_id: None, folder: None, count: 0, turns: VecDeque::new() }
    }

    pub fn push_line(&mut self, line: &[u8]) {
        // Quotes inside JSON strings are escaped, so these match only keys and whole values. Most bytes of a large
        // file are in records that this passes over unparsed.
        let has = |mark: &str| memmem::find(line, mark.as_bytes()).is_some();
        let wanted = match self.agent {
            Agent::Claude => !has(r#""type":"tool_result""#) && (has("\"assistant\"") || has("\"user\"")),
            Agent::Codex => {
                has("\"UserMessage\"") || has("\"AgentMessage\"") || self.folder.is_none() && has("\"session_meta\"")
            }
        };
        match wanted.then(|| serde_json::from_slice::<Value>(line)) {
            Some(Ok(record)) if self.agent == Agent::Claude => self.push_claude(&record),
            Some(Ok(record)) => self.push_codex(&record),
            _ => {}
        }
    }

    fn push_claude(&mut self, record: &Value) {
        if ["isSidechain", "isMeta", "isApiErrorMessage"].iter().any(|flag| record[flag] == true) {
            return;
        }
        let content = &record["message"]["content"];
        let blocks = content.as_array().into_iter().flatten().filter_map(claude_block);
        let text = content.as_str().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), String::from);
        let by_human = match record["origin"]["kind"].as_str() {
            Some(kind) => kind == "human",
            None => !HARNESS_TEXT.iter().any(|start| text.starts_with(start)),
        };
        match record["type"].as_str() {
            Some("user") if record["isCompactSummary"] == true => self.push_turn("assistant", &text),
            Some("user") if by_human && !matches!(record["rowSource"].as_str(), Some("local" | "harness")) => {
                self.push_turn("user", &text);
            }
            Some("assistant") => match self.turns.back_mut() {
                Some(("assistant", turn)) if !text.is_empty() => {
                    *turn = cut(&format!("{turn}\n{}", cut(&text, RECORD_CHARS)), TURN_CHARS).into();
                }
                _ => self.push_turn("assistant", cut(&text, RECORD_CHARS)),
            },
            _ => return,
        }
        self.folder = self.folder.take().or_else(|| record["cwd"].as_str().map(String::from));
    }

    fn push_codex(&mut self, record: &Value) {
        let (payload, item) = (&record["payload"], &record["payload"]["item"]);
        if record["type"] == "session_meta" {
            self.session_id = payload["id"].as_str().map(String::from);
            self.folder = payload["cwd"].as_str().map(String::from);
        } else if record["type"] == "event_msg" && payload["type"] == "item_completed" {
            let parts: Vec<&str> =
                item["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect();
            match item["type"].as_str() {
                Some("UserMessage") => self.push_turn("user", &parts.join("\n")),
                Some("AgentMessage") => self.push_turn("assistant", &parts.join("\n")),
                _ => {}
            }
        }
    }

    fn push_turn(&mut self, role: &'static str, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.turns.len() == TURNS_KEPT {
            self.turns.pop_front();
        }
        self.turns.push_back((role, cut(text, TURN_CHARS).into()));
        self.count += 1;
    }

    /// How well a screen shows this conversation: 2 for its last prompt, plus 1 for its last answer. Only letters and
    /// digits are compared, as agents wrap and decorate text. A short text must fill its lines, or "y" would be on
    /// every screen.
    pub fn evidence_in(&self, screen: &str) -> u8 {
        const SAMPLE: usize = 200;
        const SHORT: usize = 40;
        let letters = |text: &str| text.chars().filter(|ch| ch.is_alphanumeric()).collect::<String>();
        let (mut joined, mut line_ends) = (String::new(), vec![0]);
        for line in screen.lines() {
            joined += &letters(line);
            line_ends.push(joined.len());
        }
        let shown = |text: &str| match text.len() {
            0 => false,
            SHORT.. => joined.contains(text),
            len => line_ends
                .iter()
                .any(|&at| joined[at..].starts_with(text) && line_ends.binary_search(&(at + len)).is_ok()),
        };
        let last =
            |role| self.turns.iter().rev().find(|turn| turn.0 == role).map(|turn| letters(&turn.1)).unwrap_or_default();
        let (prompt, answer) = (last("user"), last("assistant"));
        let answers_end = &answer[answer.floor_char_boundary(answer.len().saturating_sub(SAMPLE))..];
        2 * u8::from(shown(cut(&prompt, SAMPLE))) + u8::from(shown(answers_end))
    }

    /// The last `most` turns, or as many of them as fit in half a message.
    pub fn to_json(&self, most: usize) -> Value {
        let mut bytes = 0;
        let fitting = self.turns.iter().rev().take(most).take_while(|turn| {
            bytes += turn.1.len();
            bytes <= postern_plugin::MESSAGE_LIMIT / 2
        });
        let mut turns: Vec<Value> = fitting.map(|(role, text)| json!({"role": role, "text": text})).collect();
        turns.reverse();
        json!({"sessionId": self.session_id, "cwd": self.folder, "turnCount": self.count, "turns": turns})
    }
}

fn claude_block(block: &Value) -> Option<String> {
    match block["type"].as_str()? {
        "text" => block["text"].as_str().map(String::from),
        "image" => Some("[image]".into()),
        "tool_use" => {
            let fields = ["command", "file_path", "pattern", "description", "url"];
            let hint = fields.iter().find_map(|field| block["input"][field].as_str());
            let hint = hint.map_or(String::new(), |hint| format!(" {}", cut(hint, 160)));
            Some(format!("[tool: {}{hint}]", block["name"].as_str()?))
        }
        _ => None,
    }
}
