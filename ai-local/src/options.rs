//! The provider's options.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use ai_core::ModelSettings;
use ai_http::HttpOptions;

/// The settings of a [`LocalProvider`](crate::LocalProvider).
#[derive(Clone)]
#[non_exhaustive]
pub struct LocalOptions {
    /// The provider's name; `local` by default.
    pub name: String,
    /// The hub to download from; `https://huggingface.co` by default.
    pub hub_url: String,
    /// A token for private and gated models. It goes to the hub alone, not to where that redirects.
    pub hub_token: Option<String>,
    /// How to reach the hub. Redirects are always followed.
    pub http: HttpOptions,
    /// Fail instead of downloading.
    pub offline: bool,
    /// What the user states about models, by model name.
    pub models: BTreeMap<String, ModelSettings>,
    /// The ways of saving time that are in use; all of them by default.
    pub shortcuts: Shortcuts,
    pub(crate) cache_dir: PathBuf,
}

impl LocalOptions {
    /// The defaults, with quantised models kept in `cache_dir`. Processes may share that folder.
    pub fn new(cache_dir: impl Into<PathBuf>) -> Self {
        Self {
            name: "local".to_owned(),
            hub_url: "https://huggingface.co".to_owned(),
            hub_token: None,
            http: HttpOptions::default(),
            offline: false,
            models: BTreeMap::new(),
            shortcuts: Shortcuts { batches: true, drafts: true, saved_prompts: true },
            cache_dir: cache_dir.into(),
        }
    }
}

impl fmt::Debug for LocalOptions {
    // The token is a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalOptions")
            .field("name", &self.name)
            .field("cache_dir", &self.cache_dir)
            .field("offline", &self.offline)
            .finish_non_exhaustive()
    }
}

/// Ways of saving time. None of them changes a reply.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shortcuts {
    /// Read many tokens in one pass: those of a prompt, and those that a schema leaves no choice about.
    pub batches: bool,
    /// Guess the next tokens from the conversation, and check the guess in one pass.
    pub drafts: bool,
    /// Keep the system prompt, tools and examples in the cache folder, as the model read them.
    pub saved_prompts: bool,
}
