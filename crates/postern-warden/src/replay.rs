//! Replies that a signal kept from their callers.
//!
//! Before Linux 5.19 a signal interrupts a held call even while the warden carries it out, and the caller then makes the
//! call again. Done twice, a `mkdir` would fail for the folder that it had just made. So the first reply is kept for it.

use crate::caller::Caller;
use postern_os::sandbox::{Address, Call, Reply};
use std::time::{Duration, Instant};

/// A handler has this long to return.
const KEPT_FOR: Duration = Duration::from_secs(1);
const LIMIT: usize = 64;

struct Undelivered {
    call: Call,
    paths: Vec<(Address, Vec<u8>)>,
    reply: Reply,
    since: Instant,
}

#[derive(Default)]
pub(crate) struct Replies(Vec<Undelivered>);

impl Replies {
    pub fn keep(&mut self, call: Call, caller: &Caller<'_>, reply: Reply) {
        let paths = caller.take_paths_read();
        if matches!(reply, Reply::Value(_) | Reply::Descriptor(..)) && !paths.is_empty() && self.0.len() < LIMIT {
            self.0.push(Undelivered { call, paths, reply, since: Instant::now() });
        }
    }

    pub fn take(&mut self, call: &Call, caller: &Caller<'_>) -> Option<Reply> {
        self.0.retain(|kept| kept.since.elapsed() < KEPT_FOR);
        let index = self.0.iter().position(|kept| call.repeats(&kept.call))?;
        for (address, path) in &self.0[index].paths {
            match caller.path(*address) {
                Ok(now) if now == *path => {}
                // It has been interrupted again, and will be back.
                Err(error) => return Some(Reply::Error(error)),
                Ok(_) => {
                    self.0.remove(index);
                    return None;
                }
            }
        }
        Some(self.0.remove(index).reply)
    }
}
