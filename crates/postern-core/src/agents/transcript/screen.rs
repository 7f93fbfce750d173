//! Comparing a conversation with the text of an agent's pane. Only letters and digits are compared, as agents wrap
//! and decorate text.

use super::conversation::{Conversation, Role, Turn};

/// How many letters of a prompt's start, or of an answer's end, are compared.
const SAMPLE: usize = 100;
/// Text of fewer bytes could be anywhere by chance, so it must match whole.
const SHORT: usize = 40;
const CODEX_BANNER: &str = ">_ OpenAI Codex";
const CLAUDE_BANNER: &str = "Claude Code v";
const CLAUDE_BANNER_ROWS: usize = 3;

fn letters(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.chars().filter(|ch| ch.is_alphanumeric())
}

/// The letters that begin the first paragraph. Agents indent the later rows of a prompt.
fn opening(rows: &[&str]) -> String {
    let continues = |row: &&&str| row.starts_with(' ') && !row.trim().is_empty() && !row.contains('⎿');
    let paragraph = rows.iter().take(1).chain(rows.iter().skip(1).take_while(continues));
    paragraph.flat_map(|row| letters(row)).take(SAMPLE).collect()
}

/// Whether `shown`, an [`opening`], is that of `prompt`.
fn opens(shown: &str, prompt: &Turn) -> bool {
    // Claude Code records a long paste inside a tag that it does not show.
    let lines = prompt.text().lines().filter(|line| !line.contains("pasted_content id=")).map(str::trim);
    let paragraph = lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
    let written = paragraph.flat_map(letters).take(SAMPLE).collect::<String>();
    written == shown || shown.len() >= SHORT && written.starts_with(shown)
}

/// The letters of some rows, in which the end of an answer can be looked for.
struct Passage {
    letters: String,
    row_ends: Vec<usize>,
}

impl Passage {
    fn new(rows: &[&str]) -> Self {
        let mut passage = Self { letters: String::new(), row_ends: vec![0] };
        for row in rows {
            passage.letters.extend(letters(row));
            passage.row_ends.push(passage.letters.len());
        }
        passage
    }

    /// A short answer must fill its rows, or "ok" would be on every screen.
    fn shows_end_of(&self, answer: &Turn) -> bool {
        let backwards: Vec<char> = letters(answer.text()).rev().take(SAMPLE).collect();
        let end: String = backwards.into_iter().rev().collect();
        let fills_rows = |&at: &usize| {
            self.letters[at..].starts_with(&end) && self.row_ends.binary_search(&(at + end.len())).is_ok()
        };
        match end.len() {
            0 => false,
            SHORT.. => self.letters.contains(&end),
            _ => self.row_ends.iter().any(fills_rows),
        }
    }
}

/// The rows from Codex's last banner to its prompt box. Rows before are an earlier conversation's, and a draft in the
/// box is in none.
fn codex_rows(screen: &str) -> Vec<&str> {
    let mut rows: Vec<&str> = screen.lines().collect();
    if let Some(banner) = rows.iter().rposition(|row| is_codex_banner(row)) {
        rows.drain(..banner);
    }
    // Under the box there are only indented rows: the rest of the draft, a gap, and the footer.
    if let Some(last) = rows.iter().rposition(|row| !row.is_empty() && !row.starts_with(' '))
        && rows[last].starts_with('›')
        && rows[last..].contains(&"")
    {
        rows.truncate(last);
    }
    rows
}

fn is_codex_banner(row: &str) -> bool {
    row.trim_start_matches([' ', '│']).starts_with(CODEX_BANNER)
}

pub(super) fn is_unused_codex(screen: &str) -> bool {
    let rows = codex_rows(screen);
    rows.first().is_some_and(|row| is_codex_banner(row)) && !rows.iter().any(|row| row.starts_with('›'))
}

/// Two for each prompt on the screen, if they are the conversation's last prompts, and one for its last answer.
pub(super) fn codex_evidence(conversation: &Conversation, screen: &str) -> usize {
    let rows = codex_rows(screen);
    let prompt_rows: Vec<usize> = (0..rows.len()).rev().filter(|&y| rows[y].starts_with('›')).collect();
    let prompts = conversation.newest_first().filter(|turn| turn.role() == Role::User);
    let mut evidence = 0;
    for (&y, prompt) in prompt_rows.iter().zip(prompts) {
        if !opens(&opening(&rows[y..]), prompt) {
            return 0;
        }
        evidence += 2;
    }
    let after_last_prompt = Passage::new(&rows[prompt_rows.first().map_or(0, |y| y + 1)..]);
    let answer = conversation.newest_first().next().filter(|turn| turn.role() == Role::Assistant);
    evidence + usize::from(answer.is_some_and(|answer| after_last_prompt.shows_end_of(answer)))
}

/// How many of the last turns are gone from Claude Code's screen, by a rewind or by Esc before the first token. It is
/// zero unless the screen is understood and plainly ends at an earlier turn.
pub(super) fn undone_in_claude(conversation: &Conversation, screen: &str) -> usize {
    let rows: Vec<&str> = screen.lines().collect();
    let Some(rule) = rows.windows(2).rposition(|pair| pair[0].starts_with('─') && pair[1].starts_with('❯')) else {
        return 0;
    };
    let draft = opening(&rows[rule + 1..]);
    let above = &rows[..rule];
    // A view that is scrolled back offers a way down.
    if above.iter().rev().take(3).any(|row| row.contains('↓')) {
        return 0;
    }
    let turns: Vec<&Turn> = conversation.newest_first().collect();
    if shows_only_claude_banner(above) {
        return if turns.len() == conversation.count() { turns.len() } else { 0 };
    }
    let prompt_row = above.iter().rposition(|row| row.starts_with('❯'));
    let shown_prompt = prompt_row.map(|y| opening(&above[y..]));
    let after_prompt = Passage::new(&above[prompt_row.map_or(0, |y| y + 1)..]);

    // Each prompt in turn, from the last, is tried as the last that is left.
    let mut undone = 0;
    for (index, prompt) in turns.iter().enumerate().filter(|(_, turn)| turn.role() == Role::User) {
        let mut answers = turns[undone..index].iter();
        let ends_here = match &shown_prompt {
            // A prompt alone proves little: a new one, not yet recorded, may repeat an old one.
            Some(shown) if opens(shown, prompt) => {
                undone == 0
                    || opens(&draft, turns[undone - 1])
                    || answers.any(|answer| after_prompt.shows_end_of(answer))
            }
            Some(_) => false,
            None => answers.any(|answer| answer.text().len() >= SAMPLE && after_prompt.shows_end_of(answer)),
        };
        if ends_here {
            return undone;
        }
        undone = index + 1;
    }
    0
}

/// Whatever Claude Code shows of a conversation has a mark in the first column.
fn shows_only_claude_banner(rows: &[&str]) -> bool {
    let is_banner = |row: &&str| row.contains(CLAUDE_BANNER) && row.contains('█');
    let Some(banner) = rows.iter().rposition(is_banner) else { return false };
    rows.iter().skip(banner + CLAUDE_BANNER_ROWS).all(|row| row.is_empty() || row.starts_with(' '))
}
