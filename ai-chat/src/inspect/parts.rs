//! Where each part of a request came from.

use std::ops::Range;

use ai_core::{
    Ai, Content, Message, ModelRequest, Origin, PromptSource, RequestPart, ResolvedPrompt, Span,
    text,
};
use serde::Serialize;

/// What providers charge for a picture of a usual size.
const IMAGE_TOKENS: usize = 1100;

ai_support::named_enum! {
    /// What a [`ContextPart`] of a request is.
    pub enum ContextPartKind {
        /// A tool's description and schema.
        Tool = "tool",
        /// Text of a prompt.
        Template = "template",
        /// The value of a variable in a prompt.
        Variable = "variable",
        /// A made-up turn for a small model.
        Example = "example",
        /// What the user wrote.
        Message = "message",
        /// A text or picture that goes with a message.
        Attachment = "attachment",
        /// What Oriel added to a message.
        Note = "note",
        /// What the model said.
        Reply = "reply",
        /// What a tool gave.
        Result = "result",
    }
}

/// A part of a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContextPart {
    /// Where in the request it is.
    pub place: RequestPart,
    /// What it is.
    pub kind: ContextPartKind,
    /// The name of its tool, variable or attachment.
    pub name: Option<String>,
    /// The template that put it there.
    pub source: Option<PromptSource>,
    /// The line in that template, from 1.
    pub line: Option<usize>,
    /// All of that in words.
    pub origin: String,
    /// Its text.
    pub text: String,
    /// Its size, as an [estimate](text::estimate_tokens).
    pub tokens: usize,
}

pub(super) fn of(
    request: &ModelRequest,
    examples: usize,
    rendered: &[ResolvedPrompt],
    ai: &Ai,
) -> Vec<ContextPart> {
    let mut parts = Vec::new();
    for (place, text) in request.texts() {
        let (kind, name, is_image) = classify(request, &place, &text, examples);
        let spans = spans_in(&text, kind, rendered);
        let mut add =
            |kind: ContextPartKind, name: Option<String>, span: Option<&Span>, text: &str| {
                let (source, line) = span.map(|span| (span.source.clone(), span.line)).unzip();
                let about = name
                    .as_ref()
                    .filter(|_| kind == ContextPartKind::Variable)
                    .and_then(|name| ai.variable(name));
                let words = [
                    Some(kind.to_string()),
                    name.clone(),
                    about.map(|it| format!("({})", it.description())),
                    span.map(|it| format!("from {}:{}", it.source, it.line)),
                ];
                let origin = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
                let tokens = if is_image { IMAGE_TOKENS } else { text::estimate_tokens(text) };
                parts.push(ContextPart {
                    place: place.clone(),
                    kind,
                    name,
                    source,
                    line,
                    origin,
                    text: text.to_owned(),
                    tokens,
                });
            };
        if place != RequestPart::System {
            add(kind, name, spans.first(), &text);
            continue;
        }
        for (range, span) in runs(&text, &spans) {
            match span.map(|span| &span.origin) {
                Some(Origin::Variable(name)) => {
                    add(ContextPartKind::Variable, Some(name.clone()), span, &text[range])
                }
                _ => add(ContextPartKind::Template, None, span, &text[range]),
            }
        }
    }
    parts
}

/// The file and line, or the variable, that wrote the byte `offset` of a part of `request`.
pub(super) fn origin(
    request: &ModelRequest,
    place: &RequestPart,
    offset: usize,
    rendered: &[ResolvedPrompt],
) -> Option<String> {
    let (_, text) = request.texts().find(|(other, _)| other == place)?;
    let spans = spans_in(&text, classify(request, place, &text, 0).0, rendered);
    let span = spans
        .iter()
        .rfind(|span| span.range.start <= offset)
        .filter(|span| offset <= span.range.end + 2)?;
    let lines = text[span.range.start..offset.min(span.range.end)].matches('\n').count();
    Some(match &span.origin {
        Origin::Variable(name) => {
            format!("line {} of the variable {name}, from {}:{}", lines + 1, span.source, span.line)
        }
        _ => format!("{}:{}", span.source, span.line + lines),
    })
}

/// Its kind, its name, and whether it is a picture.
fn classify(
    request: &ModelRequest,
    place: &RequestPart,
    text: &str,
    examples: usize,
) -> (ContextPartKind, Option<String>, bool) {
    let (at, piece) = match place {
        RequestPart::Tool(at) => {
            return (
                ContextPartKind::Tool,
                request.tools.get(*at).map(|it| it.name.clone()),
                false,
            );
        }
        RequestPart::Message(at, _) if *at < examples => {
            return (ContextPartKind::Example, None, false);
        }
        RequestPart::Message(at, piece) => (*at, *piece),
        _ => return (ContextPartKind::Template, None, false),
    };
    let attached =
        text.strip_prefix("<attachment name=\"").and_then(|rest| rest.split_once("\">\n"));
    match (request.messages.get(at), attached) {
        (Some(Message::Tool(result)), _) => {
            (ContextPartKind::Result, Some(result.name.clone()), false)
        }
        (Some(Message::Assistant(_)), _) => (ContextPartKind::Reply, None, false),
        (Some(Message::User(content)), _)
            if matches!(content.get(piece), Some(Content::Image(_))) =>
        {
            (ContextPartKind::Attachment, Some("picture".to_owned()), true)
        }
        (_, Some((name, _))) => (ContextPartKind::Attachment, Some(name.to_owned()), false),
        _ if text.starts_with("<note>\n") => (ContextPartKind::Note, None, false),
        _ => (ContextPartKind::Message, None, false),
    }
}

/// The spans of those prompts that `text` holds, in order and with their places in it.
fn spans_in(text: &str, kind: ContextPartKind, rendered: &[ResolvedPrompt]) -> Vec<Span> {
    // A file that was read may quote a prompt.
    if !matches!(
        kind,
        ContextPartKind::Template
            | ContextPartKind::Tool
            | ContextPartKind::Note
            | ContextPartKind::Message
    ) {
        return Vec::new();
    }
    let mut found: Vec<_> =
        rendered.iter().filter_map(|prompt| Some((text.find(&prompt.text)?, prompt))).collect();
    found.sort_by_key(|(at, prompt)| (*at, std::cmp::Reverse(prompt.text.len())));
    let mut spans: Vec<Span> = Vec::new();
    for (at, prompt) in found {
        if spans.last().is_none_or(|last| last.range.end <= at) {
            spans.extend(prompt.spans.iter().cloned().map(|mut span| {
                span.range = at + span.range.start..at + span.range.end;
                span
            }));
        }
    }
    spans
}

/// All of `text`, cut where its template changes and around each variable.
fn runs<'a>(text: &str, spans: &'a [Span]) -> Vec<(Range<usize>, Option<&'a Span>)> {
    let is_text = |span: &Span| !matches!(span.origin, Origin::Variable(_));
    let mut runs = Vec::<(Range<usize>, Option<&Span>)>::new();
    let mut end = 0;
    let mut add = |range: Range<usize>, span: Option<&'a Span>| match runs.last_mut() {
        _ if range.is_empty() => {}
        Some((last, before))
            if text[range.clone()].trim().is_empty()
                || before
                    .zip(span)
                    .is_some_and(|(a, b)| a.source == b.source && is_text(a) && is_text(b)) =>
        {
            last.end = range.end
        }
        _ => runs.push((range, span)),
    };
    for span in spans {
        add(end..span.range.start, None);
        add(span.range.clone(), Some(span));
        end = span.range.end;
    }
    add(end..text.len(), None);
    runs
}
