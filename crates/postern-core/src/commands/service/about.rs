//! `context/get` and `host/info`

use crate::command::{Command, Context, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};

/// The focused workspace and pane, filtered by what the caller holds
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetContext {}

/// What this host is and can draw
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Info {}

impl Command for GetContext {
    const RESULT: &str = "context";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Connect>()?;
        Ok(context.describe_context(&proof))
    }
}

impl Command for Info {
    const RESULT: &str = "{version, apiVersion, language, utcOffsetMinutes, uiFeatures}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Connect>()?;
        Ok(context.describe_host(&proof))
    }
}
