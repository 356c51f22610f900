//! A private Rayon pool, for libraries that share out their work through Rayon.
//!
//! Their code never runs on the caller's thread, whose stack may be small and whose thread-locals may be gone.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{STACK_BYTES, WORKING_BYTES};
use crate::{
    cpu_fallback::pages,
    error::{Error, Result},
    process::{self, ForkSafeMutex, fork},
};

/// The pool, once it is needed, and the [`fork::generation`] in which it was started.
pub(super) struct Stealing(ForkSafeMutex<Option<(&'static ThreadPool, usize)>>);

impl Stealing {
    pub(super) const fn new() -> Self {
        Self(ForkSafeMutex::new(None))
    }

    pub(super) fn run<T: Send>(
        &self,
        threads: usize,
        prepare: fn() -> Result<()>,
        body: impl FnOnce() -> T + Send,
    ) -> Result<T> {
        let pool = self.pool(threads, prepare)?;
        if rayon::current_thread_index().is_none() {
            return Ok(pool.install(body));
        }
        // While it waited, a thread of the user's own pool would run that pool's other jobs.
        process::on_new_thread(STACK_BYTES, || pool.install(body)).map_err(refusal)
    }

    fn pool(&self, threads: usize, prepare: fn() -> Result<()>) -> Result<&'static ThreadPool> {
        let (mut started, generation) = (self.0.lock(), fork::generation());
        if let Some((pool, born)) = *started
            && (born, pool.current_num_threads()) == (generation, threads)
        {
            return Ok(pool);
        }
        // A thread that starts with no memory left aborts the process.
        pages::check_room(threads * (STACK_BYTES + WORKING_BYTES))?;
        let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let pool = builder
            .thread_name(|number| format!("arrayfuse-r{number}"))
            .build()
            .map_err(refusal)?;
        // A starting thread takes locks inside the standard library, which a fork must not find held.
        // So all have started by the end of this. They prepare in turn, each seeing what the others have left.
        let turn = Mutex::new(());
        let in_turn = |_: rayon::BroadcastContext<'_>| {
            let _turn = turn.lock();
            prepare()
        };
        pool.broadcast(in_turn).into_iter().collect::<Result<()>>()?;
        Ok(started.insert((Box::leak(Box::new(pool)), generation)).0)
    }
}

fn refusal(cause: impl std::error::Error) -> Error {
    Error::device("linalg", format!("a thread would not start: {cause}"))
}
