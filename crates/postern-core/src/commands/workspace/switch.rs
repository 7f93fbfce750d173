//! `workspace switch`

use crate::command::{Action, Command, Context, DONE, Outcome, Relative, Step};
use postern_plugin::rpc::Error;
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// Move a client to another workspace
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Switch {
    name: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    relative: Relative,
    /// The client; by default the one last used
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<u32>,
}

impl Command for Switch {
    const ACTIONS: &[Action] = &[
        Action::new("next-workspace", "Next workspace", &[")"], "workspace switch --next").tmux(&["switch-client -n"]),
        Action::new("previous-workspace", "Previous workspace", &["("], "workspace switch --previous")
            .tmux(&["switch-client -p"]),
        Action::new("last-workspace", "Last workspace", &["L"], "workspace switch --last").tmux(&["switch-client -l"]),
    ];

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Switch>()?;
        let view = if self.client_id.is_some() { context.client_named(self.client_id)? } else { context.view() };
        let outline = context.outline();
        let here = outline.workspace_shown_in(view)?.id();
        let workspace = match (&self.name, self.relative.step()?) {
            (Some(name), None) => context.workspace_named(Some(name))?,
            (None, Some(Step::Places(places))) => outline.workspace_after(here, places)?,
            (None, Some(Step::Last)) if context.is_by_hand() && outline.last_workspace(view).is_err() => return DONE,
            (None, Some(Step::Last)) => outline.last_workspace(view)?,
            _ => return Err(Error::invalid("params: expected one of a name, next, previous and last").into()),
        };
        context.switch_to(&proof, workspace.id(), view)
    }
}
