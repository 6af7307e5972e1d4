use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use ai_core::{
    FinishReason, LanguageModel, ModelError, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest,
    ModelStream, ToolCall, Usage,
};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::{Notify, watch};

use ai_support::lock;

/// One reply of a [`ScriptedModel`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Step {
    events: Vec<ModelEvent>,
    end: End,
    gate: Option<Arc<Notify>>,
}

#[derive(Clone, Debug)]
enum End {
    Finish(FinishReason),
    Fail(ModelError),
    Hang,
}

impl Default for End {
    fn default() -> Self {
        Self::Finish(FinishReason::Stop)
    }
}

impl Step {
    /// A reply with this text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::default().and_text(text)
    }

    /// A reply that calls a tool. A string for `arguments` is what the model wrote, valid or not.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// A request that fails at once.
    pub fn error(kind: ModelErrorKind) -> Self {
        Self::default().then_fail(kind)
    }

    /// Adds a piece of text.
    pub fn and_text(self, text: impl Into<String>) -> Self {
        self.and(ModelEvent::Text(text.into()))
    }

    /// Adds a call. Its id counts from 0 in each reply, as with some real servers.
    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        let calls = self.events.iter().filter(|event| matches!(event, ModelEvent::ToolCall(_)));
        let id = format!("call_{}", calls.count());
        self.and(ModelEvent::ToolCall(ToolCall::new(id, name, arguments)))
    }

    /// Adds token counts.
    pub fn and_usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        self.and(ModelEvent::Usage(Usage::new(input_tokens, output_tokens)))
    }

    /// Adds any event.
    pub fn and(mut self, event: ModelEvent) -> Self {
        self.events.push(event);
        self
    }

    /// Ends for this reason.
    pub fn then_finish(self, reason: FinishReason) -> Self {
        Self { end: End::Finish(reason), ..self }
    }

    /// Ends with an error.
    pub fn then_fail(self, kind: ModelErrorKind) -> Self {
        self.then_fail_with(ModelError::new(kind, "scripted failure"))
    }

    /// Ends with this error.
    pub fn then_fail_with(self, error: ModelError) -> Self {
        Self { end: End::Fail(error), ..self }
    }

    /// Never ends.
    pub fn then_hang(self) -> Self {
        Self { end: End::Hang, ..self }
    }

    /// Holds the end back until `gate.notify_one()`, so that a test can act in the middle of a reply.
    pub fn held_by(self, gate: &Arc<Notify>) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    fn play(self) -> ModelStream {
        let end = async move {
            if let Some(gate) = self.gate {
                gate.notified().await;
            }
            match self.end {
                End::Finish(reason) => Ok(ModelEvent::Finished(reason)),
                End::Fail(error) => Err(error),
                End::Hang => std::future::pending().await,
            }
        };
        stream::iter(self.events).map(Ok).chain(stream::once(end)).boxed()
    }
}

type Script = Box<dyn FnMut(&ModelRequest) -> Step + Send>;

/// A model that says what a test tells it to. Its id is `test/scripted`.
pub struct ScriptedModel {
    info: ModelInfo,
    script: Mutex<Script>,
    requests: watch::Sender<Vec<Arc<ModelRequest>>>,
}

impl ScriptedModel {
    /// Plays one step for each request, and fails any request after the last.
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Arc<Self> {
        Self::with_info(ModelInfo::new("test/scripted"), steps)
    }

    /// The same, as a model with another id, window or size.
    pub fn with_info(info: ModelInfo, steps: impl IntoIterator<Item = Step>) -> Arc<Self> {
        let mut steps: VecDeque<_> = steps.into_iter().collect();
        Self::from_fn(info, move |_| {
            let spent = ModelError::new(ModelErrorKind::BadRequest, "the script has no more steps");
            steps.pop_front().unwrap_or_else(|| Step::default().then_fail_with(spent))
        })
    }

    /// Chooses each reply by looking at the request.
    pub fn from_fn(
        info: ModelInfo,
        script: impl FnMut(&ModelRequest) -> Step + Send + 'static,
    ) -> Arc<Self> {
        let script = Mutex::new(Box::new(script) as Script);
        Arc::new(Self { info, script, requests: watch::Sender::default() })
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Arc<ModelRequest>> {
        self.requests.borrow().clone()
    }

    /// Waits for the request with that number, counted from 0.
    pub async fn request(&self, number: usize) -> Arc<ModelRequest> {
        _ = self.requests.subscribe().wait_for(|requests| requests.len() > number).await;
        self.requests.borrow()[number].clone()
    }
}

impl LanguageModel for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, request: Arc<ModelRequest>) -> ModelStream {
        let step = lock(&self.script)(&request);
        self.requests.send_modify(|requests| requests.push(request));
        step.play()
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").field("info", &self.info).finish_non_exhaustive()
    }
}
