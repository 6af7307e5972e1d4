//! The `fetch_url` and `web_search` tools.

mod address;
mod fetch;
mod page;
mod search;

use std::fmt;

pub use address::is_public;
use ai_core::AiBuilder;
pub use ai_http::HttpOptions;

/// How the web tools reach the web.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WebOptions {
    /// The proxy.
    pub http: HttpOptions,
    /// Hosts that may be fetched though their addresses are private, as `host` or `host:port`.
    pub allow_private: Vec<String>,
    /// Without this, `web_search` is not offered.
    pub search: Option<SearchEngine>,
}

/// A search service.
#[derive(Clone)]
#[non_exhaustive]
pub enum SearchEngine {
    /// A SearXNG instance with its JSON format switched on.
    Searxng {
        /// What comes before `/search`.
        url: String,
    },
    /// Brave's search API.
    Brave {
        /// What comes before `/web/search`; usually [`SearchEngine::BRAVE_URL`].
        url: String,
        /// The subscription token.
        api_key: String,
    },
}

impl SearchEngine {
    /// Where Brave's API is.
    pub const BRAVE_URL: &str = "https://api.search.brave.com/res/v1";
}

impl fmt::Debug for SearchEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Searxng { .. } => "Searxng",
            Self::Brave { .. } => "Brave",
        })
    }
}

/// Adds `fetch_url` and, if an engine is set, `web_search`.
pub fn register(ai: AiBuilder, options: WebOptions) -> AiBuilder {
    let search =
        options.search.clone().map(|engine| search::WebSearch::new(engine, options.http.clone()));
    let ai = ai.tool(fetch::FetchUrl(options.into()));
    match search {
        Some(search) => ai.tool(search),
        None => ai,
    }
}
