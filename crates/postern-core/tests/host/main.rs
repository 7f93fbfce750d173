//! The host on simulated time.

mod agents;
mod arranging;
mod confined;
mod consent;
mod events;
mod inband;
mod limits;
mod permissions;
mod prompts;
mod table;
mod transcripts;
mod troubles;
mod turns;
mod typing;
mod workspace;

use postern_trust::PaneId;

const SHELL: PaneId = PaneId(1);
