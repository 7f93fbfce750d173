//! Prompts for agents. `send_to` lets the user choose where one goes, and `send` delivers it.

mod send;
mod send_to;

pub(crate) use send::{Route, Sending, file_saved, finish, pane_opened, route_to_workspace, send, typed, with_notes};
pub(crate) use send_to::{ask_to_send, send_as_chosen};

use crate::{Agent, Resolved};
use postern_trust::{Capability, Need, PaneId, cut};
use std::path::PathBuf;

const NEED: Need = Need::Holding(Capability::PromptInject);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
    pub title: Option<String>,
    /// `None` is a shell.
    pub agent: Option<Agent>,
    /// Where a new agent starts.
    pub folder: Option<PathBuf>,
    /// The folder that the sender named, if there is no such folder.
    pub missing_folder: Option<PathBuf>,
    pub submit: bool,
    /// The pane that the sender meant, which Send to… offers first.
    pub pane: Option<PaneId>,
    pub model: Option<String>,
    /// A new agent gets file tools only.
    pub files_only: bool,
}

pub(crate) fn short_title(title: &str) -> String {
    cut(title, 200).into()
}

impl Prompt {
    /// Takes note of what the folder has turned out to be.
    pub(crate) fn settle_folder(&mut self, found: Option<Resolved>) {
        match found {
            Some(Resolved::Folder(real)) => self.folder = Some(real),
            Some(Resolved::File(_)) | None => self.missing_folder = self.folder.take(),
        }
    }

    pub(crate) fn agent_named(name: Option<&str>) -> Option<Agent> {
        match name {
            Some("shell" | "terminal") => None,
            Some("codex") => Some(Agent::Codex),
            _ => Some(Agent::Claude),
        }
    }

    /// Whether an agent would run the text as a command of its own or of the shell.
    pub fn is_command(&self) -> bool {
        self.text.trim_start().starts_with(['!', '/'])
    }

    /// A leading space makes a command plain text. A trailing one keeps Enter from completing a word or continuing
    /// the line, and a lone word from being taken for a subcommand.
    fn for_agent(&self, confirmed: bool, as_argument: bool) -> String {
        let last_word = self.text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let open_ended =
            last_word.ends_with('\\') || last_word.starts_with(['@', '$']) || as_argument && last_word == self.text;
        format!(
            "{}{}{}",
            if self.is_command() && !confirmed { " " } else { "" },
            self.text,
            if open_ended { " " } else { "" }
        )
    }

    fn command_line(&self, agent: Agent, confirmed: bool) -> Vec<String> {
        let mut command = vec![agent.name()];
        match agent {
            // A shared daemon would hold the transcript, and run the pane's commands with another's environment.
            Agent::Codex => command.push("--no-daemon"),
            Agent::Claude if self.files_only => {
                command.extend(["--tools=Read,Write,Edit,Glob,Grep", "--strict-mcp-config"])
            }
            Agent::Claude => {}
        }
        command.extend(self.model.iter().flat_map(|model| ["--model", model]));
        let text = self.for_agent(confirmed, true);
        command.extend(["--", &text].into_iter().filter(|_| self.submit));
        command.into_iter().map(String::from).collect()
    }
}
