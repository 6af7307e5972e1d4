use std::borrow::Cow;
use std::collections::HashMap;

use super::arguments::Arguments;
use super::blocks::Blocks;
use super::scan::{Kind, Piece};
use super::template::Template;
use super::{Origin, PromptError, Prompts, ResolvedPrompt, Span, theia};
use crate::{Context, VariableValue};

pub(super) const MAX_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 1000;
const MAX_BYTES: usize = 8 << 20;

/// Why a name has no value.
type Missing = String;

/// A marker that stands for another prompt.
pub(super) struct Include<'a> {
    pub(super) id: &'a str,
    arguments: &'a str,
    /// For a capability, whether it is on unless the user says otherwise.
    by_default: Option<bool>,
}

impl<'a> Include<'a> {
    pub(super) fn parse(marker: &'a str) -> Option<Self> {
        match marker.split_once(':')? {
            ("prompt", rest) => {
                let (id, arguments) = rest.split_once('|').unwrap_or((rest, ""));
                Some(Self { id: id.trim(), arguments, by_default: None })
            }
            ("capability", rest) => {
                let (id, default) = rest.split_once(" default ").unwrap_or((rest, "off"));
                Some(Self {
                    id: id.trim(),
                    arguments: "",
                    by_default: Some(default.trim().eq_ignore_ascii_case("on")),
                })
            }
            _ => None,
        }
    }
}

pub(super) struct Renderer<'a> {
    prompts: &'a Prompts,
    values: &'a [(&'a str, &'a str)],
    cx: &'a Context,
    /// So that a condition and its body agree, and a slow variable is asked once.
    resolved: HashMap<String, Result<String, Missing>>,
    /// The names and texts of the values that come in several parts, so that each keeps its origin.
    parts: HashMap<String, Vec<(String, String)>>,
    stack: Vec<String>,
    includes: usize,
    out: ResolvedPrompt,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(prompts: &'a Prompts, values: &'a [(&str, &str)], cx: &'a Context) -> Self {
        Self {
            prompts,
            values,
            cx,
            resolved: Default::default(),
            parts: Default::default(),
            stack: Default::default(),
            includes: 0,
            out: Default::default(),
        }
    }

    pub(super) async fn render(
        mut self,
        id: &str,
        arguments: Option<&Arguments>,
    ) -> Result<ResolvedPrompt, PromptError> {
        self.include(id, arguments).await?;
        self.out.trim_end();
        Ok(self.out)
    }

    async fn include(
        &mut self,
        id: &str,
        arguments: Option<&Arguments>,
    ) -> Result<(), PromptError> {
        let template = self.prompts.template(id)?;
        self.out.warnings.extend(template.warning.iter().map(PromptError::to_string));
        self.stack.push(id.to_owned());
        self.includes += 1;
        let fill = |text| {
            arguments.map_or(Cow::from(text), |arguments| arguments.fill(text, &template).into())
        };
        for piece in self.visible_pieces(&template).await? {
            match piece.kind {
                Kind::Variable(marker) => self.variable(&fill(marker), &template, piece).await?,
                Kind::Tool(name) => self.tool(name, &template, piece).await,
                _ => self.push(&fill(piece.written), Origin::Template, &template, piece),
            }
            if self.out.text.len() > MAX_BYTES || self.includes > MAX_INCLUDES {
                let problem = "the prompt grows past 8 MiB or 1,000 includes; include less";
                return Err(broken(&template, (piece.line, problem.to_owned())));
            }
        }
        self.stack.pop();
        Ok(())
    }

    async fn visible_pieces<'t>(
        &mut self,
        template: &'t Template,
    ) -> Result<Vec<Piece<'t>>, PromptError> {
        let pieces = template.pieces();
        let blocks = Blocks::of(&pieces).map_err(|problem| broken(template, problem))?;
        let Some(blocks) = blocks else { return Ok(pieces) };
        let mut values = Vec::new();
        for &(operand, line) in &blocks.operands {
            values.push(match self.value(operand).await {
                Ok(value) => value,
                Err(why) => {
                    self.warn(template, line, &why);
                    String::new()
                }
            });
        }
        let line = blocks.operands.first().map_or(template.first_line, |operand| operand.1);
        let chosen = blocks.choose(values).map_err(|problem| broken(template, (line, problem)))?;
        Ok(chosen.into_iter().filter_map(|index| pieces.get(index).copied()).collect())
    }

    async fn variable(
        &mut self,
        marker: &str,
        template: &Template,
        piece: Piece<'_>,
    ) -> Result<(), PromptError> {
        let include = Include::parse(marker)
            .filter(|it| it.by_default.is_some() || self.given(marker).is_none());
        let why = match include {
            Some(Include { id, arguments, by_default }) => {
                let is_on = |default| {
                    self.given(&format!("capability:{id}")).map_or(default, |it| it == "on")
                };
                if by_default.is_some_and(|default| !is_on(default)) {
                    return Ok(());
                } else if !self.prompts.contains(id) {
                    theia::unknown("prompt", id, self.prompts.ids())
                } else if self.stack.iter().any(|outer| outer == id) {
                    format!("the prompts include each other: {} > {id}", self.stack.join(" > "))
                } else if self.stack.len() >= MAX_DEPTH {
                    format!("prompts are included more than {MAX_DEPTH} deep")
                } else {
                    return Box::pin(self.include(
                        id,
                        Arguments::parse(id, arguments, self.prompts.is_plain(id)).as_ref(),
                    ))
                    .await;
                }
            }
            _ => match self.value(marker).await {
                Ok(value) => {
                    let whole = || vec![(marker.to_owned(), value)];
                    for (name, text) in self.parts.get(marker).cloned().unwrap_or_else(whole) {
                        self.push(&text, Origin::Variable(name), template, piece);
                    }
                    return Ok(());
                }
                Err(why) => why,
            },
        };
        self.leave(&why, template, piece);
        Ok(())
    }

    async fn tool(&mut self, written: &str, template: &Template, piece: Piece<'_>) {
        let ai = self.cx.ai();
        // A server's tools are known only once it runs, and its name is the same either way.
        let known = ai.tool(written).map(|tool| tool.name().to_owned());
        let Some(name) = &known.or(written.contains("__").then(|| written.to_owned())) else {
            let why = theia::unknown("tool", written, ai.tools().iter().map(|tool| tool.name()));
            return self.leave(&why, template, piece);
        };
        if !self.out.tools.iter().any(|tool| tool == name) {
            self.out.tools.push(name.to_owned());
        }
        self.push(name, Origin::Tool(name.to_owned()), template, piece);
    }

    fn given(&self, marker: &str) -> Option<&'a str> {
        let own = self.values.iter().find(|(name, _)| *name == marker).map(|(_, value)| *value);
        own.or_else(|| self.prompts.values.get(marker).map(String::as_str))
    }

    async fn value(&mut self, marker: &str) -> Result<String, Missing> {
        if let Some(value) = self.given(marker) {
            return Ok(value.to_owned());
        }
        if let Some(value) = self.resolved.get(marker) {
            return value.clone();
        }
        let ai = self.cx.ai();
        let (name, argument) = match marker.split_once(':') {
            Some((name, argument)) => (name, Some(argument.trim())),
            None => (marker, None),
        };
        let value = match (name, argument, ai.variable(name)) {
            ("tool", Some(tool), _) => {
                let available = ai.tool(tool).is_some_and(|tool| tool.is_available(self.cx));
                Ok(if available { tool } else { "" }.to_owned())
            }
            (_, _, Some(variable)) => {
                match variable.resolve(argument, &self.cx.in_prompt()).await {
                    Ok(VariableValue::Text(text)) => Ok(text),
                    Ok(VariableValue::Attachment(attachment)) => Ok(attachment.text),
                    Ok(VariableValue::Attachments(all)) => {
                        let parts = all.iter().enumerate().map(|(index, it)| {
                            let gap = if index > 0 { "\n" } else { "" };
                            (
                                format!("{marker}:{}", it.name),
                                format!("{gap}{}\n{}", it.name, it.text),
                            )
                        });
                        let parts = self.parts.entry(marker.to_owned()).or_insert(parts.collect());
                        Ok(parts.iter().map(|(_, text)| text.as_str()).collect())
                    }
                    Err(error) => Err(format!("`{marker}` has no value: {error}")),
                }
            }
            _ if theia::EMPTY.contains(&name) => Ok(String::new()),
            (_, _, None) => {
                let variables = ai.variables().iter().map(|variable| variable.name());
                Err(theia::unknown(
                    "variable",
                    name,
                    variables.chain(self.values.iter().map(|it| it.0)),
                ))
            }
        };
        self.resolved.insert(marker.to_owned(), value.clone());
        value
    }

    fn leave(&mut self, why: &str, template: &Template, piece: Piece<'_>) {
        self.warn(template, piece.line, why);
        self.push(piece.written, Origin::Template, template, piece);
    }

    fn warn(&mut self, template: &Template, line: usize, why: &str) {
        self.out.warnings.push(format!("{}:{line}: {why}", template.source));
    }

    fn push(&mut self, text: &str, origin: Origin, template: &Template, piece: Piece<'_>) {
        if text.is_empty() {
            return;
        }
        let range = self.out.text.len()..self.out.text.len() + text.len();
        self.out.text.push_str(text);
        self.out.spans.push(Span {
            range,
            source: template.source.clone(),
            line: piece.line,
            origin,
        });
    }
}

fn broken(template: &Template, (line, problem): (usize, String)) -> PromptError {
    PromptError::Broken { file: template.source.clone(), line, problem }
}
