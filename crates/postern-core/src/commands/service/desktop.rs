//! Handing something to the user's desktop.

use crate::command::{Command, Context, DONE, Outcome};
use crate::commands::done_with;
use postern_plugin::fetch::web_url;
use postern_plugin::rpc::Error;
use postern_trust::{cut, to};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Open a web address: at once within 10 s of the user acting on the plugin, and otherwise if they confirm
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenUrl {
    url: String,
}

/// Copy up to 100,000 characters, on the same terms
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CopyText {
    text: String,
}

/// Open a path's folder in the file manager, on the same terms
///
/// Not from another host.
#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RevealPath {
    path: PathBuf,
}

impl Command for OpenUrl {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Show>()?;
        let url = web_url(&self.url)
            .ok_or(Error::invalid("url: expected an http:// or https:// address of at most 32 KiB"))?;
        context.open_url(&proof, url.into())?;
        DONE
    }
}

impl Command for CopyText {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::Show>()?;
        if self.text.is_empty() {
            return Err(Error::invalid("text: expected something to copy").into());
        }
        let kept = cut(&self.text, 100_000);
        context.copy(&proof, kept)?;
        done_with(kept, &self.text)
    }
}

impl Command for RevealPath {
    fn run(self, context: &mut Context<'_>) -> Outcome {
        let proof = context.allow::<to::List>()?;
        if !context.principal().is_local() {
            return Err(Error::unavailable("another host's paths are not this computer's").into());
        }
        context.at_most(16)?;
        context.reveal(&proof, self.path)?;
        DONE
    }
}
