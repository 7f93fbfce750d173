//! Claude Code's transcripts: a tree of records, in which the conversation is the branch written last.
//!
//! An *exchange* is something that the user entered, be it a prompt or a command, with all that follows until the next.
//! A rewind undoes whole exchanges. Parallel tool calls branch too, but within one exchange, and so undo nothing.

use super::conversation::{Conversation, Mark, Role, TURNS_KEPT};
use super::has;
use super::progress::Progress;
use postern_trust::cut;
use serde_json::Value;
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const RECORD_CHARS: usize = 8000;
const TOOL_HINT_CHARS: usize = 160;
/// How many records' places in the tree are remembered. A rewind to an older record undoes nothing.
const RECORDS_KEPT: usize = 50_000;
/// How many exchanges can be undone.
const EXCHANGES_KEPT: usize = 2 * TURNS_KEPT;
/// How user records that the harness wrote begin, in releases that do not mark them.
const HARNESS_TEXT: [&str; 5] = ["<command-", "<local-command-", "<bash-", "<system-reminder", "[Request interrupted"];

/// Exchanges are numbered from 1 in the order of the file. The default is the place before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct ExchangeId(u64);

#[derive(Clone, Debug)]
struct Exchange {
    id: ExchangeId,
    before: Mark,
}

/// The exchange that each recent record is in, by a hash of the record's `uuid`.
#[derive(Clone, Debug, Default)]
struct Places {
    exchanges: HashMap<u64, ExchangeId>,
    oldest_first: VecDeque<u64>,
}

impl Places {
    fn key(uuid: &str) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(uuid)
    }

    fn get(&self, uuid: &str) -> Option<ExchangeId> {
        self.exchanges.get(&Self::key(uuid)).copied()
    }

    fn insert(&mut self, uuid: &str, exchange: ExchangeId) {
        if self.oldest_first.len() == RECORDS_KEPT
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.exchanges.remove(&oldest);
        }
        let key = Self::key(uuid);
        self.exchanges.insert(key, exchange);
        self.oldest_first.push_back(key);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reader {
    folder: Option<String>,
    progress: Progress,
    /// A prompt waits for the turn's end. The agent goes on to it without reporting that it has finished.
    prompt_is_queued: bool,
    /// The exchanges that have not been undone, oldest first.
    branch: VecDeque<Exchange>,
    newest: ExchangeId,
    places: Places,
}

impl Reader {
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    pub fn progress(&self) -> Progress {
        if self.prompt_is_queued { Progress::InTurn } else { self.progress }
    }

    pub fn push_line(&mut self, line: &[u8], conversation: &mut Conversation) {
        // Most bytes of a large file are tool results and copies of requests.
        if line.starts_with(br#"{"type":"api-request"#) || has(line, r#""type":"tool_result""#) {
            return;
        }
        let marks = ["\"parentUuid\"", "\"assistant\"", "\"user\"", "\"queue-operation\""];
        if !marks.iter().any(|mark| has(line, mark)) {
            return;
        }
        let Ok(record) = serde_json::from_slice::<Value>(line) else { return };
        let uuid = record["uuid"].as_str();
        // `/branch` writes the records that a compaction preserved a second time.
        let is_repeat = uuid.is_some_and(|uuid| self.places.get(uuid).is_some());
        if is_repeat || record["isSidechain"] == true {
            return;
        }
        let exchange = self.push_record(&record, conversation);
        if let Some(uuid) = uuid {
            self.places.insert(uuid, exchange);
        }
        if self.folder.is_none() {
            self.folder = record["cwd"].as_str().map(String::from);
        }
    }

    /// Returns the exchange that the record is in.
    fn push_record(&mut self, record: &Value, conversation: &mut Conversation) -> ExchangeId {
        let parent = self.exchange_of_parent(record);
        match record["type"].as_str().unwrap_or_default() {
            "user" if record["isCompactSummary"] == true => {
                conversation.push(Role::Assistant, &text_of(&record["message"]["content"]));
            }
            "user" if record["isMeta"] != true => {
                self.undo_after(parent, conversation);
                self.push_entered(record, &record["message"]["content"], conversation);
            }
            "attachment" if is_prompt_sent_in_turn(&record["attachment"]) => {
                self.push_entered(&record["attachment"], &record["attachment"]["prompt"], conversation);
            }
            "assistant" if record["isMeta"] != true => self.push_answer(record, conversation),
            "system" if record["subtype"] == "compact_boundary" => {
                self.undo_after(parent, conversation);
                if record["compactMetadata"]["trigger"] == "manual" {
                    self.progress.turn_ends(record);
                }
            }
            "system" if record["subtype"] == "turn_duration" => self.progress.turn_ends(record),
            "queue-operation" => {
                self.prompt_is_queued = record["operation"] == "enqueue";
                if record["operation"] == "dequeue" {
                    self.progress.turn_goes_on(record);
                }
            }
            _ => return parent,
        }
        self.current()
    }

    fn current(&self) -> ExchangeId {
        self.branch.back().map_or(ExchangeId::default(), |exchange| exchange.id)
    }

    fn exchange_of_parent(&mut self, record: &Value) -> ExchangeId {
        // A compaction begins a new tree, and names the last record that it follows in the old one.
        let links = [
            &record["compactMetadata"]["preservedSegment"]["tailUuid"],
            &record["logicalParentUuid"],
            &record["parentUuid"],
        ];
        let Some(parent) = links.into_iter().find_map(Value::as_str) else {
            let is_root = record.get("parentUuid").is_some() && record["subtype"] != "compact_boundary";
            return if is_root { ExchangeId::default() } else { self.current() };
        };
        if let Some(exchange) = self.places.get(parent) {
            return exchange;
        }
        // The parent was passed over, as tool results are. Its first child comes in the same exchange.
        self.places.insert(parent, self.current());
        self.current()
    }

    fn undo_after(&mut self, kept: ExchangeId, conversation: &mut Conversation) {
        while self.current() > kept
            && let Some(undone) = self.branch.pop_back()
        {
            conversation.return_to(undone.before);
        }
    }

    /// Begins an exchange. It has a turn of the user's only if `content` is a prompt.
    fn push_entered(&mut self, record: &Value, content: &Value, conversation: &mut Conversation) {
        if self.branch.len() == EXCHANGES_KEPT {
            self.branch.pop_front();
        }
        self.newest.0 += 1;
        self.branch.push_back(Exchange { id: self.newest, before: conversation.mark() });
        let text = text_of(content);
        let by_human = match record["origin"]["kind"].as_str() {
            Some(kind) => kind == "human",
            None => !HARNESS_TEXT.iter().any(|start| text.starts_with(start)),
        };
        if by_human && !matches!(record["rowSource"].as_str(), Some("local" | "harness")) {
            conversation.push(Role::User, &text);
            self.prompt_is_queued = false;
            self.progress.turn_goes_on(record);
        }
    }

    fn push_answer(&mut self, record: &Value, conversation: &mut Conversation) {
        if record["isApiErrorMessage"] == true {
            return self.progress.turn_ends(record);
        }
        let text = text_of(&record["message"]["content"]);
        conversation.continue_answer(&text, RECORD_CHARS);
        // Each block of a message is a record with the message's stop reason, the thinking before the text too.
        if record["message"]["stop_reason"] == "end_turn" && !text.is_empty() {
            self.progress.turn_ends(record);
        } else {
            self.progress.turn_goes_on(record);
        }
    }
}

/// The harness queues its own notices in the same way, under other modes.
fn is_prompt_sent_in_turn(attachment: &Value) -> bool {
    attachment["type"] == "queued_command"
        && attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt")
        && attachment["isMeta"] != true
}

/// `content` is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.into();
    }
    content.as_array().into_iter().flatten().filter_map(block_text).collect::<Vec<_>>().join("\n")
}

fn block_text(block: &Value) -> Option<String> {
    match block["type"].as_str()? {
        "text" => block["text"].as_str().map(String::from),
        "image" => Some("[image]".into()),
        "tool_use" => {
            let fields = ["command", "file_path", "pattern", "description", "url"];
            let hint = fields.iter().find_map(|field| block["input"][field].as_str());
            let hint = hint.map_or(String::new(), |hint| format!(" {}", cut(hint, TOOL_HINT_CHARS)));
            Some(format!("[tool: {}{hint}]", block["name"].as_str()?))
        }
        _ => None,
    }
}
