//! A conversation as the tokens that a model reads.

use ai_core::{AssistantMessage, Message, ModelRequest, ToolResult, ToolSpec, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::calls::{CallSyntax, spaced_json};
use super::vocabulary::{Encoder, THINK, THINK_END, Vocabulary};
use crate::Result;
use crate::job::internal;
use crate::network::Architecture;

const SMOLLM2_TOOLS: &str = include_str!("../../prompts/smollm2-tools.md");
const SMOLLM3_SYSTEM: &str = include_str!("../../prompts/smollm3-system.md");
const SMOLLM3_TOOLS: &str = include_str!("../../prompts/smollm3-tools.md");
const TOOL_RESULT: &str = include_str!("../../prompts/tool-result.md");
const TOOL_ERROR: &str = include_str!("../../prompts/tool-error.md");
const REMINDER: &str = include_str!("../../prompts/reminder.md");

/// Over this many bytes of tool results a small model loses sight of the request, and reads the same
/// file again. So the request is repeated after them.
const LONG_RESULTS: usize = 1000;
const MAX_REMINDER_BYTES: usize = 400;

/// ChatML, in one model's dialect.
#[derive(Clone, Copy)]
pub(crate) struct Format<'a> {
    pub(super) vocabulary: &'a Vocabulary,
    pub(super) architecture: Architecture,
    pub(crate) thinking: bool,
}

pub(crate) struct Prompt {
    pub(crate) tokens: Vec<u32>,
    /// How many of them are the system prompt, tools and examples, which other conversations share.
    pub(crate) opening: usize,
}

/// The tokens of a reply, kept as its provider data when encoding its text would give others.
///
/// A model can spell the same text in several ways. Replaying the spelling that it chose keeps the
/// KV cache valid past the reply.
#[derive(Serialize, Deserialize)]
struct Spelling {
    tokens: Vec<u32>,
    /// A checksum of the usual tokens, which tells if the message or the tokenizer has changed.
    instead_of: u32,
}

impl<'a> Format<'a> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, architecture: Architecture, think: bool) -> Self {
        let can_think =
            architecture == Architecture::SmolLm3 && vocabulary.tag(THINK_END).is_some();
        Self { vocabulary, architecture, thinking: think && can_think }
    }

    /// The whole prompt, up to where the model starts to write.
    pub(crate) fn prompt(&self, request: &ModelRequest) -> Result<Prompt> {
        let mut out = self.vocabulary.encoder();
        self.system(&mut out, request)?;
        let both_results =
            |a: &Message, b: &Message| matches!((a, b), (Message::Tool(_), Message::Tool(_)));
        let mut asked = None;
        let (mut opening, mut done) = (out.len(), 0);
        for messages in request.messages.chunk_by(both_results) {
            let by_model = matches!(messages, [Message::Assistant(_)]);
            self.open_turn(&mut out, if by_model { "assistant" } else { "user" })?;
            for (index, message) in messages.iter().enumerate() {
                out.text(if index == 0 { "" } else { "\n" });
                match message {
                    Message::Assistant(reply) => self.earlier_reply(&mut out, reply)?,
                    Message::Tool(result) => tool_result(&mut out, result)?,
                    _ => out.text(&message.text()),
                }
            }
            match (messages, asked) {
                ([message @ Message::User(_)], _) => asked = Some(message),
                ([Message::Tool(_), ..], Some(asked)) => remind(&mut out, messages, asked)?,
                _ => {}
            }
            self.close_turn(&mut out)?;
            done += messages.len();
            if done <= request.examples {
                opening = out.len();
            }
        }
        self.open_turn(&mut out, "assistant")?;
        out.markup(self.reply_opening())?;
        Ok(Prompt { tokens: out.finish()?, opening })
    }

    /// What to keep with `reply` so that it is replayed as `written`, if that takes anything.
    pub(super) fn provider_data(
        &self,
        reply: &AssistantMessage,
        written: &[u32],
    ) -> Result<Option<Value>> {
        let usual = self.usual_tokens(reply)?;
        let spelling = Spelling { tokens: written.to_vec(), instead_of: checksum(&usual) };
        (usual != written).then(|| serde_json::to_value(spelling).map_err(internal)).transpose()
    }

    fn open_turn(&self, out: &mut Encoder, role: &str) -> Result<()> {
        out.tokens(&[self.vocabulary.turn_start])?;
        out.text(role);
        out.markup("\n")
    }

    fn close_turn(&self, out: &mut Encoder) -> Result<()> {
        out.tokens(&[self.vocabulary.turn_end])?;
        out.markup("\n")
    }

    /// SmolLM3 is told whether to think by a thought that is left open, or closed empty.
    fn reply_opening(&self) -> &'static str {
        match self.architecture {
            Architecture::Llama => "",
            Architecture::SmolLm3 if self.thinking => THINK,
            Architecture::SmolLm3 => "<think>\n\n</think>\n",
        }
    }

    fn system(&self, out: &mut Encoder, request: &ModelRequest) -> Result<()> {
        let system = request.system.trim_end();
        let smollm3 = self.architecture == Architecture::SmolLm3;
        if !smollm3 && system.is_empty() && request.tools.is_empty() {
            return Ok(());
        }
        self.open_turn(out, "system")?;
        if smollm3 {
            let mode = if self.thinking { "/think" } else { "/no_think" };
            out.template(SMOLLM3_SYSTEM, &[("{{mode}}", mode), ("{{system}}", system)])?;
        } else {
            out.text(system);
        }
        if !request.tools.is_empty() {
            out.text(if system.is_empty() { "" } else { "\n\n" });
            let tools: Vec<_> = request.tools.iter().map(describe).collect::<Result<_>>()?;
            let template = if smollm3 { SMOLLM3_TOOLS } else { SMOLLM2_TOOLS };
            out.template(template, &[("{{tools}}", &tools.join("\n"))])?;
        }
        self.close_turn(out)
    }

    fn earlier_reply(&self, out: &mut Encoder, reply: &AssistantMessage) -> Result<()> {
        let usual = self.usual_tokens(reply)?;
        let spelling =
            reply.provider_data.as_ref().and_then(|data| Spelling::deserialize(data).ok());
        let spelling = spelling.filter(|Spelling { tokens, instead_of }| {
            *instead_of == checksum(&usual) && tokens.iter().all(|id| self.vocabulary.is_text(*id))
        });
        out.markup(self.reply_opening())?;
        out.tokens(&spelling.map_or(usual, |spelling| spelling.tokens))
    }

    /// The tokens of `reply` after its opening.
    fn usual_tokens(&self, reply: &AssistantMessage) -> Result<Vec<u32>> {
        let mut out = self.vocabulary.encoder();
        if self.thinking {
            out.text(&reply.reasoning);
            out.markup("</think>\n")?;
        }
        out.text(&reply.text);
        let syntax = CallSyntax::of(self.architecture);
        for (index, call) in reply.tool_calls.iter().enumerate() {
            out.markup(if index == 0 { syntax.open } else { syntax.between })?;
            out.text(&spaced_json(&json!({ "name": call.name, "arguments": call.arguments }))?);
        }
        if !reply.tool_calls.is_empty() {
            out.markup(syntax.close)?;
        }
        out.finish()
    }
}

fn describe(tool: &ToolSpec) -> Result<String> {
    let ToolSpec { name, description, parameters, .. } = tool;
    spaced_json(&json!({ "name": name, "description": description, "parameters": parameters }))
}

fn tool_result(out: &mut Encoder, result: &ToolResult) -> Result<()> {
    let template = if result.is_error { TOOL_ERROR } else { TOOL_RESULT };
    out.template(template, &[("{{result}}", &result.text)])
}

fn remind(out: &mut Encoder, results: &[Message], asked: &Message) -> Result<()> {
    if results.iter().map(|result| result.text().len()).sum::<usize>() <= LONG_RESULTS {
        return Ok(());
    }
    out.text("\n");
    // The request comes after any attachments.
    let request = match asked {
        Message::User(pieces) => Message::User(pieces.last().cloned().into_iter().collect()).text(),
        other => other.text(),
    };
    out.template(REMINDER, &[("{{request}}", &text::keep_ends(&request, MAX_REMINDER_BYTES))])
}

fn checksum(tokens: &[u32]) -> u32 {
    crc32fast::hash(&tokens.iter().flat_map(|token| token.to_le_bytes()).collect::<Vec<_>>())
}
