//! Telling credentials from other settings, and sending caches to a project's own folder.

/// A name with one of these among its words.
#[rustfmt::skip]
const WORDS: &[&str] = &["KEY", "KEYS", "APIKEY", "PASS", "PWD", "AUTH", "PAT", "COOKIE", "DSN", "JWT", "WEBHOOK", "BEARER"];
/// A name with one of these anywhere in it.
const PARTS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "BW_SESSION", "OP_SESSION"];
/// How the names start of those that only look like one.
const INNOCENT: [&str; 3] = ["SSH_AUTH_SOCK", "GIT_CONFIG_KEY_", "STARSHIP_SESSION_KEY"];
/// How well-known kinds of key start.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "pypi-",
    "-----BEGIN",
];

/// Each variable that says where a tool keeps what it downloads or remembers, and that place in a project's own folder.
#[rustfmt::skip]
pub const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "cache"), ("XDG_STATE_HOME", "state"), ("CARGO_HOME", "cargo"), ("npm_config_cache", "cache/npm"),
    ("pnpm_config_store_dir", "cache/pnpm"), ("PNPM_HOME", "pnpm"),
    ("YARN_CACHE_FOLDER", "cache/yarn"), ("YARN_GLOBAL_FOLDER", "yarn"), ("BUN_INSTALL_CACHE_DIR", "cache/bun"),
    ("COREPACK_HOME", "cache/corepack"), ("DENO_DIR", "cache/deno"), ("PIP_CACHE_DIR", "cache/pip"),
    ("UV_CACHE_DIR", "cache/uv"), ("GOCACHE", "cache/go-build"), ("GOPATH", "go"), ("GOMODCACHE", "go/pkg/mod"),
    ("GRADLE_USER_HOME", "gradle"), ("CCACHE_DIR", "cache/ccache"),
];

fn has_password_in_address(value: &str) -> bool {
    value.split("://").skip(1).any(|rest| {
        let authority = rest.split('/').next().unwrap_or_default();
        authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':') || user.len() >= 20)
    })
}

pub fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if name == "PWD" || INNOCENT.iter().any(|start| name.starts_with(start)) {
        return false;
    }
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    let is_count = name.ends_with("_TOKENS") && value.parse::<u32>().is_ok();
    let has_such_name = PARTS.iter().any(|part| name.contains(part))
        || name.split(|ch: char| !ch.is_ascii_alphanumeric()).any(|word| WORDS.contains(&word));
    has_such_name && !is_switch && !is_count
        || VALUES.iter().any(|start| value.starts_with(start) && value.len() >= 20)
        || has_password_in_address(value)
}

/// A file of settings, without the lines that hold a credential.
pub fn without_credentials(text: &str) -> String {
    let holds_one = |line: &str| {
        let (name, value) = line.split_once('=').or(line.split_once([':', ' '])).unwrap_or((line, ""));
        let is_login = ["user", "-u", "--user", "proxy-user", "npmAuthIdent"].contains(&name.trim());
        let is_header = line.to_ascii_lowercase().contains("authorization");
        is_login || is_header || has_password_in_address(line) || is_credential(name.trim(), value.trim())
    };
    text.split_inclusive('\n').filter(|line| !holds_one(line.trim())).collect()
}
