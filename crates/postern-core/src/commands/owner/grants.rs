//! Listing and changing grants.

use crate::command::{Command, Context, Outcome, Wanted};
use postern_plugin::rpc;
use postern_trust::{GrantChange, LiveGrant, Origin};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The grants that last until a tab or a confined pane closes, and the changes that are in force but not yet saved
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListGrants {
    /// Fail where the user would have to be asked
    #[arg(long)]
    #[serde(default)]
    quiet: bool,
}

/// Change a grant, and answer once that is saved
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeGrants {
    change: Value,
}

impl Command for ListGrants {
    const RESULT: &str = "{live, unsaved}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        if self.quiet && !context.principal().is_owner() && context.principal().own_pane().is_none() {
            return Err(rpc::Error::forbidden("the user would have to be asked").into());
        }
        let owner = context.administer_or_be_in_pane(Wanted("list your grants", String::new()))?;
        let describe = |grant: &LiveGrant| {
            let via = matches!(grant.origin, Origin::Unidentified { .. }).then(|| grant.origin.to_string());
            let program = grant.allowance.holder();
            json!({"key": grant.key(), "decision": "tab", "tab": grant.tab, "caps": grant.allowance.caps, "program": program, "via": via})
        };
        let mut live: Vec<Value> = context.live_grants(&owner).iter().map(describe).collect();
        for (pane, access) in context.confined_panes(&owner) {
            for (decision, caps) in [("pane", access.allowed()), ("refused", access.refused())] {
                if !caps.is_empty() {
                    live.push(json!({"key": access.key(), "decision": decision, "paneId": pane, "caps": caps}));
                }
            }
        }
        Ok(json!({"live": live, "unsaved": context.unsaved_grant_changes(&owner)}))
    }
}

impl Command for ChangeGrants {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let change = context.owners_argument(rpc::params(&self.change))?;
        let wanted = match &change {
            GrantChange::Never(key) => Wanted("refuse a name for good", key.to_string()),
            GrantChange::Revoke(key, None) if key.project().is_some() => {
                Wanted("take back all that a project's confined panes were allowed and refused", key.to_string())
            }
            GrantChange::Revoke(key, None) => Wanted("forget a grant or a Never", key.to_string()),
            GrantChange::Revoke(key, Some(caps)) => Wanted("take permissions away", format!("{key}: {caps:?}")),
            GrantChange::Always(key, given) => Wanted("save a grant", format!("{key}: {:?}", given.caps)),
            GrantChange::Bind(key, _) => Wanted("tie a grant to other host keys", key.to_string()),
        };
        let owner = context.administer(wanted)?;
        context.change_grants(&owner, change)
    }
}
