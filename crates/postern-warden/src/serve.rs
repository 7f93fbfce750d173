//! Taking each held call to its handler, and waiting for the user where that is needed.
//!
//! One thread answers all that can be answered at once. A handler that would have to wait stops before it has done
//! anything, and runs again from its start on a thread of its own. So a question holds up only its own call.

use crate::caller::{Caller, Threads};
use crate::files::Files;
use crate::link::Link;
use crate::net::Net;
use crate::plan::Plan;
use crate::replay::Replies;
use crate::{files, net, processes};
use postern_confine::{Policy, Verdict, Want};
use postern_os::sandbox::{Call, Listener, Profile, Reply, Request};
use postern_trust::{Permission, Rights};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// How many calls may wait at once, for the user or for a connection. One more fails with `EAGAIN`.
const WAITING_LIMIT: usize = 512;
const STACK_BYTES: usize = 512 << 10;

pub(crate) struct Warden {
    pub plan: Plan,
    pub link: Link,
    pub files: Files,
    pub net: Net,
    threads: Threads,
    waiting: AtomicUsize,
    has_started: AtomicBool,
}

/// Why a handler did not finish.
pub(crate) enum Stop {
    Fails(Errno),
    Never(Permission),
    Asks(Want),
    MayBlock,
}

impl From<Errno> for Stop {
    fn from(error: Errno) -> Self {
        Self::Fails(error)
    }
}

pub(crate) type Outcome<T = Reply> = Result<T, Stop>;

pub(crate) const DONE: Outcome = Ok(Reply::Value(0));

pub(crate) fn obey(verdict: Verdict) -> Outcome<()> {
    match verdict {
        Verdict::Allow => Ok(()),
        Verdict::Ask(want) => Err(Stop::Asks(want)),
        Verdict::Never(permission) => Err(Stop::Never(permission)),
        Verdict::Refuse => Err(Errno::ACCESS.into()),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Thread {
    Shared,
    Own,
}

/// The calls that one thread has made with no other's in between.
#[derive(Default)]
struct Streak {
    thread: i32,
    calls: usize,
}

impl Streak {
    /// After this many, the thread is taken to be working alone.
    const ALONE: usize = 1000;

    fn note(&mut self, call: &Call, listener: &Listener) {
        if call.thread != self.thread {
            if self.calls >= Self::ALONE {
                listener.share_processor(false);
            }
            *self = Self { thread: call.thread, calls: 0 };
        }
        self.calls += 1;
        if self.calls == Self::ALONE {
            listener.share_processor(true);
        }
    }
}

/// One try at answering a call, with the user's answers as they stood when it began.
pub(crate) struct Attempt<'a> {
    pub warden: &'a Arc<Warden>,
    pub caller: Caller<'a>,
    pub rights: Arc<Rights>,
    policy: Arc<Policy>,
    thread: Thread,
}

impl Attempt<'_> {
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Comes before anything that may take long.
    pub fn may_block(&self) -> Outcome<()> {
        if self.thread == Thread::Own { Ok(()) } else { Err(Stop::MayBlock) }
    }

    fn handle(&self, request: Option<Request>) -> Outcome {
        match request.ok_or(Errno::NOSYS)? {
            Request::Open { at, flags, mode } => files::open(self, at, flags, mode),
            Request::Execute { file, path_argument } => {
                self.warden.threads.forget();
                files::execute(self, file, path_argument)
            }
            Request::MakeFolder { at, mode } => files::make_folder(self, at, mode),
            Request::MakeNode { at, mode } => files::make_node(self, at, mode),
            Request::MakeSymlink { at, target } => files::make_symlink(self, at, target),
            Request::Remove { at, flags } => files::remove(self, at, flags),
            Request::Rename { from, to, flags } => files::rename(self, from, to, flags),
            Request::Link { from, to } => files::link(self, from, to),
            Request::Truncate { file, length } => files::truncate(self, file, length),
            Request::SetMode { file, mode } => files::set_mode(self, file, mode),
            Request::SetOwner { file, user, group } => files::set_owner(self, file, user, group),
            Request::SetTimes { file, times } => files::set_times(self, file, times),
            Request::Watch { inotify, path, mask } => files::watch(self, inotify, path, mask),
            Request::OpenPeer { master, flags } => files::open_peer(self, master, flags),
            Request::SetUmask => {
                self.warden.threads.forget();
                Ok(Reply::Proceed)
            }
            Request::Fork => processes::fork(),
            Request::HandleChildren { action } => processes::handle_children(&self.caller, action),
            Request::ReachProcess(target) => processes::reach(target),
            Request::MakeDatagramSocket { flags } => net::make_datagram_socket(self, flags),
            Request::MakeDatagramPair { flags, descriptors } => net::make_datagram_pair(self, flags, descriptors),
            Request::Bind { socket, address, length } => net::bind(self, socket, address, length),
            Request::Connect { socket, address, length } => net::connect(self, socket, address, length),
            Request::Listen { socket, backlog } => net::listen(self, socket, backlog),
            Request::SendTo { socket, address, length } => net::send_to(self, socket, address, length),
            Request::ReceiveFrom { socket, address, length } => net::receive_from(self, socket, address, length),
            Request::ReceiveMessage { socket, header } => net::receive_message(self, socket, header),
        }
    }

    /// What the user is told is asking.
    fn program(&self) -> String {
        self.caller.executable().to_string_lossy().into_owned()
    }
}

impl Warden {
    pub fn new(plan: Plan, link: Link, files: Files, net: Net) -> Arc<Self> {
        let (threads, waiting, has_started) = Default::default();
        Arc::new(Self { plan, link, files, net, threads, waiting, has_started })
    }

    pub fn note_started(&self) {
        self.has_started.store(true, Ordering::SeqCst);
    }

    /// Nothing is asked for a plugin. Nor is it for the very first exec, as the user sees the pane only after that.
    fn can_ask(&self, caller: &Caller<'_>) -> bool {
        let is_past_first_exec = || std::env::current_exe().is_ok_and(|ours| ours != caller.executable());
        self.plan.profile() == Profile::Pane && (self.has_started.load(Ordering::SeqCst) || is_past_first_exec())
    }

    /// Answers calls until the last confined process has ended.
    pub fn serve(self: &Arc<Self>, listener: Listener) {
        let listener = Arc::new(listener);
        let mut undelivered = Replies::default();
        let mut streak = Streak::default();
        loop {
            let Ok(call) = listener.receive() else {
                let mut polled = [PollFd::new(&listener, PollFlags::IN)];
                if poll(&mut polled, None).is_ok() && polled[0].revents().contains(PollFlags::HUP) {
                    return;
                }
                continue;
            };
            streak.note(&call, &listener);
            let attempt = self.attempt(&listener, call, Thread::Shared);
            let kept = undelivered.take(&call, &attempt.caller);
            let Some(reply) = kept.or_else(|| self.try_once(&attempt, call).ok()) else {
                let (warden, own_listener) = (self.clone(), listener.clone());
                if !self.spawn(move || drop(own_listener.answer(&call, warden.see_through(&own_listener, call)))) {
                    listener.answer(&call, Reply::Error(Errno::AGAIN));
                }
                continue;
            };
            if let Some(reply) = listener.answer(&call, reply) {
                undelivered.keep(call, &attempt.caller, reply);
            }
        }
    }

    /// Returns false if too many threads are at work already.
    pub fn spawn(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) -> bool {
        let warden = self.clone();
        let counted = move || {
            work();
            warden.waiting.fetch_sub(1, Ordering::SeqCst);
        };
        let has_room = self.waiting.fetch_add(1, Ordering::SeqCst) < WAITING_LIMIT;
        let has_started = has_room && std::thread::Builder::new().stack_size(STACK_BYTES).spawn(counted).is_ok();
        if !has_started {
            self.waiting.fetch_sub(1, Ordering::SeqCst);
        }
        has_started
    }

    fn attempt<'a>(self: &'a Arc<Self>, listener: &'a Listener, call: Call, thread: Thread) -> Attempt<'a> {
        let rights = self.link.rights();
        let policy = self.plan.policy_under(&rights);
        Attempt { warden: self, caller: Caller::new(listener, &self.threads, call), rights, policy, thread }
    }

    /// An error means that the call has to wait: for the user if it names a want.
    fn try_once(&self, attempt: &Attempt<'_>, call: Call) -> Result<Reply, Option<Want>> {
        let handled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| attempt.handle(call.request)));
        let refused = match handled.unwrap_or(Err(Errno::IO.into())) {
            Ok(reply) => return Ok(reply),
            Err(Stop::Fails(error)) => return Ok(Reply::Error(error)),
            Err(Stop::MayBlock) => return Err(None),
            Err(Stop::Asks(want)) if Permission::parse(&want.permission.to_string()).is_none() => {
                return Ok(Reply::Error(Errno::NAMETOOLONG));
            }
            Err(Stop::Asks(want)) if self.can_ask(&attempt.caller) => return Err(Some(want)),
            Err(Stop::Asks(want)) => want.permission,
            Err(Stop::Never(permission)) => permission,
        };
        self.link.report_refusal(attempt.program(), refused);
        Ok(Reply::Error(Errno::ACCESS))
    }

    fn see_through(self: &Arc<Self>, listener: &Listener, call: Call) -> Reply {
        loop {
            let attempt = self.attempt(listener, call, Thread::Own);
            let want = match self.try_once(&attempt, call) {
                Ok(reply) => return reply,
                Err(None) => return Reply::Error(Errno::IO),
                Err(Some(want)) => want,
            };
            let _asking = self.link.ask(attempt.program(), want.clone());
            let mut known = attempt.rights.clone();
            // An answer to another question leaves this one open.
            while !want.may_be_settled_by(&known, &attempt.rights) {
                if !self.link.wait_for_other_rights(&known, || attempt.caller.is_waiting()) {
                    return Reply::Error(Errno::INTR);
                }
                known = self.link.rights();
            }
        }
    }
}
