//! Which `postern` commands the user has entered at a prompt.
//!
//! `source`, `eval`, aliases, functions and scripts that end in `exec` leave no process behind, so the processes cannot
//! tell their commands from the user's. A command is therefore the user's only if the entered text spells it out.

use crate::process::{has_short_option, names_shell};
use crate::shell_words::{ShellWords, Word};
use std::hash::{DefaultHasher, Hash, Hasher};

/// How many commands are remembered. Any earlier one is asked about.
const COMMAND_LIMIT: usize = 256;
/// Words that a command's name may follow.
#[rustfmt::skip]
const BEFORE_COMMANDS: &[&str] = &[
    "if", "then", "elif", "else", "while", "until", "do", "{", "!", "time", "builtin", "command", "and", "or", "not",
    "begin",
];
const BLOCK_STARTS: &[&str] = &["for", "while", "until", "select", "if", "case", "switch", "begin", "{"];
const BLOCK_ENDS: &[&str] = &["done", "fi", "esac", "end", "}"];

/// The arguments of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Spelling {
    /// All that follows `postern`. On the screen that may end with a prompt's right-hand part.
    Whole(Vec<String>),
    /// What follows `postern`, up to where the shell or `xargs` supplies the rest.
    Start(Vec<String>),
    /// All that follows another name, which may be an alias for `postern`. Only a hash is kept: it may be a password.
    AfterOtherName(u64),
}

fn hash_of(args: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    args.hash(&mut hasher);
    hasher.finish()
}

/// The words before the first that expands.
fn literal_start(words: &[Word]) -> Vec<String> {
    words.iter().take_while(|word| !word.expands).map(|word| word.text.clone()).collect()
}

/// Whether a command's name may follow this word: a keyword, an assignment, or the end of a prompt.
fn precedes_command(word: &Word) -> bool {
    let is_assignment = word.text.contains('=') && !word.text.starts_with('-');
    let ends_prompt = word.text.ends_with(|ch: char| "$#%:]".contains(ch) || !ch.is_ascii() && !ch.is_alphanumeric());
    BEFORE_COMMANDS.contains(&word.text.as_str()) || is_assignment || ends_prompt
}

/// Each word that may be a command's name, with the words after it.
fn invocations(words: &ShellWords) -> Vec<(&str, &[Word])> {
    let mut found = Vec::new();
    for command in &words.commands {
        for (index, word) in command.iter().enumerate() {
            if index == 0 || precedes_command(&command[index - 1]) {
                found.push((word.text.as_str(), &command[index + 1..]));
            }
        }
    }
    found
}

fn passes_code(name: &str, args: &[Word]) -> bool {
    let mut options = args.iter().take_while(|word| word.text.starts_with('-'));
    matches!(name, "eval" | "source" | ".")
        || names_shell(name) && options.any(|option| has_short_option(&option.text, 'c'))
}

/// Each `postern` in the text is read from where it stands, since it may be inside quotes or after a prompt.
fn postern_commands(text: &str) -> Vec<Spelling> {
    let mut found = Vec::new();
    for (start, name) in text.match_indices("postern ").take(COMMAND_LIMIT) {
        let before = &text[..start];
        if before.ends_with(|ch: char| ch.is_alphanumeric() || "-_.".contains(ch)) {
            continue;
        }
        let args = ShellWords::of(&text[start + name.len()..], None).commands.swap_remove(0);
        let literal = literal_start(&args);
        if literal.is_empty() {
            continue;
        }
        let same_command = before.rsplit(['|', ';', '&', '\n', '\r']).next().unwrap_or(before);
        let gets_more = literal.len() < args.len() || same_command.contains("xargs ");
        found.push(if gets_more { Spelling::Start(literal) } else { Spelling::Whole(literal) });
    }
    found
}

/// What one or more lines that were entered together say of the commands that they run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entered {
    commands: Vec<Spelling>,
    passes_code: bool,
}

impl Entered {
    /// The text may start with the shell's prompt.
    pub fn of(text: &str) -> Self {
        // The prompt of bash's Ctrl-R has a lone quote in it.
        let text = text.split_once("i-search)`").and_then(|(_, rest)| rest.split_once("': ")).map_or(text, |it| it.1);
        let mut entered = Self::default();
        for (name, args) in invocations(&ShellWords::of(text, None)) {
            entered.passes_code |= passes_code(name, args);
            // A path is no alias, and a single argument, such as `stop`, may well be meant for another program.
            if !name.contains('/') && !names_shell(name) && args.len() > 1 && args.iter().all(|word| !word.expands) {
                entered.commands.push(Spelling::AfterOtherName(hash_of(&literal_start(args))));
            }
        }
        entered.commands.extend(postern_commands(text));
        entered
    }

    pub fn add(&mut self, more: Self) {
        self.passes_code |= more.passes_code;
        self.commands.extend(more.commands);
        self.commands.drain(..self.commands.len().saturating_sub(COMMAND_LIMIT));
    }

    /// Whether it plainly has the shell run code from elsewhere, which could repeat any command that it spells out.
    pub fn passes_code(&self) -> bool {
        self.passes_code
    }

    /// Whether it has a `postern` command with these arguments in it.
    pub fn spells_out(&self, args: &[String]) -> bool {
        let is_it = |command: &Spelling| match command {
            Spelling::Whole(words) => words.starts_with(args),
            Spelling::Start(words) => args.starts_with(words),
            Spelling::AfterOtherName(hash) => *hash == hash_of(args),
        };
        !args.is_empty() && self.commands.iter().any(is_it)
    }
}

/// What the lines so far have left open, so that the shell waits for another before it runs any of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unfinished {
    blocks: usize,
    quote: Option<char>,
    ends_in_operator: bool,
}

impl Unfinished {
    pub fn after(self, line: &str) -> Self {
        let words = ShellWords::of(line, self.quote);
        let mut blocks = self.blocks;
        for (name, _) in invocations(&words) {
            if BLOCK_STARTS.contains(&name) {
                blocks += 1;
            } else if BLOCK_ENDS.contains(&name) {
                blocks = blocks.saturating_sub(1);
            }
        }
        let ends_in_operator = ["\\", "|", "&&"].iter().any(|operator| line.trim_end().ends_with(operator));
        Self { blocks, quote: words.open_quote, ends_in_operator }
    }

    pub fn awaits_more(self) -> bool {
        self != Self::default()
    }
}
