//! On whose behalf a process acts.
//!
//! A shell is not a program, and neither is `postern` or a wrapper such as `timeout`: each does what it is told. So the
//! search goes up through those to the first real program.

use crate::process::{file_name, has_short_option, names_shell, names_wrapper};
use crate::{Process, ProcessId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor<'a> {
    Program(&'a Process),
    /// Whoever is behind this relay or inside this container.
    Relay(&'a Process),
    /// A command of an interactive shell. Whether the user entered it is for the terminal to say.
    Prompt {
        shell: &'a Process,
        /// The command's processes, from the one that asks up to the shell's own child.
        job: Vec<ProcessId>,
    },
    /// Code that was piped or passed into a shell or an interpreter. The process lasts as long as that code runs.
    Code(&'a Process),
    /// One of several programs in a pipeline, of which this is the first.
    Pipeline(&'a Process),
    /// The writer has gone, or only shows what someone else wrote.
    Nobody,
}

impl<'a> Actor<'a> {
    /// `lineage` is a process and then its ancestors in a pane whose first program is `root`.
    pub fn behind(lineage: &[&'a Process], root: i32) -> Self {
        if let Some(container) = lineage.iter().find(|process| process.foreign) {
            return Self::Relay(container);
        }
        if let Some(real) = lineage.iter().find(|process| !process.is_transparent()) {
            return if real.is_relay() { Self::Relay(real) } else { Self::Program(real) };
        }
        let shell_at = lineage.iter().position(|process| process.is_interactive_shell());
        let (job, shells) = lineage.split_at(shell_at.unwrap_or(lineage.len()));
        let (Some(shell), Some(outermost)) = (shells.first(), shells.last()) else {
            return job.last().map_or(Self::Nobody, |top| Self::Code(top));
        };
        let Some(job_top) = job.last() else { return Self::Nobody };
        if !job.iter().all(|process| is_plain_command(process, shell)) {
            return Self::Code(job_top);
        }
        let only_prompts_above = shells.iter().all(|process| process.is_interactive_shell() || process.forked);
        if !only_prompts_above || outermost.id.pid != root {
            return Self::Code(shell);
        }
        Self::Prompt { shell, job: job.iter().map(|process| process.id).collect() }
    }
}

/// Whether the process is one that `shell` starts for a line that names `postern`, with no other code in between.
fn is_plain_command(process: &Process, shell: &Process) -> bool {
    if process.forked || process.is_wrapper() {
        return true;
    }
    if !process.is_postern() {
        return false;
    }
    // A script that ends in `exec postern` leaves no process behind, but the shell's note of what it started stays.
    let Some(launched) = &process.launched_as else { return true };
    let own_name = process.args.first().map_or("", |path| file_name(path));
    file_name(launched) == own_name || names_wrapper(launched) || process.launched_as == shell.launched_as
}

/// What a line that was entered at a prompt says of the commands that it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineKind {
    Other,
    /// It has a `postern` command in it.
    RunsPostern,
    /// It has the shell run code from elsewhere. `eval` and `source` start no process, and `bash -c` becomes its last
    /// command, so only the line can tell.
    PassesCode,
}

impl LineKind {
    /// The line may start with the shell's prompt.
    pub fn of(line: &str) -> Self {
        line.split([';', '|', '&', '(', '`', '\n']).map(Self::of_command).max().unwrap_or(Self::Other)
    }

    fn of_command(command: &str) -> Self {
        let words: Vec<&str> = command.split_whitespace().collect();
        for (index, pair) in words.windows(2).enumerate() {
            let options = words[index + 1..].iter().take_while(|word| word.starts_with('-'));
            let has_inline_code = names_shell(pair[0]) && options.into_iter().any(|word| has_short_option(word, 'c'));
            // A prompt may show a folder called `source`, but then its mark follows.
            let has_operand = pair[1].len() > 1 || pair[1].contains(char::is_alphanumeric);
            if has_inline_code || matches!(pair[0], "eval" | "source" | ".") && has_operand {
                return Self::PassesCode;
            }
            // The rest are its arguments.
            if file_name(pair[0]) == "postern" && pair[1].starts_with(|ch: char| ch.is_ascii_lowercase() || ch == '-') {
                return Self::RunsPostern;
            }
        }
        Self::Other
    }
}
