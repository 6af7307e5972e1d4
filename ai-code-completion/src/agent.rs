use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use ai_core::{AgentSpec, Ai, Context, FileError, ModelError, ModelEvent, ModelNeed, PromptError};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::ask::Question;
use crate::cache::{Cache, Spot};
use crate::{CompletionItem, CompletionRequest, ContextSource, cursor, items, language};

pub(crate) const ID: &str = "code-completion";
const PREPARING: Duration = Duration::from_millis(20);

pub(crate) type Watch = Box<dyn Fn(&ModelEvent) + Send + Sync>;
type Work = BoxFuture<'static, Result<String, CompletionError>>;

/// Suggests code at a cursor. It serves one user: a request supersedes the one before it.
///
/// Clones are cheap and share everything.
#[derive(Clone)]
pub struct CompletionAgent(Arc<Inner>);

struct Inner {
    cx: Context,
    options: CompletionOptions,
    source: Option<Arc<dyn ContextSource>>,
    watch: Option<Watch>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cache: Cache,
    /// How many requests there have been.
    count: u64,
    running: Option<Running>,
}

struct Running {
    spot: Spot,
    /// Weak, so that the work ends when nobody waits for it.
    work: Option<WeakShared<Work>>,
    cancel: CancellationToken,
}

/// When a [`CompletionAgent`] asks its model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompletionOptions {
    /// The pause in typing that it waits for. The default is 200 ms.
    pub debounce: Duration,
    /// Whether it is on for languages that are not listed. The default is true.
    pub enabled: bool,
    /// On or off by language, such as `markdown`.
    pub languages: BTreeMap<String, bool>,
}

impl Default for CompletionOptions {
    fn default() -> Self {
        Self { debounce: Duration::from_millis(200), enabled: true, languages: BTreeMap::new() }
    }
}

/// Why no model was asked, or why it gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompletionError {
    /// A newer request took this one's place.
    #[error("a newer request superseded this one")]
    Superseded,
    /// Completion is off for this language.
    #[error("completion is off for {0}; it can be switched on in the completion settings")]
    Off(String),
    /// The file is excluded, or outside the workspace. Nothing was sent.
    #[error("{0}")]
    Withheld(String),
    /// The model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A prompt is missing or broken.
    #[error(transparent)]
    Prompt(#[from] PromptError),
}

impl CompletionAgent {
    /// Starts with the default options. `ai` has to have been through [`register`](crate::register).
    pub fn builder(ai: Ai) -> CompletionAgentBuilder {
        CompletionAgentBuilder(Inner {
            cx: Context::new(&ai),
            options: Default::default(),
            source: Default::default(),
            watch: Default::default(),
            state: Default::default(),
        })
    }

    /// What it is and what it uses.
    pub fn spec() -> AgentSpec {
        let spec =
            AgentSpec::new(ID, "Completes code in an editor.").prompt("code-completion-system");
        spec.prompt("code-completion-examples").model(need())
    }

    /// The text to insert at the cursor, with the document's line endings, if there is any.
    ///
    /// Dropping the future cancels the request. Two requests for the same place share one answer.
    pub async fn inline(
        &self,
        request: CompletionRequest,
    ) -> Result<Option<String>, CompletionError> {
        let spot = Spot::of(&request);
        let number = self.supersede(&request);
        let name = self.check(&request).await?;
        let work = {
            let mut state = self.state();
            if let Some(known) = state.cache.get(&request) {
                return Ok(Some(known).filter(|text| !text.is_empty()));
            }
            let same = state.running.as_ref().filter(|running| running.spot == spot);
            match same.and_then(|running| running.work.as_ref()?.upgrade()) {
                Some(work) => work,
                None if same.is_none() && state.count != number => {
                    return Err(CompletionError::Superseded);
                }
                None => self.start(&mut state, spot, request, name),
            }
        };
        Ok(Some(work.await?).filter(|text| !text.is_empty()))
    }

    /// The same suggestion as entries for a menu, for editors that show none inline.
    pub async fn items(
        &self,
        request: CompletionRequest,
    ) -> Result<Vec<CompletionItem>, CompletionError> {
        let suggestion = self.inline(request.clone()).await?;
        Ok(suggestion.map(|suggestion| items::of(&suggestion, &request)).unwrap_or_default())
    }

    /// Cancels what is running for another place, and gives this request its number.
    fn supersede(&self, request: &CompletionRequest) -> u64 {
        let spot = Spot::of(request);
        let mut state = self.state();
        if state.running.as_ref().is_none_or(|running| running.spot != spot) {
            let next = Running { spot, work: None, cancel: CancellationToken::new() };
            if let Some(last) = state.running.replace(next) {
                last.cancel.cancel();
            }
            state.count += 1;
        }
        state.count
    }

    /// The document's name for the model, if it may be sent.
    async fn check(&self, request: &CompletionRequest) -> Result<String, CompletionError> {
        let options = &self.0.options;
        let language = language::canonical(&request.document.language);
        let listed =
            options.languages.iter().find(|(name, _)| language::canonical(name) == language);
        if !listed.map_or(options.enabled, |(_, is_on)| *is_on) {
            return Err(CompletionError::Off(language));
        }
        let Some(path) = &request.document.path else { return Ok("untitled".to_owned()) };
        allowed_name(path, &self.0.cx)
            .await
            .map_err(|error| CompletionError::Withheld(error.to_string()))
    }

    fn start(
        &self,
        state: &mut State,
        spot: Spot,
        request: CompletionRequest,
        name: String,
    ) -> Shared<Work> {
        let cancel =
            state.running.as_ref().map(|running| running.cancel.clone()).unwrap_or_default();
        let agent = self.clone();
        let work = async move {
            let suggestion = cancel.run_until_cancelled(agent.suggest(&request, &name)).await;
            let suggestion = suggestion.ok_or(CompletionError::Superseded)??;
            agent.state().cache.add(spot, suggestion.clone());
            Ok(suggestion)
        };
        let work = work.boxed().shared();
        state.running.iter_mut().for_each(|running| running.work = work.downgrade());
        work
    }

    async fn suggest(
        &self,
        request: &CompletionRequest,
        name: &str,
    ) -> Result<String, CompletionError> {
        let Inner { cx, options, source, watch, .. } = &*self.0;
        let start = Instant::now();
        let pause = if request.is_explicit { Duration::ZERO } else { options.debounce };
        // The request is put together towards the end of the pause, so that this costs no time.
        wait(start, pause.saturating_sub(PREPARING)).await;
        let model = match &request.model {
            Some(chosen) => cx.ai().models().select_from(chosen, &need()).await?,
            None => cx.ai().models().select(ID, &need()).await?,
        };
        let question = Question::new(model, request, name, source.as_deref(), cx).await?;
        wait(start, pause).await;
        let text = question.ask(watch.as_ref()).await?;
        Ok(text.replace('\n', cursor::line_ending(request.sides())))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        ai_support::lock(&self.0.state)
    }
}

/// What a model may know the file as. With no workspace, only the rule for secret files can apply.
pub(crate) async fn allowed_name(path: &Path, cx: &Context) -> Result<String, FileError> {
    match cx.files() {
        Ok(files) => Ok(files.resolve(path).await?.to_string()),
        Err(_) if ai_core::Files::is_secret(path) => {
            Err(FileError::Excluded(path.display().to_string()))
        }
        Err(_) => Ok(path.file_name().unwrap_or_default().to_string_lossy().into_owned()),
    }
}

/// Tokio's timers fire at least a millisecond late, even one that is due.
async fn wait(start: Instant, time: Duration) {
    if let Some(left) = time.checked_sub(start.elapsed() + Duration::from_millis(1)) {
        tokio::time::sleep(left).await;
    }
}

fn need() -> ModelNeed {
    ModelNeed::new(ID).prefer("default/code-completion")
}

impl fmt::Debug for CompletionAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompletionAgent").field("options", &self.0.options).finish_non_exhaustive()
    }
}

/// Builds a [`CompletionAgent`].
#[must_use]
pub struct CompletionAgentBuilder(Inner);

impl CompletionAgentBuilder {
    /// Sets when the model is asked.
    pub fn options(mut self, options: CompletionOptions) -> Self {
        self.0.options = options;
        self
    }

    /// Sets where related code comes from, besides the open documents.
    pub fn context_source(mut self, source: Arc<dyn ContextSource>) -> Self {
        self.0.source = Some(source);
        self
    }

    /// Shows `watch` each event of each reply, such as a download's progress. It must not block.
    pub fn watch(mut self, watch: impl Fn(&ModelEvent) + Send + Sync + 'static) -> Self {
        self.0.watch = Some(Box::new(watch));
        self
    }

    /// Finishes.
    pub fn build(self) -> CompletionAgent {
        CompletionAgent(Arc::new(self.0))
    }
}

impl fmt::Debug for CompletionAgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompletionAgentBuilder").finish_non_exhaustive()
    }
}
