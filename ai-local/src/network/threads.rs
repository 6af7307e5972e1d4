//! Keeps candle's two thread pools out of each other's way.
//!
//! candle multiplies quantised matrices on a pool of spinning threads, and runs small operations
//! such as norms on rayon. Left alone, the two take turns hundreds of times a token and fight for
//! the cores. So small operations stay on the thread that asks for them.

use rayon::{ThreadPool, ThreadPoolBuilder};

/// From now on, rayon work that starts on this thread runs on it, unless it names another pool.
pub(super) fn keep_rayon_inline() {
    thread_local! {
        // Without the pool the results are the same, only slower.
        static POOL: Option<ThreadPool> =
            ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok();
    }
    POOL.with(|_| ());
}

/// The size of the spinning pool.
pub(super) fn count() -> usize {
    candle_core::utils::barrier_pool().n_workers() + 1
}
