//! `--output-schema`: an answer that does not fit goes back to the model.

use std::path::Path;
use std::sync::Arc;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use oriel::ai::{async_trait, text};
use oriel::chat::{ChatError, Flow, Step, TurnContext, TurnHook};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Failure;

pub(crate) const PROMPTS: [(&str, &str); 2] = [
    ("output-schema", include_str!("../prompts/output-schema.prompttemplate")),
    ("output-schema-failed", include_str!("../prompts/output-schema-failed.prompttemplate")),
];
const MAX_RETRIES: u32 = 3;

#[derive(Clone)]
pub(crate) struct OutputSchema {
    schema: Arc<(String, Schemas, SchemaIndex)>,
    retries: u32,
}

impl OutputSchema {
    pub(crate) fn read(file: &Path) -> Result<Self, Failure> {
        let unusable = |why: String| {
            Failure::Usage(format!("cannot use the schema {}: {why}", file.display()))
        };
        let bytes = std::fs::read(file).map_err(|error| unusable(error.to_string()))?;
        let schema: Value = serde_json::from_str(&text::decode_unicode(&bytes).0)
            .map_err(|error| unusable(format!("it is not JSON ({error})")))?;
        let written = schema.to_string();
        let mut schemas = Schemas::new();
        let mut compiler = Compiler::new();
        // The model sees only this file, so it may refer to no other.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let name = "file:///schema.json";
        compiler.add_resource(name, schema).map_err(|error| unusable(format!("{error:#}")))?;
        let index =
            compiler.compile(name, &mut schemas).map_err(|error| unusable(format!("{error:#}")))?;
        Ok(Self { schema: Arc::new((written, schemas, index)), retries: 0 })
    }

    /// The JSON of an answer, or why it does not fit. Models often put it in a code block.
    pub(crate) fn check(&self, answer: &str) -> Result<Box<RawValue>, String> {
        let fenced = answer
            .split_once("```")
            .and_then(|(_, rest)| rest.split_once('\n')?.1.rsplit_once("```"));
        let value = serde_json::from_str(answer)
            .or_else(|error| fenced.map_or(Err(error), |it| serde_json::from_str(it.0)));
        let not_json = |error| format!("it is not JSON: {error}");
        // As it was written, since a large number would not survive being parsed.
        let written: Box<RawValue> = value.map_err(not_json)?;
        let value: Value = serde_json::from_str(written.get()).map_err(not_json)?;
        let (_, schemas, index) = &*self.schema;
        schemas
            .validate(&value, *index)
            .map_err(|error| text::keep_ends(&format!("{error:#}"), 2000).into_owned())?;
        Ok(written)
    }
}

#[async_trait]
impl TurnHook for OutputSchema {
    async fn notes(&mut self, turn: &TurnContext) -> Result<Vec<String>, ChatError> {
        Ok(vec![turn.render(PROMPTS[0].0, &[("schema", &self.schema.0)]).await?.text])
    }

    async fn after_step(&mut self, turn: &TurnContext, step: &Step<'_>) -> Result<Flow, ChatError> {
        let is_answer = step.calls.is_empty() && !turn.is_sub_agent();
        let Some(Err(problem)) = is_answer.then(|| self.check(step.text)) else {
            return Ok(Flow::Pass);
        };
        self.retries += 1;
        if self.retries > MAX_RETRIES {
            return Err(ChatError::Invalid(format!(
                "the answer still does not fit the schema: {problem}"
            )));
        }
        Ok(Flow::Prompt(turn.render(PROMPTS[1].0, &[("problem", &problem)]).await?.text))
    }
}
