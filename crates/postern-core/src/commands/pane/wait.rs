//! `pane wait`

use crate::Status;
use crate::command::{Command, Context, Outcome, Output, PaneRef, Tool, one_or_many};
use crate::waits::Condition;
use postern_plugin::rpc::Error;
use postern_trust::{Need, Time, to};
use serde::{Deserialize, Serialize};

const TEXT_BYTES: usize = 64 << 10;

/// Wait until a pane has a status or shows a text, or its program ends
///
/// With neither, it waits for an agent to stop working. A text counts if it is on the screen now or is printed later. Waiting for one takes leave to read the pane.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Wait {
    /// The pane
    #[arg(value_name = "ID", required = true)]
    pane_id: Option<PaneRef>,
    /// One status, or several with commas between them
    #[arg(long, value_delimiter = ',', value_parser = Status::ALL.map(Status::name))]
    #[serde(deserialize_with = "one_or_many")]
    status: Vec<String>,
    /// A text, exactly as it is shown
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Give up after this long
    #[arg(long = "timeout", value_name = "SECONDS", value_parser = milliseconds)]
    timeout_ms: Option<u32>,
}

fn milliseconds(seconds: &str) -> Result<u32, &'static str> {
    let time = seconds.parse().ok().and_then(|seconds| Time::try_from_secs_f64(seconds).ok());
    time.and_then(|time| time.as_millis().try_into().ok()).ok_or("expected a number of seconds, up to 49 days' worth")
}

impl Command for Wait {
    const RESULT: &str = "{paneId, timedOut, status?, found?, exitCode?}";
    const OUTPUT: Output = Output::Wait;
    const TOOL: Tool = Tool::Named {
        name: "wait_for_pane",
        description: "Wait until a pane has one of the statuses, by default until its agent stops working, or shows the text. After timeoutMs (50,000 milliseconds) it returns timedOut; call it again to go on.",
        defaults: r#"{"timeoutMs": 50000}"#,
        required: &["paneId"],
    };

    fn needs(usual: Need, params: &serde_json::Value) -> Vec<Need> {
        match (params["status"].is_null(), params["text"].is_null()) {
            (_, true) => vec![usual],
            (true, false) => vec![Need::ReadScreen],
            (false, false) => vec![usual, Need::ReadScreen],
        }
    }

    fn run(mut self, context: &mut Context<'_>) -> Outcome {
        if self.status.is_empty() && self.text.is_none() {
            self.status = ["finished", "permission", "question", "interrupted"].map(String::from).into();
        }
        let is_for_status = !self.status.is_empty();
        let followed = if is_for_status { Some(context.pane::<to::Follow>(self.pane_id)?) } else { None };
        let read = if self.text.is_some() { Some(context.pane::<to::Read>(self.pane_id)?) } else { None };
        let statuses: Vec<Status> =
            Status::ALL.into_iter().filter(|status| self.status.iter().any(|name| name == status.name())).collect();
        let is_known = |name: &String| statuses.iter().any(|status| status.name() == name);
        if !self.status.iter().all(is_known) {
            return Err(Error::invalid(format!(
                "status: expected one or more of {}",
                Status::ALL.map(Status::name).join(", ")
            ))
            .into());
        }
        if self.text.as_ref().is_some_and(|text| !(1..=TEXT_BYTES).contains(&text.len())) {
            return Err(Error::invalid("text: expected from 1 byte to 64 KiB").into());
        }
        context.at_most(64)?;
        let timeout = self.timeout_ms.map(|milliseconds| Time::from_millis(milliseconds.into()));
        context.wait(followed.as_ref(), read.as_ref(), Condition { statuses, text: self.text, timeout })
    }
}
