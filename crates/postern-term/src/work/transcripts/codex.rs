//! Which rollout is that of the Codex in a pane.
//!
//! Codex holds open every session that it has shown, unless a shared daemon holds them. Nothing says which one it shows
//! now, so where there is a choice the screen decides.

use super::rollout::{self, Rollout, modified};
use super::{NO_SESSION, agent_home};
use postern_core::{AgentQuery, Transcript};
use postern_os::inspect;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How many of a folder's rollouts, those written last, are compared with the screen.
const CANDIDATES_LIMIT: usize = 64;
const AMBIGUOUS: &str = "several Codex sessions match this pane; start Codex with --no-daemon";
const FORK_NOTICES: [&str; 2] = ["• Fork created", "• Thread forked from"];

pub(super) fn locate(query: &AgentQuery) -> Result<Rollout, &'static str> {
    let open: Vec<PathBuf> = query.processes.iter().flat_map(|process| inspect::open_files(process.pid)).collect();
    let held: Vec<Rollout> = open.iter().filter_map(|file| Rollout::open(file)).collect();
    let locked: Vec<&str> = open.iter().filter_map(|file| locked_session(file)).collect();
    if held.is_empty() && locked.is_empty() { among_shared(query) } else { among_held(held, &locked, &query.screen) }
}

/// Codex locks a session from its start, but begins its rollout only at the first prompt.
fn locked_session(file: &Path) -> Option<&str> {
    if !file.parent()?.ends_with("thread-writer-locks") {
        return None;
    }
    file.file_name()?.to_str()?.strip_suffix(".lock")
}

/// All of these are the pane's own, so where the screen does not tell, the one written last will do.
fn among_held(held: Vec<Rollout>, locked: &[&str], screen: &str) -> Result<Rollout, &'static str> {
    let newest_locked = locked.iter().max();
    let newest_is_unwritten = newest_locked.is_some_and(|id| held.iter().all(|rollout| rollout.id() != *id));
    let mut sessions = current_rollouts(held);
    if sessions.len() == 1 && !locked.is_empty() && !newest_is_unwritten {
        return sessions.pop().ok_or(NO_SESSION);
    }
    if Transcript::is_unused_codex(screen) {
        return Err(NO_SESSION);
    }
    sessions.sort_by_cached_key(|rollout| modified(rollout.path()));
    let (evidence, mut best) = best_shown(sessions, screen);
    if evidence == 0 && newest_is_unwritten {
        return Err(NO_SESSION);
    }
    if evidence > 0 && is_one_conversation(&best) {
        return fork_or_original(best, screen);
    }
    best.pop().ok_or(NO_SESSION)
}

/// The one session, of this folder and written since the pane's Codex started or resumed by it, that the screen shows.
fn among_shared(query: &AgentQuery) -> Result<Rollout, &'static str> {
    if Transcript::is_unused_codex(&query.screen) {
        return Err(NO_SESSION);
    }
    let process = *query.processes.first().ok_or(NO_SESSION)?;
    let home = agent_home(process, "CODEX_HOME", ".codex").ok_or(NO_SESSION)?;
    let mut files = rollout::files_in(&home);
    if !query.resumes
        && let Some(started) = inspect::start_time(process)
    {
        files.retain(|file| modified(file) >= Some(started - Duration::from_secs(1)));
    }
    files.sort_by_cached_key(|file| Reverse(modified(file)));
    let rollouts = files.iter().filter_map(|file| Rollout::open(file));
    let here = rollouts.filter(|rollout| !rollout.is_subagent() && query.folder == Path::new(rollout.folder()));
    let (evidence, best) = best_shown(current_rollouts(here.take(CANDIDATES_LIMIT).collect()), &query.screen);
    if evidence == 0 {
        Err(NO_SESSION)
    } else if is_one_conversation(&best) {
        fork_or_original(best, &query.screen)
    } else {
        Err(AMBIGUOUS)
    }
}

/// The newest rollout of each session that is not a subagent's.
fn current_rollouts(mut rollouts: Vec<Rollout>) -> Vec<Rollout> {
    rollouts.retain(|rollout| !rollout.is_subagent());
    rollouts.sort_by(|one, other| one.id().cmp(other.id()).then(other.file_id().cmp(one.file_id())));
    rollouts.dedup_by(|older, newest| older.id() == newest.id());
    rollouts
}

/// The most evidence that any of the rollouts has on the screen, and those that have it, in the order given.
fn best_shown(rollouts: Vec<Rollout>, screen: &str) -> (usize, Vec<Rollout>) {
    let mut most = 0;
    let mut best = Vec::new();
    for rollout in rollouts {
        let evidence = rollout.transcript().map_or(0, |transcript| transcript.evidence_in(screen));
        if evidence > most {
            most = evidence;
            best.clear();
        }
        if evidence == most {
            best.push(rollout);
        }
    }
    (most, best)
}

/// Whether these are one session and forks of it, none of which has gone further than the rest.
fn is_one_conversation(rollouts: &[Rollout]) -> bool {
    let originals = rollouts.iter().filter(|rollout| !rollouts.iter().any(|other| rollout.is_fork_of(other)));
    let turn_count = |rollout: &Rollout| rollout.transcript().ok().map(|transcript| transcript.turn_count());
    originals.count() == 1 && rollouts.windows(2).all(|pair| turn_count(&pair[0]) == turn_count(&pair[1]))
}

/// A fork has the same turns as its original until the next prompt. Only Codex's notice tells them apart.
fn fork_or_original(rollouts: Vec<Rollout>, screen: &str) -> Result<Rollout, &'static str> {
    let shows_fork = screen.lines().any(|row| FORK_NOTICES.iter().any(|notice| row.starts_with(notice)));
    let by_age = |one: &Rollout, other: &Rollout| one.id().cmp(other.id());
    let chosen = if shows_fork { rollouts.into_iter().max_by(by_age) } else { rollouts.into_iter().min_by(by_age) };
    chosen.ok_or(NO_SESSION)
}
