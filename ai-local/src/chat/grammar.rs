//! The grammar that holds calls and JSON answers to their schemas.

use std::sync::Arc;

use ai_core::{Message, ModelError, ModelErrorKind, ModelRequest, ToolChoice, ToolSpec};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use super::calls::{self, CallSyntax};
use super::vocabulary::Vocabulary;
use crate::Result;
use crate::job::internal;
use crate::network::Architecture;

/// Without a limit, a small model may list the same call until it runs out of tokens.
const MAX_CALLS: usize = 4;

/// Compiles grammars for one vocabulary.
pub(crate) struct Grammars {
    vocabulary: Arc<Vocabulary>,
    syntax: CallSyntax,
    /// Indexing the vocabulary takes a moment that plain chat need not spend.
    factory: Option<ParserFactory>,
}

/// What a reply has to keep to.
pub(crate) enum Rule {
    /// Any text.
    Free,
    /// Any text, but no call: the request has tools and forbids their use.
    NoCalls,
    /// Any text; once that opens a call, the rest has to match. SmolLM3 often leaves the tags out, so
    /// a reply that starts with one of `heads` opens a call too.
    CallsMatch { matcher: Matcher, heads: Vec<String>, follows_result: bool },
    /// All of it has to match. It may be calls only if it starts as calls.
    Matches(Matcher),
}

impl Grammars {
    pub(crate) fn new(vocabulary: Arc<Vocabulary>, architecture: Architecture) -> Self {
        Self { vocabulary, syntax: CallSyntax::of(architecture), factory: None }
    }

    pub(crate) fn rule(&mut self, request: &ModelRequest) -> Result<Rule> {
        let required = request.tool_choice == ToolChoice::Required;
        if required && request.tools.is_empty() {
            let message = "the request requires a tool call but offers no tool";
            return Err(ModelError::new(ModelErrorKind::BadRequest, message)
                .with_remedy("Offer a tool, or let the model answer in text."));
        }
        let callable: Vec<_> =
            request.tools.iter().filter(|tool| tool.accepted().is_some()).collect();
        let may_call = !callable.is_empty() && request.tool_choice != ToolChoice::None;
        let calls = may_call.then(|| calls_grammar(self.syntax, &callable));
        let answer = request.output_schema.as_ref().filter(|_| !required);
        let answer =
            answer.map(|schema| format!("answer: {}", json_grammar(schema.clone(), false)));
        Ok(match (calls, answer) {
            (None, None) if request.tools.is_empty() => Rule::Free,
            (None, None) => Rule::NoCalls,
            (None, Some(answer)) => {
                Rule::Matches(self.compile(format!("start: answer\n{answer}"))?)
            }
            (Some(calls), Some(answer)) => {
                Rule::Matches(self.compile(format!("start: answer | calls\n{answer}\n{calls}"))?)
            }
            (Some(calls), None) if required => {
                Rule::Matches(self.compile(format!("start: calls\n{calls}"))?)
            }
            (Some(calls), None) => Rule::CallsMatch {
                matcher: self.compile(format!("start: calls | call\n{calls}"))?,
                heads: callable.iter().map(|tool| calls::head(&tool.name)).collect(),
                follows_result: matches!(request.messages.last(), Some(Message::Tool(_))),
            },
        })
    }

    fn compile(&mut self, lark: String) -> Result<Matcher> {
        let factory = match &mut self.factory {
            Some(factory) => factory,
            empty => empty.insert(factory(self.vocabulary.clone())?),
        };
        let parser = factory.create_parser(TopLevelGrammar::from_lark(lark)).map_err(|error| {
            let cause = error.to_string();
            let cause = ai_core::text::clip(cause.lines().next().unwrap_or_default(), 300);
            let message = format!("a JSON schema of the request cannot be enforced: {cause}");
            ModelError::new(ModelErrorKind::BadRequest, message)
                .with_remedy("Simplify the schema, or use another model.")
        })?;
        Ok(Matcher::new(Ok(parser)))
    }
}

fn calls_grammar(syntax: CallSyntax, tools: &[&ToolSpec]) -> String {
    let [open, between, close] = [syntax.open, syntax.between, syntax.close].map(Value::from);
    let more = MAX_CALLS - 1;
    let mut lark = format!("calls: {open} call ({between} call){{0,{more}}} {close}\n");
    let mut options = Vec::new();
    for (index, tool) in tools.iter().enumerate() {
        let head = calls::head(&tool.name) + r#", "arguments": "#;
        options.push(format!(r#"{} arguments_{index} "}}""#, Value::from(head)));
        let mut schema = tool.accepted().and_then(Value::as_object).cloned().unwrap_or_default();
        schema.insert("type".to_owned(), "object".into());
        // A tool checks its own arguments, so one exotic keyword need not put every tool out of use.
        lark += &format!("arguments_{index}: {}\n", json_grammar(schema.into(), true));
    }
    lark + "call: " + &options.join(" | ")
}

/// If `lenient`, keywords that llguidance cannot enforce are passed over instead of refused.
fn json_grammar(schema: Value, lenient: bool) -> String {
    let mut schema = if schema.is_boolean() { json!({ "allOf": [schema] }) } else { schema };
    let takes_nothing =
        lenient && schema["properties"].as_object().is_some_and(|all| all.is_empty());
    close_objects(&mut schema, takes_nothing);
    if let Some(schema) = schema.as_object_mut() {
        // Fixed spacing is forced instead of sampled, and leaves no room for endless blanks.
        let options = json!({
            "item_separator": ", ",
            "key_separator": ": ",
            "whitespace_flexible": false,
            "coerce_one_of": lenient,
            "lenient": lenient,
        });
        schema.insert("x-guidance".to_owned(), options);
    }
    format!("%json {schema}")
}

/// Forbids unlisted properties wherever the schema is silent on them, as small models invent some.
fn close_objects(schema: &mut Value, even_if_empty: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    let others = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties", "minProperties"];
    let composed = others.iter().any(|key| schema.contains_key(*key));
    if let Some(properties) = schema.get("properties").and_then(Value::as_object) {
        let listed = |name: &Value| name.as_str().is_some_and(|name| properties.contains_key(name));
        let mut required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        if composed || !required.all(listed) {
            return;
        }
        if even_if_empty || !properties.is_empty() {
            schema.entry("additionalProperties").or_insert(false.into());
        }
    }
    for (key, value) in schema {
        let inner: Vec<_> = match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().collect(),
            ("anyOf" | "prefixItems", Value::Array(options)) => options.iter_mut().collect(),
            ("items" | "additionalProperties", value) => vec![value],
            _ => continue,
        };
        inner.into_iter().for_each(|inner| close_objects(inner, false));
    }
}

fn factory(vocabulary: Arc<Vocabulary>) -> Result<ParserFactory> {
    let info = TokRxInfo::new(vocabulary.pieces().len() as u32, vocabulary.turn_end);
    let trie = TokTrie::from(&info, vocabulary.pieces());
    let tokens: TokEnv = Arc::new(Tokens { vocabulary, trie });
    let mut factory = ParserFactory::new_simple(&tokens).map_err(internal)?;
    factory.quiet().limits_mut().verbose_errors = false;
    Ok(factory)
}

/// The vocabulary as llguidance sees it.
struct Tokens {
    vocabulary: Arc<Vocabulary>,
    trie: TokTrie,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    /// Only what the grammar forces comes through here, so tags are meant as tags.
    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            self.vocabulary
                .markup(text)
                .unwrap_or_else(|_| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}
