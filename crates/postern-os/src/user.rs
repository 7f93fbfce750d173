//! The user that Postern runs as, and their clock.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub fn id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// The first executable of that name on `PATH`. Relative entries are passed over.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_absolute() && is_executable(file))
}

pub fn is_executable(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

fn local_time(unix_seconds: u64) -> libc::tm {
    // SAFETY: all zeroes is a valid `tm`, and both pointers are to live values.
    unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&(unix_seconds as _), &mut time);
        time
    }
}

/// Minutes east of UTC at that moment.
pub fn utc_offset_minutes(unix_seconds: u64) -> i32 {
    (local_time(unix_seconds).tm_gmtoff / 60) as i32
}

/// `YYYY-MM-DD HH:MM:SS` in the local zone.
pub fn format_time(unix_seconds: u64) -> String {
    let libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, .. } = local_time(unix_seconds);
    format!("{}-{:02}-{tm_mday:02} {tm_hour:02}:{tm_min:02}:{tm_sec:02}", tm_year + 1900, tm_mon + 1)
}

pub fn random() -> [u8; 16] {
    let mut bytes = [0; 16];
    // A request of up to 256 bytes is always met whole, and is not interrupted by signals.
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty()).expect("the kernel has randomness");
    bytes
}

/// Expands `~` and `~NAME` from the system's list of users, as ssh does, and not from `HOME`.
pub(crate) fn expand_tilde(path: &str) -> PathBuf {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (name, below) = rest.split_once('/').unwrap_or((rest, ""));
    home_of(name).map_or(path.into(), |home| home.join(below.trim_start_matches('/')))
}

/// An empty name is our own.
fn home_of(name: &str) -> Option<PathBuf> {
    let name = CString::new(name).ok()?;
    let mut strings = vec![0; 16 << 10];
    let mut found = std::ptr::null_mut();
    // SAFETY: all zeroes is a valid `passwd`. The calls write only there, in `strings` and in `found`, and on success
    // `pw_dir` is a string within `strings`.
    unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        if name.is_empty() {
            libc::getpwuid_r(id(), &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        } else {
            libc::getpwnam_r(name.as_ptr(), &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        }
        (!found.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(entry.pw_dir).to_bytes()).into())
    }
}
