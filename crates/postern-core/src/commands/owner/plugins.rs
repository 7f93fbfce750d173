//! Listing, changing and using installed plugins.

use crate::PluginKey;
use crate::command::{Command, Context, DONE, Outcome, Wanted};
use postern_plugin::registry::PluginChange;
use postern_plugin::rpc;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Each installed plugin's state, and the changes that are in force but not yet saved
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListPlugins {}

/// Install, limit or remove a plugin, and answer once that is saved
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangePlugin {
    change: Value,
}

/// Run one of a plugin's commands
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunPlugin {
    plugin: PluginKey,
    command: String,
}

/// Open a plugin's panel
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenPanel {
    plugin: PluginKey,
}

/// Stop a plugin and start it again
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RestartPlugin {
    plugin: String,
}

/// What a plugin has printed, and why it stopped
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginLog {
    plugin: String,
}

impl Command for ListPlugins {
    const RESULT: &str = "{states, unsaved}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer_or_be_in_pane(Wanted("list your plugins", String::new()))?;
        let states: Value =
            context.plugins(&owner).map(|plugin| (plugin.installed().id.clone(), plugin.state())).collect();
        Ok(json!({"states": states, "unsaved": context.unsaved_plugin_changes(&owner)}))
    }
}

impl Command for ChangePlugin {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let change: PluginChange = context.owners_argument(rpc::params(&self.change))?;
        let id = change.id().to_owned();
        let wanted = match &change {
            PluginChange::Accept { staged, consent, .. } if !context.principal().is_owner() => {
                return context.install_by_card(&id, staged.clone(), consent.linked.clone());
            }
            PluginChange::Accept { .. } => Wanted("install a plugin", id),
            PluginChange::Enable { enabled: true, .. } => Wanted("enable a plugin", id),
            PluginChange::Enable { enabled: false, .. } => Wanted("disable a plugin", id),
            PluginChange::Uninstall { .. } => Wanted("uninstall a plugin", id),
            PluginChange::Revoke { caps, .. } => Wanted("take permissions from a plugin", format!("{id}: {caps:?}")),
            PluginChange::GiveBack { caps, .. } => Wanted("give a plugin permissions back", format!("{id}: {caps:?}")),
            PluginChange::Allow { access: None, .. } => Wanted("take back what a plugin was allowed to reach", id),
            PluginChange::Allow { access: Some(access), .. } => Wanted(
                "let a plugin reach more",
                [id].into_iter().chain(access.describe()).collect::<Vec<_>>().join("\n"),
            ),
        };
        let owner = context.administer(wanted)?;
        context.change_plugin(&owner, change)
    }
}

impl Command for RunPlugin {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner =
            context.administer(Wanted("run a plugin's command", format!("{}: {}", self.plugin, self.command)))?;
        context.run_plugin_command(&owner, &self.plugin, &self.command)?;
        DONE
    }
}

impl Command for OpenPanel {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer(Wanted("open a plugin's panel", self.plugin.to_string()))?;
        context.open_panel(&owner, &self.plugin)?;
        DONE
    }
}

impl Command for RestartPlugin {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer(Wanted("restart a plugin", self.plugin.clone()))?;
        context.restart_plugin(&owner, &self.plugin)?;
        DONE
    }
}

impl Command for PluginLog {
    const RESULT: &str = "text";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let owner = context.administer(Wanted("read a plugin's log", self.plugin.clone()))?;
        Ok(context.plugin(&owner, &self.plugin)?.log().text().into())
    }
}
