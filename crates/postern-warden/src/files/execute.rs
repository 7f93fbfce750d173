//! Running a program. Landlock decides for the kernel, so all that is done here is to ask, and to help with the rest.

use super::open::check_open;
use crate::lookup::{self, Found, LastLink, by_descriptor, reopen};
use crate::serve::{Attempt, Outcome, obey};
use crate::stand_in;
use postern_confine::agents::Profile;
use postern_os::sandbox::{self, File, Reply};
use rustix::fs::{self, Access, FileType, OFlags};
use rustix::io::Errno;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

pub(crate) fn execute(attempt: &Attempt<'_>, file: File, path_argument: usize) -> Outcome {
    let Ok(found) = lookup::file(attempt, file) else { return Ok(Reply::Proceed) };
    let can_run = |descriptor| fs::access(by_descriptor(descriptor), Access::EXEC_OK).is_ok();
    let Some(node) =
        found.node.as_ref().filter(|node| node.kind() == FileType::RegularFile && can_run(&node.descriptor))
    else {
        return Ok(Reply::Proceed);
    };
    if let File::Path(at, _) = file {
        prepare_agent(attempt, Path::new(OsStr::from_bytes(&attempt.caller.path(at.path)?)))?;
    }
    if !kernel_runs(attempt, &found) {
        check_open(attempt, &found, OFlags::RDONLY)?;
    } else if kernel_runs_interpreter(attempt, &found) {
        return Ok(Reply::Proceed);
    }
    attempt.may_block()?;
    attempt.caller.redirect_execution(&reopen(&node.descriptor, OFlags::RDONLY)?, path_argument)?;
    // The call has been answered, so this goes nowhere.
    Err(Errno::INTR.into())
}

/// Landlock does not see a file that has never had a name.
fn kernel_runs(attempt: &Attempt<'_>, found: &Found) -> bool {
    found.path.as_deref().is_none_or(|path| attempt.warden.plan.kernel_runs(path))
}

/// True too for a program that is no script.
fn kernel_runs_interpreter(attempt: &Attempt<'_>, script: &Found) -> bool {
    let opened = script.node().and_then(|node| reopen(&node.descriptor, OFlags::RDONLY));
    let Some(interpreter) = opened.ok().and_then(|file| stand_in::interpreter_line(&file.into())?.into_iter().next())
    else {
        return true;
    };
    let found = lookup::find(attempt, libc::AT_FDCWD, interpreter.into_vec(), LastLink::Follow);
    !found.is_ok_and(|found| found.node.is_some() && !kernel_runs(attempt, &found))
}

/// An agent that is started in a pane that was not opened with it has to ask for its login.
fn prepare_agent(attempt: &Attempt<'_>, program: &Path) -> Outcome<()> {
    let Some(profile) = program.file_name().and_then(OsStr::to_str).and_then(Profile::named) else { return Ok(()) };
    let plan = &attempt.warden.plan;
    if plan.profile() == sandbox::Profile::Pane {
        obey(attempt.policy().judge(profile.want(), &attempt.rights))?;
        plan.prepare_agent(profile).or(Err(Errno::IO))?;
    }
    Ok(())
}
