//! No git config, DNS query or path from a confined program may panic its warden.
#![no_main]

use postern_confine::{Change, Disk, Layout, Policy, environment, git_config, names::Names};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

struct HeadsEverywhere;

impl Disk for HeadsEverywhere {
    fn has_file(&self, path: &Path) -> bool {
        path.as_os_str().len().is_multiple_of(2)
    }

    fn is_public(&self, _: &Path) -> bool {
        true
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Names::default().answer(bytes);
    let text = String::from_utf8_lossy(bytes);
    let (old, new) = text.split_once("\n\n").unwrap_or(("", &text));
    let _ = git_config::check_change(old, new, &|_| false);
    environment::without_credentials(&text);
    let policy = Policy::new(Layout { home: "/home".into(), ..Layout::default() });
    let path = Path::new("/home").join(std::ffi::OsStr::from_bytes(bytes));
    for change in [Change::Content, Change::Tree, Change::EmptyFolder] {
        assert_ne!(
            policy.change(&path, change, &Default::default(), &HeadsEverywhere),
            postern_confine::Verdict::Allow
        );
    }
});
