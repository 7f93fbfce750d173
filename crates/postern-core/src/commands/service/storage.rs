//! An installed plugin's storage.

use crate::command::{Command, Context, Outcome};
use postern_trust::to;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A stored value, or null
///
/// A key is 1 to 64 of `a-z 0-9 . - _`.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Get {
    key: String,
}

/// Store a value; null deletes it
///
/// The store holds 64 keys and 1 MiB.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Set {
    key: String,
    value: Option<Value>,
}

/// The stored keys
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Keys {}

fn run(context: &mut Context<'_>) -> Outcome {
    let proof = context.allow::<to::Store>()?;
    context.use_storage(&proof)
}

impl Command for Get {
    const RESULT: &str = "{key, value}";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        run(context)
    }
}

impl Command for Set {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        run(context)
    }
}

impl Command for Keys {
    const RESULT: &str = "[key]";

    fn run(self, context: &mut Context<'_>) -> Outcome {
        run(context)
    }
}
