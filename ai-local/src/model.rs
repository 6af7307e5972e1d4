//! The bridge between reply streams and the thread that does the work.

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
use crate::store::Store;

#[derive(Debug)]
pub(crate) struct LocalModel {
    info: ModelInfo,
    worker: Arc<Worker>,
}

impl LocalModel {
    pub(crate) fn new(info: ModelInfo, settings: ModelSettings, store: Store) -> Self {
        Self { info, worker: Arc::new(Worker { settings, store, queue: OnceLock::new() }) }
    }
}

impl LanguageModel for LocalModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn supports(&self, option: RequestOption) -> bool {
        use RequestOption::{ForcedCall, StrictOutput, StrictTools, Temperature};
        matches!(option, Temperature | ForcedCall | StrictOutput | StrictTools)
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

/// A thread that starts with the first request and ends when this is dropped.
#[derive(Debug)]
struct Worker {
    settings: ModelSettings,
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
            let thread = std::thread::Builder::new().name("ai-local".to_owned());
            thread.spawn(move || serve(&tasks, &store, &settings)).map_err(internal)?;
            Ok(queue)
        });
        queue.as_ref().map_err(Clone::clone)?.send(task).map_err(internal)
    }
}

fn serve(tasks: &mpsc::Receiver<Task>, store: &Store, settings: &ModelSettings) {
    let mut engine = None;
    for Task { request, job, started } in tasks {
        started.store(true, Ordering::Relaxed);
        let answer = AssertUnwindSafe(|| {
            job.checkpoint()?;
            let engine = match &mut engine {
                Some(engine) => engine,
                None => engine.insert(Engine::new(store.load(&job)?, settings.clone())),
            };
            engine.reply(&request, &job)
        });
        // candle and tokenizers assert a good deal about the files that they are given.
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
