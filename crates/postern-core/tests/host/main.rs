//! The host on simulated time.

mod agents;
mod inband;
mod limits;
mod permissions;
mod prompts;
mod transcripts;
mod troubles;
mod typing;
mod workspace;

use postern_trust::PaneId;

const SHELL: PaneId = PaneId(1);
