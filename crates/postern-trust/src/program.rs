//! Whom a grant on this computer is for.

use crate::ProcessId;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// The user, who entered the command at a shell's prompt.
    User,
    /// An executable, and what tells which code it runs: see [`crate::Process::command`].
    Command(String),
    /// A coding agent does what its project tells it to, so it is another program in each project.
    Agent { title: String, command: String, project: String },
    /// Nothing that could be recognised again. No grant of power is saved for it.
    Unnamed(Unnamed),
}

/// Each variant holds what tells it from the next of its kind, which is asked about afresh.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unnamed {
    /// Code that was piped or passed into this process. `line` counts the lines entered at a prompt.
    Code { process: ProcessId, line: u64 },
    /// A command of this shell's that the user's line does not spell out, as from an alias or a function.
    Indirect { shell: ProcessId, line: u64 },
    /// A command that something other than the keyboard typed at this shell's prompt.
    Typed { shell: ProcessId, typist: String },
    /// One of the programs of the pipeline that this one heads.
    Pipeline(ProcessId),
    /// Output whose writer has gone. Each token for it is asked about.
    Nobody,
}

impl Program {
    pub(crate) const USER: &str = "you, at the prompt";

    pub fn can_be_saved(&self) -> bool {
        !matches!(self, Self::Unnamed(_))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User => formatter.write_str(Self::USER),
            Self::Command(command) => formatter.write_str(command),
            Self::Agent { title, project, .. } => write!(formatter, "{title} in {project}"),
            Self::Unnamed(Unnamed::Code { .. }) => formatter.write_str("code that was piped or passed into a shell"),
            Self::Unnamed(Unnamed::Indirect { .. }) => {
                formatter.write_str("a command that your line does not spell out")
            }
            Self::Unnamed(Unnamed::Typed { typist, .. }) => write!(formatter, "a command that {typist} typed"),
            Self::Unnamed(Unnamed::Pipeline(_)) => formatter.write_str("one of the programs in a pipeline"),
            Self::Unnamed(Unnamed::Nobody) => {
                formatter.write_str("text from the shell, a file or a program that has ended")
            }
        }
    }
}
