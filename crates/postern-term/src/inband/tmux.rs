//! tmux gives the outer terminal's replies to whichever of its panes is active, so a request must wait for its turn.

use postern_os::children;
use std::process::Command;
use std::time::Duration;

/// Whether a reply would reach this process. `None` if tmux cannot be asked, as when it runs on another host.
pub(super) fn reply_would_come_here() -> Option<bool> {
    let pane = std::env::var_os("TMUX").and(std::env::var_os("TMUX_PANE"))?;
    let mut command = Command::new("tmux");
    command.args(["display-message", "-p", "-t"]).arg(pane).arg("#{window_active}#{pane_active}#{pane_in_mode}");
    let answer = children::output_within(command, Duration::from_secs(3)).ok()?;
    (answer.trim().len() == 3).then(|| answer.trim() == "110")
}
