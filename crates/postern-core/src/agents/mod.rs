//! Coding agents in panes.

mod identity;
mod prompt_box;
mod status;
mod tracking;
mod transcript;

pub(crate) use identity::{Identity, identify};
pub(crate) use prompt_box::PromptBox;
pub use status::Status;
pub(crate) use status::TitleSource;
pub(crate) use tracking::Agents;
pub use transcript::Transcript;

use postern_trust::{PaneProcesses, Process, ProcessId, Stdio, Time};
use std::path::PathBuf;

/// Agent CLIs that are named in a pane's `tool`, and otherwise treated as any program.
const OTHER_TOOLS: [&str; 10] =
    ["gemini", "aider", "opencode", "amp", "goose", "copilot", "cursor-agent", "qwen", "crush", "droid"];

/// The agents that Postern can prompt and read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    /// Its `kind` in the protocol, which is also its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }
}

/// What is needed to find the transcript of the agent in one pane.
#[derive(Clone, Debug)]
pub struct AgentQuery {
    pub agent: Agent,
    /// The agent's processes: a launcher and its child, or just one.
    pub processes: Vec<ProcessId>,
    pub folder: PathBuf,
    /// The pane's recent text, which tells apart Codex sessions that one daemon holds.
    pub screen: String,
    /// It was started to resume a session, which may not have been written to since.
    pub resumes: bool,
    /// The turn that it has reported finished, if no other has begun. Its transcript may lag behind that report.
    pub finished_turn: Option<FinishedTurn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FinishedTurn {
    pub began_ago: Time,
    pub ended_ago: Time,
}

/// The agent CLI in the foreground, and its processes. Output has no say in this.
pub(crate) fn recognise(processes: &PaneProcesses) -> Option<(&'static str, Vec<ProcessId>)> {
    let reading = || processes.foreground().filter(|process| process.input == Stdio::PaneTty);
    let tool = reading().find_map(tool_of)?;
    Some((tool, reading().filter(|process| tool_of(process) == Some(tool)).map(|process| process.id).collect()))
}

/// What the user calls the agent CLI that this process is, if it is one.
fn title_of(process: &Process) -> Option<&'static str> {
    let tool = tool_of(process)?;
    Some(Agent::ALL.into_iter().find(|agent| agent.name() == tool).map_or(tool, Agent::title))
}

fn tool_of(process: &Process) -> Option<&'static str> {
    let script = process.script();
    let name = script.as_deref().and_then(|script| script.file_stem()?.to_str()).unwrap_or(&process.name);
    Agent::ALL.map(Agent::name).into_iter().chain(OTHER_TOOLS).find(|tool| name.trim_end_matches(".exe") == *tool)
}
