//! `postern confine`: in a pane it waits for the confined program, and from outside it attaches.

use crate::connection::Connection;
use crate::paths::{self, Paths};
use anyhow::{Context, Result, ensure};
use postern_core::Row;
use postern_trust::Extras;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::thread::JoinHandle;

pub fn run(row: &Row, mut params: Value, paths: &Paths) -> Result<()> {
    let list = |name: &str| serde_json::from_value::<Vec<String>>(params[name].clone()).unwrap_or_default();
    let command = list("command");
    let mut extras = Extras { read: list("read"), write: list("write"), hosts: list("host"), env: list("env") };
    if paths::is_confined() {
        ensure!(extras.is_empty(), "this pane is confined already, and can be given no more from inside");
        let (program, arguments) = command.split_first().context("this pane is confined already")?;
        return Err(std::process::Command::new(program).args(arguments).exec()).context(program.clone());
    }
    if !paths.is_in_pane() {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "that needs a terminal; from a script, use `postern tab new --confined`"
        );
        for path in extras.read.iter_mut().chain(&mut extras.write).filter(|path| !path.starts_with('~')) {
            *path = std::path::absolute(&path)?.to_string_lossy().into_owned();
        }
        return super::attach::attach(paths, None, command, Some(extras));
    }
    // A stream that is redirected reaches the program through a pipe, so that it holds no file or socket of ours.
    let input = relay_input()?;
    let (stdout, stderr) = (rustix::stdio::stdout(), rustix::stdio::stderr());
    // Two streams to one file share a pipe, which keeps their order.
    let identity = |stream| rustix::fs::fstat(stream).ok().map(|file| (file.st_dev, file.st_ino));
    let is_one_file = identity(stdout) == identity(stderr);
    let outputs = [relay_output(stdout)?, if is_one_file { None } else { relay_output(stderr)? }];
    let [output, errors] = outputs.each_ref().map(|relay| relay.as_ref().map(|(pipe, _)| pipe.as_raw_fd()));
    let errors = if is_one_file { output } else { errors };
    params["postern:pipes"] = json!([input.as_ref().map(AsRawFd::as_raw_fd), output, errors]);
    let result = super::table::call(&mut Connection::to_running(paths)?, row, params)?;
    for (pipe, copying) in outputs.into_iter().flatten() {
        drop(pipe);
        let _ = copying.join();
    }
    std::process::exit(result["exitCode"].as_i64().unwrap_or(1) as i32)
}

fn relay_input() -> Result<Option<PipeReader>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (reader, mut writer) = io::pipe()?;
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut writer));
    Ok(Some(reader))
}

fn relay_output(stream: BorrowedFd<'_>) -> Result<Option<(PipeWriter, JoinHandle<()>)>> {
    if stream.is_terminal() {
        return Ok(None);
    }
    let (mut reader, writer) = io::pipe()?;
    let stream: OwnedFd = stream.try_clone_to_owned()?;
    // When the stream closes, so does the pipe, and the program gets the usual signal.
    let copying = std::thread::spawn(move || drop(io::copy(&mut reader, &mut File::from(stream))));
    Ok(Some((writer, copying)))
}
