//! The code index, and what the other parts get from it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ai_code_completion::{ContextSource, Snippet};
use ai_core::{AgentSpec, Ai, AiBuilder, Context, async_trait};
use ai_index::{CodeIndex, IndexOptions, IndexWatcher, SearchRequest};

use crate::doctor::finding;
use crate::{Finding, Health, Settings};

const SNIPPETS: usize = 3;
const SNIPPET_LINES: usize = 16;
const SNIPPET_BYTES: usize = 600;

#[derive(Clone, Debug)]
pub(crate) struct Search {
    pub(crate) index: Option<CodeIndex>,
    /// For a check, which must not cost money.
    by_words: IndexOptions,
    watcher: Arc<OnceLock<IndexWatcher>>,
}

impl Search {
    pub(crate) fn new(settings: &Settings) -> Self {
        let given = &settings.values.index;
        let mut options = IndexOptions::default();
        options.cache = settings.places.as_ref().map(|(folders, _)| folders.cache.join("index"));
        options.max_files = given.max_files.map_or(options.max_files, |max| max.get() as usize);
        options.max_bytes =
            given.max_megabytes.map_or(options.max_bytes, |max| u64::from(max.get()) << 20);
        options.describe = given.describe && settings.is_enabled("index");
        options.embeddings = given.embeddings.clone().filter(|_| settings.is_enabled(""));
        let mut by_words = options.clone();
        by_words.describe = false;
        by_words.embeddings = None;
        let index = (given.enabled != Some(false)).then(|| CodeIndex::new(options));
        Self { index, by_words, watcher: Arc::default() }
    }

    pub(crate) fn register(&self, ai: AiBuilder) -> AiBuilder {
        match &self.index {
            Some(index) => ai_index::register(ai, index),
            None => ai,
        }
    }

    pub(crate) fn spec(&self) -> Option<AgentSpec> {
        self.index.as_ref().map(|_| CodeIndex::spec())
    }

    pub(crate) fn source(&self) -> Option<Arc<dyn ContextSource>> {
        Some(Arc::new(Related(self.index.clone()?)))
    }

    pub(crate) async fn check(&self, ai: &Ai) -> Finding {
        if self.index.is_none() {
            return finding("index", Health::Ok, "it is switched off");
        }
        match CodeIndex::new(self.by_words.clone()).update(&Context::new(ai)).await {
            Ok(status) if status.notes.is_empty() => finding(
                "index",
                Health::Ok,
                format!("{} files in {} chunks", status.files, status.chunks),
            ),
            Ok(status) => finding("index", Health::Warning, status.notes.join("; ")),
            Err(error) => finding("index", Health::Warning, error),
        }
    }

    pub(crate) fn watch(&self, ai: &Ai) {
        if let Some(index) = self.index.as_ref().filter(|_| ai.files().is_ok()) {
            self.watcher.get_or_init(|| index.watch(&Context::new(ai)));
        }
    }
}

struct Related(CodeIndex);

#[async_trait]
impl ContextSource for Related {
    async fn find(&self, names: &[&str], current: Option<&Path>, cx: &Context) -> Vec<Snippet> {
        let mut request = SearchRequest::from(names.join(" "));
        request.limit = SNIPPETS;
        if let (Some(current), Ok(files)) = (current, cx.files()) {
            request.except = files.resolve(current).await.ok();
        }
        let hits = self.0.search_now(request, cx).await.unwrap_or_default();
        let snippet = |hit: &ai_index::Hit| {
            Snippet::new(hit.path.name(), hit.excerpt(SNIPPET_LINES, SNIPPET_BYTES).text)
        };
        hits.iter().map(snippet).collect()
    }
}
