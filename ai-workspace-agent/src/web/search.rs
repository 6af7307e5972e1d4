use std::fmt::Write;
use std::time::Duration;

use ai_core::{Action, Context, Tool, ToolError, async_trait, text};
use ai_http::{HttpClient, HttpOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{SearchEngine, page};

const MAX_RESULTS: usize = 8;
const MAX_BYTES: usize = 4 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct WebSearch {
    engine: SearchEngine,
    client: HttpClient,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    query: String,
}

impl WebSearch {
    pub(super) fn new(engine: SearchEngine, http: HttpOptions) -> Self {
        Self { engine, client: HttpClient::new(http) }
    }
}

#[async_trait]
impl Tool for WebSearch {
    type Input = Input;

    fn name(&self) -> &str {
        "web_search"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-web_search.prompttemplate")
    }

    async fn prepare(&self, Input { query }: Input, _: &Context) -> Result<Action, ToolError> {
        let mut headers = vec![("accept".to_owned(), "application/json".to_owned())];
        let (base, path, option, remedy) = match &self.engine {
            SearchEngine::Searxng { url } => {
                (url, "search", ("format", "json"), "its JSON format may be off")
            }
            SearchEngine::Brave { url, api_key } => {
                headers.push(("x-subscription-token".to_owned(), api_key.trim().to_owned()));
                (
                    url,
                    "web/search",
                    ("text_decorations", "false"),
                    "the key or its quota may be at fault",
                )
            }
        };
        let url = Url::parse_with_params(
            &format!("{}/{path}", base.trim_end_matches('/')),
            [("q", &*query), option],
        )?;
        let client = self.client.clone();
        let host = url.host_str().unwrap_or_default().to_owned();
        Ok(Action::network(
            format!("Search the web for {}", text::clip(&query, 200)),
            host,
            async move {
                let search = async {
                    let mut response = client.get(url.as_str(), &headers).await?;
                    if !response.is_success() {
                        return Err(ToolError::new(format!(
                            "the search service answered {}; {remedy}",
                            response.status()
                        )));
                    }
                    Ok(serde_json::from_slice::<Value>(&response.body(MAX_BYTES).await?)?)
                };
                let reply = tokio::time::timeout(TIME_LIMIT, search).await;
                let reply = reply.map_err(|_| {
                    ToolError::new("the search service did not answer within 30 s")
                })??;
                ai_support::blocking(move || Ok(list(&reply).into())).await
            },
        ))
    }
}

fn list(reply: &Value) -> String {
    let results = reply["results"].as_array().or(reply["web"]["results"].as_array());
    let mut out = String::new();
    for result in results.into_iter().flatten().take(MAX_RESULTS) {
        let field = |name: &str| text::clip(result[name].as_str().unwrap_or_default(), 600);
        // Brave's snippets are HTML; SearXNG's are text.
        let description = page::to_markdown(field("description").into_owned()).unwrap_or_default();
        _ = writeln!(
            out,
            "{}\n{}\n{}{description}\n",
            field("title"),
            field("url"),
            field("content")
        );
    }
    if out.is_empty() { "No results.".to_owned() } else { out }
}
