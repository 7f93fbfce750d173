//! Finding an agent's prompt box on its screen, since neither agent reports a menu or a draft.
//!
//! What is read here only ever holds a prompt back. A screen that is not understood holds nothing back.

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
        Some(if first(y) == '!' || has_typed_text(terminal.row(y)) { Self::Draft } else { Self::Empty })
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
