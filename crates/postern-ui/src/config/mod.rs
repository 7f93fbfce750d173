//! `config.toml`.

mod binding;

pub(crate) use binding::Binding;

use postern_core::{Settings, actions};
use postern_plugin::without_bom;
use postern_trust::Extras;
use postern_vt::input::Chord;
use ratatui::style::Color;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The newest form of the file that this release reads.
const VERSION: u32 = 1;
const HISTORY_LIMIT: usize = 10_000_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    version: Version,
    pub(crate) prefix: Chord,
    /// The program for new panes, and its arguments. Empty means `$SHELL`.
    #[serde(deserialize_with = "one_or_many")]
    pub shell: Vec<String>,
    /// What every confined pane has with no question.
    #[serde(deserialize_with = "checked_extras")]
    pub confine: Extras,
    history: History,
    first_tab: u8,
    renumber_tabs: bool,
    pub(crate) mouse: bool,
    pub(crate) colors: Colors,
    /// After the prefix, and without it. Parsing adds the defaults to the first.
    pub(crate) keys: BTreeMap<Chord, Binding>,
    pub(crate) root_keys: BTreeMap<Chord, Binding>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u32")]
struct Version;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "i64")]
struct History(usize);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Colors {
    pub accent: Option<NamedColor>,
    pub status_text: Option<NamedColor>,
    pub status_background: Option<NamedColor>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct NamedColor(pub Color);

impl Default for Config {
    fn default() -> Self {
        let chord = |name: &str| Chord::try_from(name.to_owned()).expect("a default key");
        let keys = actions().flat_map(|action| action.keys.iter().map(move |key| (chord(key), Binding::to(action))));
        Self {
            version: Version,
            prefix: chord("C-b"),
            shell: Vec::new(),
            confine: Extras::default(),
            history: History(10_000),
            first_tab: 0,
            renumber_tabs: false,
            mouse: true,
            colors: Colors::default(),
            keys: keys.collect(),
            root_keys: BTreeMap::new(),
        }
    }
}

impl Config {
    /// An error starts with the line of the mistake.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = without_bom(text);
        let mut config: Self = toml::from_str(text).map_err(|error| {
            let line =
                text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count() + 1;
            format!("line {line}: {}", error.message().trim())
        })?;
        config.keys = Self::default().keys.into_iter().chain(config.keys).collect();
        Ok(config)
    }

    /// Gives the host the settings that are its own.
    pub fn apply_to(&self, settings: &mut Settings) {
        settings.mux.history_rows = self.history.0;
        settings.mux.first_tab = self.first_tab.into();
        settings.mux.renumber_tabs = self.renumber_tabs;
    }

    /// The keys that run an action now, as the user would type them.
    pub(crate) fn keys_for(&self, name: &str) -> Vec<String> {
        let runs = |(_, binding): &(&Chord, &Binding)| binding.action().is_some_and(|row| row.name == name);
        let prefixed = self.keys.iter().filter(runs).map(|(chord, _)| format!("{} {chord}", self.prefix));
        self.root_keys.iter().filter(runs).map(|(chord, _)| chord.to_string()).chain(prefixed).collect()
    }

    pub(crate) fn key_for(&self, name: &str) -> String {
        self.keys_for(name).into_iter().next().unwrap_or_else(|| format!("({name})"))
    }
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a program, or a list of a program and its arguments")]
    enum Shell {
        Program(String),
        Command(Vec<String>),
    }
    Ok(match Shell::deserialize(deserializer)? {
        Shell::Program(program) => vec![program],
        Shell::Command(command) => command,
    })
}

fn checked_extras<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Extras, D::Error> {
    let extras = Extras::deserialize(deserializer)?;
    let is_whole = |path: &str| path.starts_with('/') || path == "~" || path.starts_with("~/");
    if let Some(path) = extras.read.iter().chain(&extras.write).find(|path| !is_whole(path)) {
        return Err(serde::de::Error::custom(format!("in [confine], {path:?} must start with / or ~/")));
    }
    if let Some(host) = extras.hosts.iter().find(|host| postern_confine::network::permission_for(host).is_none()) {
        return Err(serde::de::Error::custom(format!("in [confine], {host:?} is not HOST or HOST:PORT")));
    }
    Ok(extras)
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version <= VERSION { Ok(Self) } else { Err(format!("version {version} is for a newer Postern")) }
    }
}

impl TryFrom<i64> for History {
    type Error = &'static str;

    fn try_from(rows: i64) -> Result<Self, Self::Error> {
        rows.try_into()
            .ok()
            .filter(|rows| *rows <= HISTORY_LIMIT)
            .map(Self)
            .ok_or("history is from 0 to 10000000 lines")
    }
}

impl TryFrom<String> for NamedColor {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        const NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
        let (base, plain) = name.strip_prefix("bright-").map_or((0, &*name), |plain| (8, plain));
        match (NAMES.iter().position(|known| *known == plain), name.parse()) {
            (Some(index), _) => Ok(Self(Color::Indexed(base + index as u8))),
            (None, Ok(color @ (Color::Indexed(_) | Color::Rgb(..)))) => Ok(Self(color)),
            _ if name == "default" => Ok(Self(Color::Reset)),
            _ => Err(format!(
                "{name:?} is not a colour: use a name such as \"bright-blue\", \"0\" to \"255\", or \"#rrggbb\""
            )),
        }
    }
}
