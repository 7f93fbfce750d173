//! `pane read`

use crate::command::{Command, Context, Outcome, Output, PaneRef, Tool};
use postern_trust::{Need, to};
use postern_vt::{Styles, Terminal};
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;

/// Print a pane's text
///
/// For its history, `screen.read` is not enough. Except on the socket, it is at most the last 8 MiB.
#[derive(clap::Args, Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct Read {
    /// The pane; by default this one, or from outside the focused one
    #[arg(value_name = "ID")]
    pane_id: Option<PaneRef>,
    /// Include what has scrolled off
    #[arg(long)]
    history: bool,
    /// Only this many lines from the end
    #[arg(long, short = 'n', value_name = "N")]
    lines: Option<NonZeroUsize>,
    /// Keep colours and other styles, as escape sequences
    #[arg(long, short = 'e')]
    styles: bool,
}

impl Command for Read {
    const RESULT: &str = "{text, truncated?}";
    const OUTPUT: Output = Output::Text { ending: "\n" };
    const TOOL: Tool = Tool::Named {
        name: "read_pane",
        description: "Read a pane's screen, or with history its scrollback too. With lines, only that many from the end.",
        defaults: "{}",
        required: &["paneId"],
    };

    fn needs(usual: Need, params: &serde_json::Value) -> Vec<Need> {
        vec![if params["history"] == true { Need::ReadHistory } else { usual }]
    }

    fn run(self, context: &mut Context<'_>) -> Outcome {
        let styles = if self.styles { Styles::Kept } else { Styles::LeftOut };
        let mut text = if self.history {
            let pane = context.pane::<to::ReadHistory>(self.pane_id)?;
            enough_history(context.read_history(&pane)?, self.lines, styles)
        } else {
            let pane = context.pane::<to::Read>(self.pane_id)?;
            context.read_screen(&pane, styles)?
        };
        text.drain(..self.lines.and_then(|lines| start_of_last(lines, &text)).unwrap_or(0));
        context.give_text(text)
    }
}

/// `None` if the text has no more lines than that.
fn start_of_last(lines: NonZeroUsize, text: &str) -> Option<usize> {
    memchr::memrchr_iter(b'\n', text.as_bytes()).nth(lines.get() - 1).map(|line_end| line_end + 1)
}

/// A line may take many rows, so more are read until there are enough whole lines.
fn enough_history(terminal: &Terminal, lines: Option<NonZeroUsize>, styles: Styles) -> String {
    let Some(lines) = lines else { return terminal.text_with(usize::MAX, styles) };
    let mut rows = lines.get();
    let mut earlier_length = None;
    loop {
        let text = terminal.text_with(rows, styles);
        if rows == usize::MAX || start_of_last(lines, &text).is_some() {
            return text;
        }
        let has_stopped_growing = earlier_length.replace(text.len()) == Some(text.len());
        rows = if has_stopped_growing { usize::MAX } else { rows.saturating_mul(4) };
    }
}
