//! Inside the sandbox: loading a program that Landlock would not let the kernel run, once the user has allowed it.

use crate::lookup::by_descriptor;
use postern_os::sandbox;
use rustix::fs::MemfdFlags;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;

/// As much of a script as the kernel reads.
const FIRST_LINE_BYTES: usize = 256;

/// Returns at once unless this process is a stand-in.
pub fn load_if_stand_in() {
    let Some(program) = sandbox::program_to_load() else { return };
    let path = std::fs::read_link(by_descriptor(&program)).unwrap_or_default();
    let error = load(program.into(), path.clone().into());
    eprintln!("postern: cannot run {}: {error}", postern_trust::visible(&path.to_string_lossy()));
    std::process::exit(126)
}

/// A script's interpreter, and its one argument if it has one.
pub(crate) fn interpreter_line(file: &File) -> Option<Vec<OsString>> {
    let mut head = [0; FIRST_LINE_BYTES];
    let count = file.read_at(&mut head, 0).ok()?;
    let line = head[..count].strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?.trim_ascii();
    let words = line.splitn(2, |byte| matches!(byte, b' ' | b'\t'));
    Some(words.map(|word| OsStr::from_bytes(word.trim_ascii()).into()).collect())
}

/// The loader that a 64-bit ELF program names. A static one has none.
fn loader(file: &File) -> Option<OsString> {
    const INTERPRETER: u64 = 3;
    let number = |offset: u64, size: usize| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..size], offset).ok().map(|()| u64::from_le_bytes(bytes))
    };
    let (headers, header_size, count) = (number(0x20, 8)?, number(0x36, 2)?, number(0x38, 2)?);
    let mut offsets = (0..count).map(|index| headers.wrapping_add(index * header_size));
    let header = offsets.find(|header| number(*header, 4) == Some(INTERPRETER))?;
    let mut path = vec![0; number(header + 0x20, 8)?.min(libc::PATH_MAX as u64) as usize];
    file.read_exact_at(&mut path, number(header + 8, 8)?).ok()?;
    Some(OsStr::from_bytes(path.strip_suffix(&[0])?).into())
}

fn load(mut program: File, path: OsString) -> io::Error {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let name = arguments.first().cloned().unwrap_or_default();
    let mut magic = [0; 4];
    let is_elf = program.read_exact_at(&mut magic, 0).is_ok() && magic == *b"\x7fELF";
    let mut command = match (interpreter_line(&program), is_elf) {
        (Some(line), _) => line,
        (None, false) => vec!["/bin/sh".into()],
        (None, true) => match loader(&program) {
            Some(loader) => vec![loader, "--argv0".into(), name],
            None => {
                let copied =
                    rustix::fs::memfd_create("program", MemfdFlags::CLOEXEC).map(File::from).map_err(io::Error::from);
                let copied = copied.and_then(|mut copy| io::copy(&mut program, &mut copy).map(|_| copy));
                drop(program);
                return copied.map_or_else(|error| error, |copy| execute(by_descriptor(&copy), &arguments));
            }
        },
    };
    drop(program);
    command.push(path);
    command.extend(arguments.into_iter().skip(1));
    execute(&command[0], &command)
}

/// Becomes this program, with exactly these arguments. It returns only if it cannot.
fn execute(program: impl AsRef<OsStr>, arguments: &[OsString]) -> io::Error {
    let mut command = std::process::Command::new(program);
    if let [name, rest @ ..] = arguments {
        command.arg0(name).args(rest);
    }
    command.exec()
}
