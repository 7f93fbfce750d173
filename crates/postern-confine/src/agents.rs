//! What each coding agent needs in order to work confined.
//!
//! An agent's state can name commands, so a confined one has a folder of its own for each project. The user's settings
//! are copied there at each start, and nothing is ever copied back.

use crate::Want;
use postern_trust::{Capability, Scope};
use serde_json::{Value, json};

pub struct Profile {
    /// Its command.
    pub name: &'static str,
    pub title: &'static str,
    /// The variable that says where its state is, and where that is in the home folder without it.
    pub state_variable: &'static str,
    pub usual_state: &'static str,
    /// The file with its login. The confined agent reads the user's own, and asks before it saves a renewed one.
    pub login: &'static str,
    /// Entries of the user's folder that it reads where they are.
    pub shared: &'static [&'static str],
    /// Files that it gets an adapted copy of.
    pub copied: &'static [Copied],
    /// Its maker's.
    pub hosts: &'static [&'static str],
    /// Hosts that it turns to by itself as it starts, for news. Its own program is refused those with no question.
    pub errands: &'static [&'static str],
    /// Variables that send it to another endpoint.
    pub endpoint_variables: &'static [&'static str],
    /// How the names of its own variables start.
    pub own_variables: &'static [&'static str],
    /// Variables that stop it from reaching for other hosts, or for the user's folders, by itself.
    pub settings: &'static [(&'static str, &'static str)],
    /// Arguments that keep it in its pane.
    pub arguments: &'static [&'static str],
}

pub struct Copied {
    pub name: &'static str,
    /// Whether it lies in the home folder, and not with the rest, unless the state has been moved.
    pub is_usually_in_home: bool,
    pub adapt: fn(&Originals<'_>) -> Result<Adapted, String>,
}

pub struct Originals<'a> {
    /// The user's file, and the project's copy as the agent left it. A missing one is empty.
    pub users: &'a str,
    pub earlier_copy: &'a str,
    pub project: &'a str,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Adapted {
    pub text: String,
    /// The URLs that the user's file sends the agent to, and the variables that it names for keys.
    pub endpoints: Vec<String>,
    pub variables: Vec<String>,
}

pub static PROFILES: [Profile; 2] = [
    Profile {
        name: "claude",
        title: "Claude Code",
        state_variable: "CLAUDE_CONFIG_DIR",
        usual_state: ".claude",
        login: ".credentials.json",
        shared: &[
            "CLAUDE.md",
            "rules",
            "commands",
            "agents",
            "skills",
            "hooks",
            "plugins",
            "output-styles",
            "keybindings.json",
        ],
        copied: &[
            Copied { name: "settings.json", is_usually_in_home: false, adapt: claude_settings },
            Copied { name: ".claude.json", is_usually_in_home: true, adapt: claude_state },
        ],
        hosts: &["api.anthropic.com:443", "claude.ai:443", "platform.claude.com:443"],
        errands: &[],
        endpoint_variables: &["ANTHROPIC_BASE_URL"],
        own_variables: &["ANTHROPIC_", "CLAUDE_CODE_"],
        settings: &[
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
        ],
        arguments: &[],
    },
    Profile {
        name: "codex",
        title: "Codex",
        state_variable: "CODEX_HOME",
        usual_state: ".codex",
        login: "auth.json",
        shared: &["AGENTS.md", "prompts", "hooks.json"],
        copied: &[Copied { name: "config.toml", is_usually_in_home: false, adapt: codex_config }],
        hosts: &["chatgpt.com:443", "api.openai.com:443", "auth.openai.com:443"],
        errands: &["raw.githubusercontent.com", "api.github.com", "ab.chatgpt.com"],
        endpoint_variables: &["OPENAI_BASE_URL"],
        own_variables: &["OPENAI_", "CODEX_"],
        settings: &[],
        arguments: &["--no-daemon"],
    },
];

impl Profile {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.name == name)
    }

    /// For a pane that was not opened with this agent.
    pub fn want(&self) -> Want {
        let caution = format!("Every program in this pane would have {}'s login, settings and hosts.", self.title);
        Want::new(Capability::AgentUse, Scope::Name(self.name.into()), Some(caution))
    }
}

/// `HOST:PORT`.
pub fn host_of(endpoint: &str) -> Option<String> {
    let url = url::Url::parse(endpoint).ok()?;
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}

fn json_object(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(text).map(Value::Object).map_err(|error| error.to_string())
}

/// Its own sandbox cannot start inside ours.
fn claude_settings(originals: &Originals<'_>) -> Result<Adapted, String> {
    let mut settings = json_object(originals.users)?;
    settings["sandbox"] = json!({"enabled": false});
    // It would make itself the desktop's handler for links, unconfined.
    settings["disableDeepLinkRegistration"] = "disable".into();
    let endpoints = Vec::from_iter(settings["env"]["ANTHROPIC_BASE_URL"].as_str().map(String::from));
    Ok(Adapted { text: format!("{settings:#}"), endpoints, ..Adapted::default() })
}

/// What it has learned in this project stays, the user's account and MCP servers are brought up to date, and it is told
/// nothing of other projects.
fn claude_state(originals: &Originals<'_>) -> Result<Adapted, String> {
    let Value::Object(mut users) = json_object(originals.users)? else { return Ok(Adapted::default()) };
    let mut state = json_object(originals.earlier_copy).unwrap_or(json!({}));
    let mut projects = users.remove("projects").and_then(|all| all.as_object().cloned()).unwrap_or_default();
    projects.retain(|path, _| std::path::Path::new(path).starts_with(originals.project));
    users.remove("githubRepoPaths");
    if !state["projects"].is_object() {
        state["projects"] = json!({});
    }
    for (path, project) in projects {
        let own = &mut state["projects"][path];
        if !own.is_object() {
            *own = project;
        } else if let Some(servers) = project.get("mcpServers") {
            own["mcpServers"] = servers.clone();
        }
    }
    for (name, value) in users {
        state[name] = value;
    }
    Ok(Adapted { text: state.to_string(), ..Adapted::default() })
}

fn codex_config(originals: &Originals<'_>) -> Result<Adapted, String> {
    let parse = |text: &str| text.trim_start_matches('\u{feff}').parse::<toml::Table>();
    let mut config = parse(originals.users).map_err(|error| error.message().to_owned())?;
    let mut adapted = Adapted::default();
    let text_at = |table: &toml::Table, name: &str| table.get(name)?.as_str().map(String::from);
    let chosen = text_at(&config, "model_provider").unwrap_or_default();
    if let Some(provider) = config.get("model_providers").and_then(|all| all.get(&chosen)?.as_table()) {
        adapted.endpoints.extend(text_at(provider, "base_url"));
        adapted.variables.extend(text_at(provider, "env_key"));
    }
    adapted.endpoints.extend(["openai_base_url", "chatgpt_base_url"].iter().filter_map(|name| text_at(&config, name)));
    // The user's answer to "do you trust this folder?" is kept here.
    if let Some(toml::Value::Table(earlier)) = parse(originals.earlier_copy).unwrap_or_default().remove("projects")
        && let toml::Value::Table(projects) = config.entry("projects").or_insert(toml::Table::new().into())
    {
        for (path, trust) in earlier {
            projects.entry(path).or_insert(trust);
        }
    }
    // Its own sandbox cannot start inside ours. Its approval policy stays as the user set it.
    config.insert("sandbox_mode".into(), "danger-full-access".into());
    config.insert("check_for_update_on_startup".into(), false.into());
    config.insert("analytics".into(), toml::Table::from_iter([("enabled".into(), false.into())]).into());
    // It would fetch a catalogue of plugins from GitHub at each start.
    if let toml::Value::Table(features) = config.entry("features").or_insert(toml::Table::new().into()) {
        features.insert("plugins".into(), false.into());
    }
    adapted.text = config.to_string();
    Ok(adapted)
}
