//! The bridge between reply streams and the threads that do the work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use ai_core::{
    LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest, ModelSettings,
    ModelStream, RequestOption,
};

use crate::Result;
use crate::engine::Engine;
use crate::job::{HEARTBEAT, Job, internal};
use crate::options::Shortcuts;
use crate::store::Store;

#[derive(Debug)]
pub(crate) struct LocalModel {
    info: ModelInfo,
    worker: Arc<Worker>,
}

impl LocalModel {
    pub(crate) fn new(
        info: ModelInfo,
        settings: ModelSettings,
        shortcuts: Shortcuts,
        store: Store,
    ) -> Self {
        Self {
            info,
            worker: Arc::new(Worker { settings, shortcuts, store, queue: OnceLock::new() }),
        }
    }
}

impl LanguageModel for LocalModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn supports(&self, option: RequestOption) -> bool {
        use RequestOption::{ForcedCall, Stop, StrictOutput, StrictTools, Temperature};
        matches!(option, Temperature | ForcedCall | Stop | StrictOutput | StrictTools)
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let worker = self.worker.clone();
        Box::pin(async_stream::try_stream! {
            refuse_images(&request)?;
            let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
            let started = Arc::new(AtomicBool::new(false));
            worker.submit(Task { request, job: Job::new(sender), started: started.clone() })?;
            loop {
                match tokio::time::timeout(HEARTBEAT, events.recv()).await {
                    Ok(Some(event)) => yield event?,
                    Ok(None) => break,
                    // Waiting behind another request is not a stall.
                    Err(_) if !started.load(Ordering::Relaxed) => yield ModelEvent::Working,
                    Err(_) => {}
                }
            }
        })
    }
}

fn refuse_images(request: &ModelRequest) -> Result<()> {
    if request.messages.iter().all(|message| message.images().next().is_none()) {
        return Ok(());
    }
    Err(ModelError::new(ModelErrorKind::Unsupported, "local models cannot read images")
        .with_remedy("Leave the image out, or use a model that reads images."))
}

/// Threads that start with the first request and end when this is dropped.
#[derive(Debug)]
struct Worker {
    settings: ModelSettings,
    shortcuts: Shortcuts,
    store: Store,
    queue: OnceLock<Result<mpsc::Sender<Task>>>,
}

struct Task {
    request: Arc<ModelRequest>,
    job: Job,
    started: Arc<AtomicBool>,
}

impl Worker {
    fn submit(&self, task: Task) -> Result<()> {
        let queue = self.queue.get_or_init(|| {
            let (queue, tasks) = mpsc::channel();
            let store = self.store.clone();
            let settings = self.settings.clone();
            let shortcuts = self.shortcuts;
            // The pool lasts until this work ends, which is when the queue is dropped.
            threads()?.spawn(move || serve(&tasks, &store, &settings, shortcuts));
            Ok(queue)
        });
        queue.as_ref().map_err(Clone::clone)?.send(task).map_err(internal)
    }
}

/// A pool for one model, so that it does not hold up an embedder's own use of rayon.
pub(crate) fn threads() -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("ai-local-{index}"));
    pool.build().map_err(internal)
}

fn serve(
    tasks: &mpsc::Receiver<Task>,
    store: &Store,
    settings: &ModelSettings,
    shortcuts: Shortcuts,
) {
    let mut engine = None;
    for Task { request, job, started } in tasks {
        started.store(true, Ordering::Relaxed);
        let answer = AssertUnwindSafe(|| {
            job.checkpoint()?;
            let engine = match &mut engine {
                Some(engine) => engine,
                None => engine.insert(Engine::new(store.load(&job)?, settings.clone(), shortcuts)),
            };
            engine.reply(&request, &job)
        });
        // The tokenizer asserts a good deal about the file that it is given.
        let outcome = catch_unwind(answer).unwrap_or_else(|panic| {
            engine = None;
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(internal(text.or(panic.downcast_ref().copied()).unwrap_or("it panicked")))
        });
        if let Err(error) = outcome {
            job.fail(error);
        }
    }
}
