//! The environment of a pane: nothing that describes whatever started the server, and all that describes the latest login.

use crate::paths::{GUEST_SOCKET, Paths};
use crate::wire::LOGIN_VARIABLES;
use postern_core::VERSION;
use postern_trust::PaneId;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub(super) type Environment = BTreeMap<OsString, OsString>;

/// What terminals, multiplexers, editors and shells say of themselves to the programs in them. A `*` ends a prefix.
#[rustfmt::skip]
const OF_TERMINALS: &[&str] = &[
    "_", "SHLVL", "OLDPWD", "COLUMNS", "LINES", "TERMCAP", "COLORFGBG", "WINDOWID", "GPG_TTY", "TERM_SESSION_ID",
    "TERM_FEATURES", "TERMINAL_EMULATOR", "LC_TERMINAL*", "XTERM_*", "KITTY_*", "WEZTERM_*", "ALACRITTY_*", "KONSOLE_*",
    "GHOSTTY_*", "ITERM_*", "VTE_VERSION", "GNOME_TERMINAL_*", "TILIX_ID", "TERMINATOR_*", "TERMINOLOGY", "WARP_*",
    "WT_SESSION", "WT_PROFILE_ID", "VSCODE_*", "ZED_TERM", "INSIDE_EMACS", "VIM_TERMINAL", "VIM_SERVERNAME", "NVIM",
    "TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "HERDR_*", "CMUX_*",
    "SHPOOL_SESSION_NAME", "DESKTOP_STARTUP_ID", "XDG_ACTIVATION_TOKEN", "TERMINFO",
];
/// What says where one of those programs finds its settings, and so is the user's after all.
const OF_THE_USER: &[&str] = &["KITTY_CONFIG_DIRECTORY", "WEZTERM_CONFIG_FILE", "HERDR_CONFIG*"];
/// What coding agents say of themselves to the commands that they run.
#[rustfmt::skip]
const OF_AGENTS: &[&str] = &[
    "AI_AGENT", "CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_CHILD_*",
    "CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_STARTER_*", "CLAUDE_CODE_LAUNCHED_BY_*", "CLAUDE_CODE_PERSONS_*",
    "CODEX_VERSION", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_SANDBOX*",
    "CODEX_PERMISSION_PROFILE", "CODEX_APPLY_PATCH_*", "CODEX_MANAGED_*", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT",
];
/// What they set because nobody is at the keyboard. With no agent's mark beside it, it is the user's own setting.
const SET_BY_AGENTS: [(&str, &str); 7] = [
    ("GIT_EDITOR", "true"),
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("NoDefaultCurrentDirectoryInExePath", "1"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
];

fn is_among(name: &OsStr, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => name == *pattern,
    })
}

/// The server's own, with the variables of this login in place of those that it started with.
pub(super) fn of_login(login: &[(String, String)]) -> Environment {
    let own = std::env::vars_os().filter(|(name, _)| !is_among(name, &LOGIN_VARIABLES));
    own.chain(login.iter().map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Makes the server's environment, or a caller's, into this pane's.
pub(super) fn for_pane(mut environment: Environment, pane: PaneId, paths: &Paths) -> Environment {
    if environment.keys().any(|name| is_among(name, OF_AGENTS)) {
        environment.retain(|name, value| !SET_BY_AGENTS.iter().any(|set| name == set.0 && value == set.1));
    }
    environment
        .retain(|name, _| !is_among(name, OF_AGENTS) && (!is_among(name, OF_TERMINALS) || is_among(name, OF_THE_USER)));
    let inherited = environment.remove(OsStr::new("PATH")).unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    let ours = paths.run.join("bin");
    let others = std::env::split_paths(&inherited).filter(|folder| *folder != ours).map(PathBuf::into_os_string);
    let path: Vec<OsString> = [ours.clone().into()].into_iter().chain(others).collect();
    let own: [(&str, OsString); 7] = [
        ("TERM", "xterm-256color".into()),
        ("COLORTERM", "truecolor".into()),
        ("TERM_PROGRAM", "postern".into()),
        ("TERM_PROGRAM_VERSION", VERSION.into()),
        ("PATH", path.join(OsStr::new(":"))),
        ("POSTERN_SOCKET", paths.run.join(GUEST_SOCKET).into()),
        ("POSTERN_PANE", pane.0.to_string().into()),
    ];
    environment.extend(own.map(|(name, value)| (name.into(), value)));
    environment.extend(paths.custom_home().map(|home| ("POSTERN_HOME".into(), home.into())));
    environment
}
