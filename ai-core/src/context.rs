use std::any::Any;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;

use crate::{Ai, Digest, FileError, Files, OutputSink, Processes, Progress, WorkspacePath, text};

type Asker = Arc<dyn Fn(String, Vec<String>) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// What a tool or variable is given to work with. Clones are cheap.
#[derive(Clone)]
pub struct Context {
    ai: Ai,
    output_limit: usize,
    live_output: OutputSink,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
    notices: OutputSink,
    message: Option<Arc<str>>,
    call: Option<String>,
    seen: Arc<HashMap<String, Digest>>,
    recent_files: Vec<String>,
    processes: Processes,
    is_in_prompt: bool,
    sees_pictures: bool,
    asker: Option<Asker>,
    extensions: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Context {
    /// The [output limit](Self::output_limit) unless another is set.
    pub const DEFAULT_OUTPUT_LIMIT: usize = 48 * 1024;

    /// A context outside any session.
    pub fn new(ai: &Ai) -> Self {
        Self {
            ai: ai.clone(),
            output_limit: Self::DEFAULT_OUTPUT_LIMIT,
            live_output: Arc::new(|_| {}),
            progress: Arc::new(|_| {}),
            notices: Arc::new(|_| {}),
            message: None,
            call: None,
            seen: Arc::default(),
            recent_files: Vec::new(),
            processes: Processes::default(),
            is_in_prompt: false,
            sees_pictures: false,
            asker: None,
            extensions: Vec::new(),
        }
    }

    /// The models, prompts and host services.
    pub fn ai(&self) -> &Ai {
        &self.ai
    }

    /// The workspace.
    pub fn files(&self) -> Result<&Files, FileError> {
        self.ai.files()
    }

    /// How many bytes a result may have. A tool that can page should stay below it; longer results
    /// lose their middle.
    pub fn output_limit(&self) -> usize {
        self.output_limit
    }

    /// Shows output to the user while a tool runs. The model gets only the result.
    pub fn show(&self, output: &str) {
        (self.live_output)(output);
    }

    /// Tells the user how far a slow job has come.
    pub fn progress(&self, progress: Progress) {
        (self.progress)(progress);
    }

    /// Tells the user something, such as that a value was cut short. The model is not told.
    pub fn notice(&self, text: &str) {
        (self.notices)(text);
    }

    /// Puts a question to the user, with answers to choose from. `None` if nobody answers.
    pub async fn ask(&self, question: impl Into<String>, options: Vec<String>) -> Option<String> {
        self.asker.as_ref()?(question.into(), options).await
    }

    /// Sets who answers [`ask`](Self::ask).
    pub fn with_asker<F>(
        mut self,
        ask: impl Fn(String, Vec<String>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        self.asker = Some(Arc::new(move |question, options| Box::pin(ask(question, options))));
        self
    }

    /// Whether the model that has made the call reads pictures.
    pub fn sees_pictures(&self) -> bool {
        self.sees_pictures
    }

    /// Sets whether the model [sees pictures](Self::sees_pictures).
    pub fn with_pictures(mut self, sees: bool) -> Self {
        self.sees_pictures = sees;
        self
    }

    /// The ends of a text that the user meant for the model, with a notice if that is not all of it.
    pub fn fit<'a>(&self, name: &str, whole: &'a str, limit: usize) -> Cow<'a, str> {
        if whole.len() > limit {
            let has = whole.len();
            self.notice(&format!(
                "{name} has {has} bytes and the limit is {limit}, so the model gets only its start and end"
            ));
        }
        text::keep_ends(whole, limit)
    }

    /// The user's message, for a [slow](crate::Variable::is_slow) variable in a chat.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The id of the call that a tool is serving.
    pub fn call(&self) -> Option<&str> {
        self.call.as_deref()
    }

    /// The contents of `path` when the model last saw all of them, if it has.
    pub fn seen(&self, path: &WorkspacePath) -> Option<&Digest> {
        self.seen.get(path.name())
    }

    /// The names of the last few files that the model was shown any part of.
    pub fn recent_files(&self) -> &[String] {
        &self.recent_files
    }

    /// Sets the [recent files](Self::recent_files).
    pub fn with_recent_files(mut self, names: Vec<String>) -> Self {
        self.recent_files = names;
        self
    }

    /// The commands that have run with this context, or in its session.
    pub fn processes(&self) -> &Processes {
        &self.processes
    }

    /// Sets the [`processes`](Self::processes).
    pub fn with_processes(mut self, processes: Processes) -> Self {
        self.processes = processes;
        self
    }

    /// Whether a variable is named by a prompt, which anyone may have written, and not by the user.
    pub fn is_in_prompt(&self) -> bool {
        self.is_in_prompt
    }

    pub(crate) fn in_prompt(&self) -> Self {
        Self { is_in_prompt: true, ..self.clone() }
    }

    /// The value of type `T` that the caller attached.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.extensions.iter().rev().find_map(|value| value.downcast_ref())
    }

    /// Attaches a value, for [`get`](Self::get).
    pub fn with(mut self, value: impl Any + Send + Sync) -> Self {
        self.extensions.push(Arc::new(value));
        self
    }

    /// Sets the [output limit](Self::output_limit).
    pub fn with_output_limit(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Sets where [`show`](Self::show) sends output.
    pub fn with_live_output(mut self, sink: OutputSink) -> Self {
        self.live_output = sink;
        self
    }

    /// Sets where [`progress`](Self::progress) is reported.
    pub fn with_progress(mut self, sink: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Arc::new(sink);
        self
    }

    /// Sets where a [`notice`](Self::notice) goes.
    pub fn with_notices(mut self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.notices = Arc::new(sink);
        self
    }

    /// Sets the id of the [`call`](Self::call).
    pub fn with_call(mut self, id: impl Into<String>) -> Self {
        self.call = Some(id.into());
        self
    }

    /// Sets the user's [`message`](Self::message).
    pub fn with_message(mut self, text: &str) -> Self {
        self.message = Some(text.into());
        self
    }

    /// Sets what the model has [`seen`](Self::seen), by the names of the files.
    pub fn with_seen(mut self, seen: Arc<HashMap<String, Digest>>) -> Self {
        self.seen = seen;
        self
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("output_limit", &self.output_limit).finish_non_exhaustive()
    }
}
