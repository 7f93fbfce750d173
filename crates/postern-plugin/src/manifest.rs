//! A plugin's manifest, and the checks that make it loadable. Every error names its field.

use crate::without_bom;
use postern_trust::{Capability, Caps};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The manifest's file names, the preferred one first.
pub const FILE_NAMES: [&str; 2] = ["postern-plugin.json", "agentty-plugin.json"];

/// API 6 adds only `terminal/setProxy`, so its plugins load, and their card says what will not work.
const NEWEST_MANIFEST: u32 = 6;

/// Permissions of the protocol that Postern accepts but does not implement, and what therefore will not work.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("files", "file and media calls"),
    ("terminal.proxy", "setting a proxy for panes"),
    ("browser.control", "the in-app browser"),
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub id: String,
    pub name: String,
    pub version: String,
    pub main: String,
    #[serde(default)]
    pub runtime: Runtime,
    api_version: Option<u32>,
    #[serde(default)]
    permissions: Vec<String>,
    #[serde(default)]
    activation_events: Vec<String>,
    pub publisher: Option<String>,
    pub description: Option<String>,
    #[serde(rename = "icon")]
    _icon: Option<String>,
    #[serde(default, rename = "keywords")]
    _keywords: Vec<String>,
    #[serde(default, rename = "detect")]
    _detect: Vec<String>,
    pub homepage: Option<String>,
    #[serde(default)]
    pub links: Vec<Link>,
    pub requires: Option<Requirement>,
    #[serde(default)]
    agents: Vec<String>,
    #[serde(default)]
    pub contributes: Contributions,
    browser: Option<Browser>,
    #[serde(default)]
    pub sandbox: Access,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    #[default]
    Node,
    Python,
    Executable,
    Wasm,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Link {
    pub label: String,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Requirement {
    pub name: String,
    pub url: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Browser {
    sites: Vec<Value>,
}

/// What a confined plugin may reach beyond its own folders. Paths are absolute or start with `~/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub network: bool,
}

impl Access {
    pub fn expand(path: &str, home: &Path) -> PathBuf {
        path.strip_prefix('~').map_or(path.into(), |rest| home.join(rest.trim_start_matches('/')))
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.with(other) == *self
    }

    pub fn with(&self, other: &Self) -> Self {
        let union = |ours: &[String], theirs: &[String]| {
            ours.iter().chain(theirs.iter().filter(|path| !ours.contains(path))).cloned().collect()
        };
        Self {
            read: union(&self.read, &other.read),
            write: union(&self.write, &other.write),
            network: self.network || other.network,
        }
    }

    /// In the user's words, a line for each thing.
    pub fn describe(&self) -> Vec<String> {
        let reads = self.read.iter().map(|path| format!("Read {path}"));
        let writes = self.write.iter().map(|path| format!("Read and change {path}"));
        reads
            .chain(writes)
            .chain(self.network.then(|| "Use the network, this computer's own ports included".into()))
            .collect()
    }

    pub fn validate(&self) -> Result<(), String> {
        for (field, paths) in [("sandbox.read", &self.read), ("sandbox.write", &self.write)] {
            let rooted = |path: &String| path.starts_with('/') || path.starts_with("~/") || path == "~";
            rule(paths.len() <= 64, field, "has at most 64 paths")?;
            rule(paths.iter().all(rooted), field, "paths are absolute or start with ~/")?;
            rule(paths.iter().all(|path| !climbs(path)), field, "paths have no ..")?;
        }
        Ok(())
    }
}

/// What a plugin adds to the workspace: from a manifest, or in-band from `plugin/register`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contributions {
    pub commands: Vec<Command>,
    pub panel: Option<Panel>,
    pub tools: Vec<Tool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub palette: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    pub title: String,
    surface: Option<String>,
    mode: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    #[serde(default = "any_object")]
    pub input_schema: Value,
    #[serde(default)]
    pub read_only: bool,
}

fn any_object() -> Value {
    json!({"type": "object"})
}

fn rule(holds: bool, field: &str, demand: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{field}: {demand}")) }
}

fn filled(text: &str, field: &str) -> Result<(), String> {
    rule(!text.trim().is_empty(), field, "must not be blank")
}

fn https(url: Option<&String>, field: &str) -> Result<(), String> {
    let valid = |url: &String| url.starts_with("https://") && url.len() < 300 && !url.contains(char::is_whitespace);
    rule(url.is_none_or(valid), field, "must be an https:// URL of under 300 bytes with no spaces")
}

fn one_of(value: Option<&String>, field: &str, known: &[&str]) -> Result<(), String> {
    rule(
        value.is_none_or(|value| known.contains(&value.as_str())),
        field,
        &format!("must be one of {}", known.join(", ")),
    )
}

fn climbs(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

/// 2 to 40 of `a-z 0-9 -`, with no `-` at either end.
pub fn is_valid_id(id: &str) -> bool {
    let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    (2..=40).contains(&id.len()) && id.bytes().all(allowed) && id.trim_matches('-') == id
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, String> {
        let value: Value =
            serde_json::from_str(without_bom(text)).map_err(|error| format!("not valid JSON: {error}"))?;
        let manifest: Self = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        manifest.validate().map(|()| manifest)
    }

    fn validate(&self) -> Result<(), String> {
        rule(is_valid_id(&self.id), "id", "must be 2 to 40 of a-z, 0-9 and -, with no - at either end")?;
        filled(&self.name, "name")?;
        filled(&self.main, "main")?;
        rule(!self.main.starts_with('/') && !climbs(&self.main), "main", "must be a relative path with no ..")?;
        rule(
            self.runtime != Runtime::Wasm || self.main.ends_with(".wasm"),
            "main",
            "must end in .wasm for this runtime",
        )?;
        let api = self.api_version.unwrap_or(1);
        rule(
            api <= NEWEST_MANIFEST,
            "apiVersion",
            &format!("{api} is newer than Postern, which loads up to {NEWEST_MANIFEST}"),
        )?;
        let proxy_allowed = api >= 6 && self.runtime != Runtime::Wasm;
        rule(
            proxy_allowed || !self.declares("terminal.proxy"),
            "permissions",
            "terminal.proxy needs apiVersion 6, and not wasm",
        )?;
        let own_tab = [Capability::ScreenRead, Capability::ScrollbackRead, Capability::ShellType];
        let usable = Capability::all().filter(|capability| capability.is_enforced() && !own_tab.contains(capability));
        let known: Vec<&str> = usable.map(Capability::name).chain(UNSUPPORTED.map(|row| row.0)).collect();
        for (index, name) in self.permissions.iter().enumerate() {
            one_of(Some(name), &format!("permissions[{index}]"), &known)?;
        }
        https(self.homepage.as_ref(), "homepage")?;
        rule(self.links.len() <= 6, "links", "has at most 6 entries")?;
        for (index, link) in self.links.iter().enumerate() {
            filled(&link.label, &format!("links[{index}].label"))?;
            rule(link.label.chars().count() <= 40, &format!("links[{index}].label"), "has at most 40 characters")?;
            https(Some(&link.url), &format!("links[{index}].url"))?;
        }
        if let Some(requires) = &self.requires {
            filled(&requires.name, "requires.name")?;
            https(requires.url.as_ref(), "requires.url")?;
        }
        for (index, agent) in self.agents.iter().enumerate() {
            one_of(Some(agent), &format!("agents[{index}]"), &["claude", "codex"])?;
            rule(!self.agents[..index].contains(agent), "agents", "has no repeats")?;
        }
        self.contributes.validate().map_err(|error| format!("contributes.{error}"))?;
        let has_tools = !self.contributes.tools.is_empty();
        rule(has_tools == self.declares("mcp.tools"), "contributes.tools", "goes with the permission mcp.tools")?;
        rule(!has_tools || api >= 5, "apiVersion", "must be 5 or more for tools")?;
        let sites = self.browser.as_ref().map_or(0, |browser| browser.sites.len());
        rule(
            (sites > 0) == self.declares("browser.control") && sites <= 8,
            "browser.sites",
            "1 to 8 go with browser.control",
        )?;
        rule(sites == 0 || api >= 3, "apiVersion", "must be 3 or more for browser.control")?;
        let reaches_out = self.runtime == Runtime::Wasm && self.sandbox != Access::default();
        rule(!reaches_out, "sandbox", "is not for wasm, which has no files or sockets")?;
        self.sandbox.validate()
    }

    fn declares(&self, permission: &str) -> bool {
        self.permissions.iter().any(|name| name == permission)
    }

    pub fn caps(&self) -> Caps {
        self.permissions.iter().filter_map(|name| Capability::parse(name)).map(|found| found.0).collect()
    }

    pub fn starts_with_host(&self) -> bool {
        self.activation_events.iter().any(|event| event == "onStartup")
    }

    /// What it declares that Postern does not implement.
    pub fn will_not_work(&self) -> Vec<&'static str> {
        let instances = self.contributes.panel.as_ref().is_some_and(|panel| panel.mode.as_deref() == Some("workspace"));
        let declared = UNSUPPORTED.iter().filter(|row| self.declares(row.0)).map(|row| row.1);
        declared.chain(instances.then_some("a workspace of its own with instances")).collect()
    }
}

impl Contributions {
    pub fn validate(&self) -> Result<(), String> {
        rule(self.commands.len() <= 500, "commands", "has at most 500 entries")?;
        for (index, command) in self.commands.iter().enumerate() {
            let field = |name| format!("commands[{index}].{name}");
            filled(&command.id, &field("id"))?;
            filled(&command.title, &field("title"))?;
            rule(
                self.commands[..index].iter().all(|earlier| earlier.id != command.id),
                &field("id"),
                "must be unique",
            )?;
        }
        if let Some(panel) = &self.panel {
            one_of(panel.surface.as_ref(), "panel.surface", &["pane", "sidebar", "status"])?;
            one_of(panel.mode.as_ref(), "panel.mode", &["push", "overlay", "window", "full", "workspace"])?;
        }
        rule(self.tools.len() <= 32, "tools", "has at most 32 entries")?;
        for (index, tool) in self.tools.iter().enumerate() {
            let field = |name| format!("tools[{index}].{name}");
            let named = tool.name.len() <= 48
                && tool.name.starts_with(|ch: char| ch.is_ascii_lowercase())
                && tool.name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            rule(named, &field("name"), "must be up to 48 of a-z, 0-9 and _, starting with a letter")?;
            rule(
                self.tools[..index].iter().all(|earlier| earlier.name != tool.name),
                &field("name"),
                "must be unique",
            )?;
            rule(
                (1..=1000).contains(&tool.description.chars().count()),
                &field("description"),
                "has 1 to 1000 characters",
            )?;
            let schema = tool.input_schema["type"] == "object" && tool.input_schema.to_string().len() <= 16 << 10;
            rule(schema, &field("inputSchema"), "must have type object and at most 16 KiB")?;
        }
        Ok(())
    }
}
