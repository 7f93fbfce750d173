//! The connection to the server: the user's answers as they stand, and the calls that wait for more.

use crate::lock;
use postern_confine::Want;
use postern_confine::orders::Report;
use postern_trust::{Permission, Rights};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// How many different refusals are reported.
const REPORT_LIMIT: usize = 1024;
/// How often a waiting call is looked at, in case its caller has gone.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(crate) struct Link {
    stream: Mutex<UnixStream>,
    rights: Mutex<Arc<Rights>>,
    rights_changed: Condvar,
    /// How many calls wait for each.
    wanted: Mutex<BTreeMap<Permission, usize>>,
    reported: Mutex<BTreeSet<Permission>>,
}

/// The question stays open while any of these for it lives.
pub(crate) struct Asking<'a> {
    link: &'a Link,
    permission: Permission,
}

impl Link {
    pub fn new(stream: UnixStream) -> Self {
        Self {
            stream: Mutex::new(stream),
            rights: Mutex::default(),
            rights_changed: Condvar::new(),
            wanted: Mutex::default(),
            reported: Mutex::default(),
        }
    }

    /// If the server has gone, the thread that reads from it ends everything.
    pub fn report(&self, report: &Report) {
        let mut line = serde_json::to_vec(report).unwrap_or_default();
        line.push(b'\n');
        let _ = lock(&self.stream).write_all(&line);
    }

    pub fn report_refusal(&self, program: String, permission: Permission) {
        let mut reported = lock(&self.reported);
        if reported.len() < REPORT_LIMIT && reported.insert(permission.clone()) {
            self.report(&Report::Refused { program, permission });
        }
    }

    pub fn rights(&self) -> Arc<Rights> {
        lock(&self.rights).clone()
    }

    pub fn set_rights(&self, rights: Rights) {
        *lock(&self.rights) = Arc::new(rights);
        self.rights_changed.notify_all();
    }

    pub fn ask(&self, program: String, want: Want) -> Asking<'_> {
        let permission = want.permission.clone();
        let mut wanted = lock(&self.wanted);
        let waiting = wanted.entry(permission.clone()).or_default();
        *waiting += 1;
        if *waiting == 1 {
            self.report(&Report::Wants { program, want });
        }
        Asking { link: self, permission }
    }

    /// Returns false if the caller gave up first.
    pub fn wait_for_other_rights(&self, known: &Arc<Rights>, is_waiting: impl Fn() -> bool) -> bool {
        let mut rights = lock(&self.rights);
        while Arc::ptr_eq(&rights, known) {
            if !is_waiting() {
                return false;
            }
            rights = self.rights_changed.wait_timeout(rights, LOOK_EVERY).unwrap_or_else(|error| error.into_inner()).0;
        }
        true
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let mut wanted = lock(&self.link.wanted);
        let Some(waiting) = wanted.get_mut(&self.permission) else { return };
        *waiting -= 1;
        if *waiting == 0 {
            wanted.remove(&self.permission);
            self.link.report(&Report::Withdraws(self.permission.clone()));
        }
    }
}
