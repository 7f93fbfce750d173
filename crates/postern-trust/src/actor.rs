//! On whose behalf a process acts.
//!
//! A shell is not a program, and neither is `postern` or a wrapper such as `timeout`: each does what it is told. So the
//! search goes up through those to the first real program.

use crate::process::{file_name, names_wrapper};
use crate::{Process, ProcessId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor<'a> {
    Program(&'a Process),
    /// Whoever is behind this relay or inside this container.
    Relay(&'a Process),
    /// A command of an interactive shell. Whether the user entered it is for the terminal to say.
    Prompt {
        shell: &'a Process,
        job: PromptJob,
    },
    /// Code that was piped or passed into a shell or an interpreter. The process lasts as long as that code runs.
    Code(&'a Process),
    /// One of several programs in a pipeline, of which this is the first.
    Pipeline(&'a Process),
    /// The writer has gone, or only shows what someone else wrote.
    Nobody,
}

/// One command of an interactive shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PromptJob {
    /// From the process that asks up to the shell's own child.
    pub processes: Vec<ProcessId>,
    /// The arguments that `postern` got, without its own name.
    pub args: Vec<String>,
}

impl<'a> Actor<'a> {
    /// `lineage` is a process and then its ancestors in a pane whose first program is `root`.
    pub fn behind(lineage: &[&'a Process], root: i32) -> Self {
        if let Some(container) = lineage.iter().find(|process| process.foreign) {
            return Self::Relay(container);
        }
        if let Some(real_at) = lineage.iter().position(|process| !process.is_transparent()) {
            let real = lineage[real_at];
            return if real.is_relay() { Self::Relay(real) } else { Self::Program(original_of(&lineage[real_at..])) };
        }
        let shell_at = (0..lineage.len()).find(|index| has_prompt(lineage, *index, root));
        let (job, shells) = lineage.split_at(shell_at.unwrap_or(lineage.len()));
        let (Some(shell), Some(outermost)) = (shells.first(), shells.last()) else {
            return job.last().map_or(Self::Nobody, |top| Self::Code(top));
        };
        let (Some(asking), Some(job_top)) = (job.first(), job.last()) else { return Self::Nobody };
        let mut with_parents = job.iter().zip(&lineage[1..]);
        if !asking.is_postern() || !with_parents.all(|(process, parent)| is_plain_command(process, parent, shell)) {
            return Self::Code(job_top);
        }
        let only_prompts_above =
            (job.len()..lineage.len()).all(|index| has_prompt(lineage, index, root) || lineage[index].forked);
        if !only_prompts_above || outermost.id.pid != root {
            return Self::Code(shell);
        }
        let processes = job.iter().map(|process| process.id).collect();
        let args = asking.args.iter().skip(1).cloned().collect();
        Self::Prompt { shell, job: PromptJob { processes, args } }
    }
}

/// The first process, or if that is a subshell, the shell that it is a copy of. Only that one has its script open.
fn original_of<'a>(lineage: &[&'a Process]) -> &'a Process {
    let mut original = lineage[0];
    for parent in &lineage[1..] {
        if !(original.forked && original.is_shell() && parent.args == original.args) {
            break;
        }
        original = parent;
    }
    original
}

/// Whether the process at `index` is an interactive shell.
///
/// A shell may redirect its own input while one command runs, as for `while read …; done <file`. Then it is known by
/// being the pane's first program, or by giving its job a process group apart from its own.
fn has_prompt(lineage: &[&Process], index: usize, root: i32) -> bool {
    let shell = lineage[index];
    let controls_jobs = index > 0 && shell.group == shell.id.pid && lineage[index - 1].group != shell.group;
    shell.is_interactive_shell() || shell.is_reading_shell() && (shell.id.pid == root || controls_jobs)
}

/// Whether the process is one that `shell` starts for a line that names `postern`, with no other code in between.
fn is_plain_command(process: &Process, parent: &Process, shell: &Process) -> bool {
    // `watch` runs its command through `sh -c`.
    let is_for_watch = process.is_shell_command() && parent.executable_name() == "watch";
    if process.forked || process.is_wrapper() || is_for_watch {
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
