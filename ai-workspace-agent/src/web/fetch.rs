use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{Action, Context, Tool, ToolError, async_trait, text};
use ai_http::{HttpClient, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use super::{WebOptions, is_public, page};

const MAX_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(45);

pub(super) struct FetchUrl(pub(super) Arc<WebOptions>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    url: String,
    /// Where to go on in a long page.
    offset: Option<usize>,
}

#[async_trait]
impl Tool for FetchUrl {
    type Input = Input;

    fn name(&self) -> &str {
        "fetch_url"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-fetch_url.prompttemplate")
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let url = Url::parse(input.url.trim())
            .map_err(|error| ToolError::new(format!("that is no URL: {error}")))?;
        let options = self.0.clone();
        let max_bytes = cx.output_limit();
        // No look-up yet: that alone would tell the name to a server.
        Ok(Action::network(format!("Fetch {url}"), host(&url)?.to_string(), async move {
            let fetched = tokio::time::timeout(TIME_LIMIT, fetch(&options, url)).await;
            let text =
                fetched.map_err(|_| ToolError::new("the page did not arrive within 45 s"))??;
            let rest = &text[text.floor_char_boundary(input.offset.unwrap_or(0))..];
            let shown = &rest[..rest.floor_char_boundary(max_bytes)];
            let next = text.len() - rest.len() + shown.len();
            let more = format!("\n[{next} of {} bytes. Read on with offset {next}.]", text.len());
            Ok([shown, if next < text.len() { &more } else { "" }].concat().into())
        }))
    }
}

fn host(url: &Url) -> Result<Host<&str>, ToolError> {
    let host = url.host().filter(|_| matches!(url.scheme(), "http" | "https"));
    host.ok_or_else(|| {
        ToolError::new(format!("{} is not an http or https URL", text::clip(url.as_str(), 200)))
    })
}

async fn fetch(options: &WebOptions, mut url: Url) -> Result<String, ToolError> {
    for _ in 0..=MAX_REDIRECTS {
        let mut response = get(options, &url).await?;
        match (response.status(), response.header("location")) {
            (301 | 302 | 303 | 307 | 308, Some(location)) => url = url.join(location)?,
            (200..=299, _) => {
                let content_type =
                    response.header("content-type").unwrap_or_default().to_lowercase();
                let body = response.body(MAX_BYTES).await?;
                let note = if body.len() == MAX_BYTES {
                    "\n[Only the first 4 MiB were fetched.]"
                } else {
                    ""
                };
                return ai_support::blocking(move || {
                    Ok(page::to_text(&body, &content_type)? + note)
                })
                .await;
            }
            (status, _) => {
                return Err(ToolError::new(format!("{url} answered with status {status}")));
            }
        }
    }
    Err(ToolError::new("the page redirects too often"))
}

/// Connects only to the addresses that were checked, so a second look-up cannot lead elsewhere.
async fn get(options: &WebOptions, url: &Url) -> Result<Response, ToolError> {
    let host = host(url)?;
    let port = url.port_or_known_default().unwrap_or(0);
    let addresses: Vec<SocketAddr> = match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) => match tokio::net::lookup_host((name, port)).await {
            Ok(addresses) => addresses.collect(),
            // Behind a proxy, this machine may not know outside names.
            Err(_) if options.http.proxy.is_some() => Vec::new(),
            Err(error) => return Err(ToolError::new(format!("cannot look up {name}: {error}"))),
        },
    };
    let name = host.to_string();
    let with_port = format!("{host}:{port}");
    let is_listed =
        |it: &String| it.eq_ignore_ascii_case(&name) || it.eq_ignore_ascii_case(&with_port);
    if !addresses.iter().all(|address| is_public(address.ip()))
        && !options.allow_private.iter().any(is_listed)
    {
        return Err(ToolError::new(format!(
            "{with_port} is a private address, so it is refused. The user can list it in web.allow_private"
        )));
    }
    let mut http = options.http.clone();
    http.pinned = Some((name, addresses));
    let accept =
        [("accept".to_owned(), "text/markdown, text/html, text/plain, */*;q=0.5".to_owned())];
    Ok(HttpClient::new(http).get(url.as_str(), &accept).await?)
}
