//! The lists of places that the rules name. A relative path is in the home folder.

use crate::guard;
use std::path::Path;

/// Programs and libraries. None of it is private to a user.
#[rustfmt::skip]
pub const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix/store", "/gnu/store", "/snap",
    "/home/linuxbrew/.linuxbrew",
];

/// The system's settings and state. A file here is read with no question only if every user could read it.
#[rustfmt::skip]
pub(crate) const PUBLIC: &[&str] = &[
    "/etc", "/sys", "/var/lib/dpkg", "/var/lib/apt", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/ca-certificates",
    "/var/lib/vim", "/var/lib/gems", "/var/lib/command-not-found", "/var/cache/man", "/var/cache/apt",
    "/var/cache/fontconfig", "/run/systemd/resolve", "/run/utmp", "/nix/var/nix/profiles",
];

/// These can be listed, which gives nothing of what is in them.
pub(crate) const LISTABLE: [&str; 5] = ["/", "/dev", "/dev/pts", "/run", "/var"];

/// Devices that any program may read and write. `/dev/tty` is its own terminal.
pub const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Compilers, runtimes and their packages, beside the folders on `PATH`.
#[rustfmt::skip]
pub const TOOLCHAINS: &[&str] = &[
    ".rustup", ".cargo/bin", ".cargo/env", ".cargo/env.fish", ".nvm", ".fnm", ".volta", ".bun/bin", ".deno/bin",
    ".npm-global", ".pyenv", ".rbenv", ".rvm", ".asdf", ".sdkman", ".ghcup", ".opam", ".nix-profile", "go/bin", "sdk",
    "miniconda3", "miniforge3", "anaconda3", "micromamba", ".pixi", ".local/bin", ".local/lib", ".local/include",
    ".local/share/mise", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx",
    ".local/share/fnm", ".local/share/pnpm", ".local/share/gem", ".local/share/claude", ".local/share/man",
    ".local/share/bash-completion", ".local/share/fish/generated_completions", ".config/mise", ".config/go/env",
];

/// Variables that say where a toolchain is.
pub const TOOLCHAIN_VARIABLES: [&str; 9] = [
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "NVM_DIR",
    "VOLTA_HOME",
    "GOROOT",
    "JAVA_HOME",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
    "SDKMAN_DIR",
];

/// Variables that name certificates to trust.
pub const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
];

/// What lies beside a `bin` folder that is on `PATH`, and belongs to its programs.
pub const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg"];

/// The settings of shells, git and editors. They are read with no question, and guarded wherever their links lead.
#[rustfmt::skip]
pub const SETTINGS: &[&str] = &[
    ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".bash_completion",
    ".bashrc.d", ".inputrc", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".zsh", ".oh-my-zsh", ".p10k.zsh",
    ".config/zsh", ".config/fish", ".config/starship.toml", ".fzf", ".fzf.bash", ".fzf.zsh", ".dircolors", ".terminfo",
    ".gitconfig", ".gitignore", ".gitignore_global", ".gitattributes", ".gitmessage", ".config/git", ".vimrc", ".vim",
    ".exrc", ".config/vim", ".config/nvim", ".local/share/nvim/lazy", ".local/share/nvim/site", ".nanorc",
    ".selected_editor", ".lesskey", ".ripgreprc",
];

/// Guarded wherever their links lead, but not for reading.
#[rustfmt::skip]
pub const RUN_AT_LOGIN: &[&str] = &[
    ".config/autostart", ".config/systemd", ".config/environment.d", ".local/share/applications", ".tmux.conf",
    ".config/tmux", ".xprofile", ".xinitrc", ".claude/settings.json", ".claude.json", ".codex/config.toml", ".ssh/config",
    ".claude/commands", ".claude/agents", ".claude/skills", ".claude/hooks", ".codex/hooks.json",
];

/// Settings that may hold a credential. A confined program reads them with those lines left out.
#[rustfmt::skip]
pub const FILTERED: &[&str] = &[
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".cargo/config.toml", ".cargo/config", ".config/pip/pip.conf", ".pip/pip.conf",
    ".config/uv/uv.toml", ".curlrc", ".wgetrc",
];

/// Each with what it holds.
#[rustfmt::skip]
pub const SECRETS: &[(&str, &str)] = &[
    (".ssh", "your ssh keys"), (".gnupg", "your GnuPG keys"), (".aws", "your AWS login"), (".azure", "your Azure login"),
    (".config/gcloud", "your Google Cloud login"), (".kube", "your Kubernetes logins"), (".docker", "your Docker logins"),
    (".config/gh", "your GitHub login"), (".config/glab-cli", "your GitLab login"), (".netrc", "your passwords for hosts"),
    (".git-credentials", "your git passwords"), (".config/git/credentials", "your git passwords"),
    (".cargo/credentials.toml", "your crates.io token"), (".cargo/credentials", "your crates.io token"),
    (".pypirc", "your PyPI token"), (".pgpass", "your database passwords"), (".vault-token", "your Vault token"),
    (".terraform.d", "your Terraform login"), (".password-store", "your passwords"),
    (".local/share/keyrings", "your passwords"), (".config/op", "your 1Password settings"),
    (".mozilla", "your browser's cookies and passwords"), (".config/google-chrome", "your browser's cookies and passwords"),
    (".config/chromium", "your browser's cookies and passwords"), (".Xauthority", "the key to your display"),
    (".claude/.credentials.json", "your Claude Code login"), (".claude.json", "your Claude Code account"),
    (".codex/auth.json", "your Codex login"), (".gemini/oauth_creds.json", "your Gemini login"),
];

/// What tools look for in each folder above the project.
#[rustfmt::skip]
pub(crate) const ABOVE_PROJECT: &[&str] = &[
    ".editorconfig", ".gitignore", ".ignore", ".rgignore", ".tool-versions", ".python-version", ".node-version", ".nvmrc",
    "rust-toolchain", "rust-toolchain.toml", "rustfmt.toml", ".rustfmt.toml", "Cargo.toml", "package.json",
    "tsconfig.json", "pyproject.toml", "go.work", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md",
];

/// A program makes these on its way to a folder of its own. It is asked about that folder, and not about all of these.
pub(crate) const BASE_FOLDERS: [&str; 6] =
    [".cache", ".config", ".config/go", ".local", ".local/share", ".local/state"];

/// How the paths start that programs reach for of their own accord each time that they run.
#[rustfmt::skip]
pub const QUIETLY_REFUSED: &[&str] = &[
    ".pyenv/shims", ".rbenv/shims", ".oh-my-zsh/cache", ".oh-my-zsh/log", ".config/fish/fish_variables",
    ".config/fish/fishd", ".local/share/fish", ".config/go/telemetry", ".config/procps", "/tmp/hsperfdata_", ".cache/dconf", ".config/dconf",
];

/// How the names start of the histories that programs keep in the home folder. A confined program gets its own.
#[rustfmt::skip]
const HISTORIES: &[&str] = &[
    ".bash_history", ".zsh_history", ".histfile", ".zcompdump", ".lesshs", ".python_history",
    ".node_repl_history", ".sqlite_history", ".psql_history", ".wget-hsts",
];

/// Vim would not take a stand-in for this. A confined one finds none, and what it writes there is thrown away.
pub const DISCARDED: &str = ".viminfo";

/// For an entry of the home folder.
pub fn is_history(name: &str) -> bool {
    HISTORIES.iter().any(|start| name.starts_with(start))
}

/// For an entry of `~/.ssh`: what ssh reads before it connects, and that holds no private key.
pub fn is_ssh_setting(name: &str) -> bool {
    ["config", "known_hosts", "known_hosts2"].contains(&name) || name.ends_with(".pub")
}

/// Python writes this beside whatever it imports, if it can.
pub(crate) fn is_bytecode(path: &Path) -> bool {
    path.iter().rev().take(2).any(|name| name == "__pycache__")
}

/// The guarded names at the top of a project, any of which may be a link to a path with an innocent name.
pub fn guarded_in_project() -> Vec<String> {
    let mut names: Vec<String> = guard::FILES.iter().map(|file| file.to_string()).collect();
    for (folder, entries) in guard::FOLDERS {
        if entries.is_empty() {
            names.push(folder.to_string());
        }
        names.extend(entries.iter().map(|entry| format!("{folder}/{entry}")));
    }
    names
}

/// What the folders are called that hold all panes' and all plugins' own, and how a pane's temporary one starts.
pub const STORES: &str = "confined";
pub const PLUGIN_DATA: &str = "plugin-data";
pub const TEMPORARY: &str = "confined-";

/// However links are chained or moved, one of them has to spell such a folder's name, or else go through `/proc`.
pub fn may_lead_to_own_folder(target: &Path) -> bool {
    let mut names = target.iter().map(|name| name.to_string_lossy().to_lowercase());
    names.any(|name| [STORES, PLUGIN_DATA, "proc"].contains(&name.as_str()) || name.starts_with(TEMPORARY))
}
