//! A plugin's panel and badge.

use crate::command::{Command, Context, DONE, Outcome};
use crate::commands::done_with;
use postern_plugin::tree;
use postern_trust::{cut, to, visible};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Replace the panel's tree
///
/// An invalid tree leaves the old one.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetPanel {
    /// It is read from the parameters where they are, as it may be large.
    #[arg(required = true)]
    #[serde(skip)]
    tree: Option<Value>,
}

/// Open the panel
///
/// It does not take the keyboard.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShowPanel {}

/// Show up to 8 characters in the status row; an empty text clears them
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetBadge {
    text: String,
}

impl Command for SetPanel {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Show>()?;
        context.set_panel(&proof, tree::parse(self.tree.as_ref().unwrap_or(&context.params()["tree"]))?)?;
        DONE
    }
}

impl Command for ShowPanel {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Show>()?;
        context.show_own_panel(&proof)?;
        DONE
    }
}

impl Command for SetBadge {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Show>()?;
        let kept = cut(&self.text, 8);
        context.set_badge(&proof, visible(kept))?;
        done_with(kept, &self.text)
    }
}
