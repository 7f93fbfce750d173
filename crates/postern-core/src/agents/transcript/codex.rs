//! Codex's rollouts: a list of events.

use super::conversation::{Conversation, Role};
use super::has;
use super::progress::Progress;
use serde_json::Value;

/// The items and events that are read, with their quotes.
const WANTED: [&str; 8] = [
    "\"UserMessage\"",
    "\"AgentMessage\"",
    "\"user_message\"",
    "\"agent_message\"",
    "\"task_started\"",
    "\"task_complete\"",
    "\"turn_aborted\"",
    "\"thread_rolled_back\"",
];

/// The two ways in which a message is recorded. A rollout may hold a message in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// `item_completed`, with a `UserMessage` or an `AgentMessage`.
    Item,
    /// `user_message` or `agent_message`, in a session that an older Codex began.
    Event,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reader {
    progress: Progress,
    /// The form that each side's messages first had in this turn. Those in the other form are repeats.
    prompt_form: Option<Form>,
    answer_form: Option<Form>,
}

impl Reader {
    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn push_line(&mut self, line: &[u8], conversation: &mut Conversation) {
        // Most bytes of a large file are tool output, in other records and other items.
        if !has(line, "\"event_msg\"") || !WANTED.iter().any(|mark| has(line, mark)) {
            return;
        }
        let Ok(record) = serde_json::from_slice::<Value>(line) else { return };
        if record["type"] != "event_msg" {
            return;
        }
        let event = &record["payload"];
        let item = &event["item"];
        let (role, form, text) = match event["type"].as_str().unwrap_or_default() {
            "item_completed" if item["type"] == "UserMessage" => (Role::User, Form::Item, item_text(item)),
            "item_completed" if item["type"] == "AgentMessage" => (Role::Assistant, Form::Item, item_text(item)),
            "user_message" => (Role::User, Form::Event, event_text(event)),
            "agent_message" => (Role::Assistant, Form::Event, event_text(event)),
            "task_started" => {
                self.prompt_form = None;
                self.answer_form = None;
                return self.progress.turn_goes_on(&record);
            }
            "task_complete" | "turn_aborted" => return self.progress.turn_ends(&record),
            "thread_rolled_back" => return conversation.undo_prompts(event["num_turns"].as_u64().unwrap_or(0)),
            _ => return,
        };
        let first_form = match role {
            Role::User => self.prompt_form.get_or_insert(form),
            Role::Assistant => self.answer_form.get_or_insert(form),
        };
        if *first_form == form {
            conversation.push(role, &text);
        }
    }
}

fn item_text(item: &Value) -> String {
    let parts = item["content"].as_array().into_iter().flatten();
    parts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
}

fn event_text(event: &Value) -> String {
    match event["message"].as_str().unwrap_or_default() {
        // A prompt of images alone must be a turn, or a rollback would undo one prompt too many.
        "" if event["type"] == "user_message" => "[image]".into(),
        text => text.into(),
    }
}
