//! The things that can be granted.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    Notify,
    ScreenRead,
    ScrollbackRead,
    ShellType,
    PanesRead,
    TerminalWrite,
    PromptInject,
    SessionRead,
    WorkspaceRead,
    Run,
    Arrange,
    NetRequest,
    McpTools,
    Ui,
    FilesRead,
    FilesWrite,
    ModelsDownload,
    RemoteRead,
    AgentUse,
    PrefsWrite,
    NetFetch,
    SecretsRead,
    GuardedWrite,
    SocketConnect,
}

/// In the enum's order: each capability, its name, and what it allows in the user's words.
const TABLE: [(Capability, &str, &str); 24] = [
    (Capability::Notify, "notify", "Show you notices"),
    (Capability::ScreenRead, "screen.read", "Read what is on screen in this tab"),
    (Capability::ScrollbackRead, "scrollback.read", "Read the screen and history of this tab"),
    (Capability::ShellType, "shell.type", "Type and press Enter in this tab"),
    (Capability::PanesRead, "panes.read", "Read the screen and history of every pane"),
    (Capability::TerminalWrite, "terminal.write", "Type and press Enter in every pane"),
    (Capability::PromptInject, "prompt.inject", "Start your agents and send them prompts"),
    (Capability::SessionRead, "session.read", "Read your conversations with agents"),
    (Capability::WorkspaceRead, "workspace.read", "See your panes, their folders, titles and status"),
    (Capability::Run, "run", "Start programs on this computer, and use their panes"),
    (Capability::Arrange, "arrange", "Move, resize, rename and switch any pane or tab"),
    (Capability::NetRequest, "net.request", "Make web requests from this computer"),
    (Capability::McpTools, "mcp.tools", "Offer tools to your agents"),
    (Capability::Ui, "ui", "Show a panel and commands, open links, copy text"),
    (Capability::FilesRead, "files.read", "Read files"),
    (Capability::FilesWrite, "files.write", "Write files"),
    (Capability::ModelsDownload, "models.download", "Download models"),
    (Capability::RemoteRead, "remote.read", "Read files on other hosts"),
    (Capability::AgentUse, "agent.use", "Use an AI agent"),
    (Capability::PrefsWrite, "prefs.write", "Change settings"),
    (Capability::NetFetch, "net.fetch", "Fetch from the network"),
    (Capability::SecretsRead, "secrets.read", "Read keys and passwords"),
    (Capability::GuardedWrite, "guarded.write", "Change files that other programs run"),
    (Capability::SocketConnect, "socket.connect", "Talk to services on this computer"),
];

impl Capability {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// The capability, and our own copy of the spelling that was used.
    pub fn parse(name: &str) -> Option<(Self, &'static str)> {
        let names = TABLE.iter().map(|row| (row.0, row.1));
        names.chain([(Self::NetRequest, "network")]).find(|(_, known)| *known == name)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn meaning(self) -> &'static str {
        TABLE[self as usize].2
    }

    /// False for what a program would do by itself, which the terminal can prevent only in a confined pane.
    pub fn is_enforced(self) -> bool {
        !matches!(
            self,
            Self::FilesRead
                | Self::FilesWrite
                | Self::ModelsDownload
                | Self::RemoteRead
                | Self::AgentUse
                | Self::PrefsWrite
                | Self::NetFetch
                | Self::SecretsRead
                | Self::GuardedWrite
                | Self::SocketConnect
        )
    }

    /// Whether a holder can run any command as the user.
    pub fn amounts_to_everything(self) -> bool {
        matches!(self, Self::ShellType | Self::TerminalWrite | Self::PromptInject | Self::Run)
    }

    /// Whether a holder in a confined pane could have something run outside its confinement. The panes that it opens
    /// are confined as it is, so `run` is not among these.
    pub fn ends_confinement(self) -> bool {
        matches!(self, Self::ShellType | Self::TerminalWrite | Self::PromptInject | Self::McpTools)
    }

    /// Whether a holder in a confined pane could get, through Postern, at panes or hosts that it cannot reach itself.
    pub fn reaches_past_confinement(self) -> bool {
        let reads_freer_panes =
            matches!(self, Self::ScreenRead | Self::ScrollbackRead | Self::PanesRead | Self::SessionRead);
        reads_freer_panes || matches!(self, Self::NetRequest | Self::Arrange | Self::Ui) || self.ends_confinement()
    }

    /// What a script that needs this one is likely to need next.
    pub fn related(self) -> Caps {
        use Capability::*;
        let related: &[Self] = match self {
            ScreenRead | ScrollbackRead | ShellType => &[ScrollbackRead, ShellType, WorkspaceRead],
            PanesRead | TerminalWrite => &[PanesRead, TerminalWrite, WorkspaceRead],
            PromptInject | SessionRead => &[PromptInject, SessionRead, WorkspaceRead],
            Run | Arrange => &[Run, Arrange, WorkspaceRead],
            WorkspaceRead => &[PanesRead, Arrange],
            _ => &[],
        };
        related.iter().copied().filter(|other| *other != self).collect()
    }

    /// Whether a holder on another host could make things happen on this computer.
    pub fn acts_on_this_computer(self) -> bool {
        matches!(
            self,
            Self::TerminalWrite | Self::PromptInject | Self::Run | Self::Arrange | Self::NetRequest | Self::McpTools
        )
    }
}

/// A set of capabilities, stored as a list of names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<&'static str>")]
pub struct Caps(u64);

impl Caps {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << TABLE.len()) - 1);

    pub fn has(self, capability: Capability) -> bool {
        self.covers(capability.into())
    }

    pub fn covers(self, other: Self) -> bool {
        other.without(self) == Self::NONE
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Capability> {
        Capability::all().filter(move |capability| self.has(*capability))
    }

    pub fn names(self) -> Vec<&'static str> {
        self.iter().map(Capability::name).collect()
    }
}

impl From<Capability> for Caps {
    fn from(capability: Capability) -> Self {
        Self(1 << capability as u32)
    }
}

impl FromIterator<Capability> for Caps {
    fn from_iter<I: IntoIterator<Item = Capability>>(capabilities: I) -> Self {
        capabilities.into_iter().map(Self::from).fold(Self::NONE, Self::with)
    }
}

impl From<Caps> for Vec<&'static str> {
    fn from(caps: Caps) -> Self {
        caps.names()
    }
}

impl TryFrom<Vec<String>> for Caps {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let unknown = |name| format!("{name:?} is not a capability; they are {}", Self::ALL.names().join(", "));
        names.iter().map(|name| Capability::parse(name).map(|found| found.0).ok_or_else(|| unknown(name))).collect()
    }
}

impl std::fmt::Debug for Caps {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.names().fmt(formatter)
    }
}
