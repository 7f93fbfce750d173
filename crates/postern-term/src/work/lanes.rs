//! Worker threads, in lanes so that slow work of one kind holds up no other. A lane with nothing to do has none.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

/// How long a thread waits for more work before it ends.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// These four have one thread each, so their work is done in order.
    State,
    Storage,
    Plugins,
    Config,
    /// Paths that others name, which may be on a mount that has stopped answering.
    Folders,
    Network,
    Helpers,
    Transcripts,
}

const THREADS: [usize; 8] = [1, 1, 1, 1, 64, 32, 16, 8];

type Work = Box<dyn FnOnce() + Send>;

/// Its length is bounded by the limits on each caller's calls in flight.
#[derive(Default)]
struct Queue {
    work: VecDeque<Work>,
    threads: usize,
    busy: usize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
pub struct Lanes([Arc<Shared>; THREADS.len()]);

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("no work is done under the lock")
    }

    fn serve(&self) {
        let mut queue = self.queue();
        loop {
            queue = self.changed.wait_timeout_while(queue, LINGER, |queue| queue.work.is_empty()).expect("as above").0;
            let Some(work) = queue.work.pop_front() else { return queue.threads -= 1 };
            queue.busy += 1;
            drop(queue);
            let _ = super::attempt(|| {
                work();
                Ok(())
            });
            queue = self.queue();
            queue.busy -= 1;
            self.changed.notify_all();
        }
    }
}

impl Lanes {
    /// If no thread can be started, the work waits for the next that can.
    pub fn run(&self, lane: Lane, work: impl FnOnce() + Send + 'static) {
        let shared = self.0[lane as usize].clone();
        let mut queue = self.0[lane as usize].queue();
        queue.work.push_back(Box::new(work));
        if queue.work.len() + queue.busy > queue.threads && queue.threads < THREADS[lane as usize] {
            queue.threads += usize::from(std::thread::Builder::new().spawn(move || shared.serve()).is_ok());
        } else {
            shared.changed.notify_all();
        }
    }

    /// Waits, for a few seconds at most, until all that is to be saved has been.
    pub fn finish_saving(&self) {
        for shared in [Lane::State, Lane::Storage].map(|lane| &self.0[lane as usize]) {
            drop(
                shared.changed.wait_timeout_while(shared.queue(), Duration::from_secs(5), |queue| {
                    queue.work.len() + queue.busy > 0
                }),
            );
        }
    }
}
