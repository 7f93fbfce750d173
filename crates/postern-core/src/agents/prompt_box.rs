//! Finding an agent's prompt box on its screen, since neither agent reports a menu or a draft.
//!
//! On a screen that is not understood there is no box, and what has been typed in the pane decides instead.

use super::Agent;
use postern_vt::{Attr, Cell, Color, Row, Terminal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PromptBox {
    Empty,
    /// Enter would submit it with the prompt, and after a `!` or `/` run the two as a command.
    Draft,
}

impl PromptBox {
    pub fn find(agent: Agent, terminal: &Terminal) -> Option<Self> {
        let first = |y: usize| terminal.row(y).cell(0).char().unwrap_or(' ');
        let cursor = terminal.cursor();
        let y = match agent {
            // It lies under a rule.
            Agent::Claude => {
                (1..terminal.size().rows.into()).rfind(|&y| matches!(first(y), '❯' | '!') && first(y - 1) == '─')
            }
            // It holds the cursor, and its later lines are indented.
            Agent::Codex => (0..=cursor.y.into())
                .rfind(|&y| first(y) != ' ')
                .filter(|&y| matches!(first(y), '›' | '!') && cursor.visible && cursor.x >= 2),
        }?;
        // A draft may start with an empty line.
        let has_more_lines = match agent {
            Agent::Claude => {
                let lower_rule = (y + 1..terminal.size().rows.into()).find(|&below| first(below) == '─');
                (y + 1..lower_rule.unwrap_or(y)).any(|below| has_typed_text(terminal.row(below)))
            }
            Agent::Codex => usize::from(cursor.y) > y,
        };
        let has_draft = first(y) == '!' || has_more_lines || has_typed_text(terminal.row(y));
        Some(if has_draft { Self::Draft } else { Self::Empty })
    }
}

/// A placeholder is dim or grey, and Claude Code draws its cursor over the first letter.
fn has_typed_text(row: &Row) -> bool {
    let is_typed = |cell: &Cell| {
        let (ch, style) = (cell.char().unwrap_or('x'), cell.style);
        !ch.is_whitespace()
            && !style.has(Attr::Dim)
            && !style.has(Attr::Reverse)
            && (style.fg() == Color::Default || ch == '/')
    };
    row.cells().iter().skip(2).any(is_typed)
}
