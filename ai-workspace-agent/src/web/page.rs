//! Turns a fetched body into text for a model.

use ai_core::{ToolError, text};

/// The converter recurses, so a page that nests without end would overflow the stack.
const MAX_NESTING: usize = 2000;
const STACK_BYTES: usize = 256 << 20;
const SKIPPED: &[&str] = &["script", "style", "noscript", "template", "svg", "iframe", "head"];
/// Elements that need no end tag and cannot hold themselves.
const FLAT: &[&str] = &[
    "a", "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link",
    "meta", "option", "p", "path", "source", "td", "th", "tr", "track", "wbr",
];

pub(super) fn to_text(body: &[u8], content_type: &str) -> Result<String, ToolError> {
    let start = String::from_utf8_lossy(&body[..body.len().min(1024)]).to_lowercase();
    let is_html =
        content_type.contains("html") || content_type.is_empty() && start.contains("<html");
    let charset = |text: &str| {
        let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
        encoding_rs::Encoding::for_label(
            label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes(),
        )
    };
    let text = match charset(content_type).or_else(|| charset(&start).filter(|_| is_html)) {
        Some(encoding) => encoding.decode(body).0.into_owned(),
        None => {
            let file = text::decode(body).filter(|_| !body.starts_with(b"%PDF"));
            file.ok_or_else(|| ToolError::new(format!("the page is not text, but {content_type}")))?
                .text
        }
    };
    if is_html { to_markdown(text) } else { Ok(text) }
}

pub(super) fn to_markdown(html: String) -> Result<String, ToolError> {
    if nesting(&html) > MAX_NESTING {
        return Err(ToolError::new(
            "the page's elements nest more than 2,000 deep, so it is not converted",
        ));
    }
    let convert =
        move || htmd::HtmlToMarkdown::builder().skip_tags(SKIPPED.to_vec()).build().convert(&html);
    let converted = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(convert)?.join();
    Ok(converted.map_err(|_| ToolError::new("the page could not be converted"))??)
}

/// An upper bound: an end tag counts only when it closes the innermost open element of its name.
fn nesting(html: &str) -> usize {
    let mut open = Vec::new();
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let name = tag
            .trim_start_matches('/')
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default();
        if name.is_empty() || FLAT.iter().any(|flat| flat.eq_ignore_ascii_case(name)) {
            continue;
        } else if !tag.starts_with('/') {
            open.push(name);
        } else if let Some(at) = open.iter().rposition(|open| open.eq_ignore_ascii_case(name)) {
            open.truncate(at);
        }
        deepest = deepest.max(open.len());
        if deepest > MAX_NESTING {
            break;
        }
    }
    deepest
}
