//! Skills are listed to the model, and read when it needs them.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use ai_core::{
    Action, AiBuilder, BoxError, Context, FileError, Files, Prompts, Skill, Tool, ToolError,
    Variable, VariableValue, async_trait, text,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::folder_note;
use crate::turn::TurnContext;

const READ_SKILL: &str = "read_skill";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) fn register(ai: AiBuilder) -> AiBuilder {
    ai.tool(ReadSkill).variable(Skills).variable(OneSkill)
}

struct ReadSkill;

#[derive(Deserialize, JsonSchema)]
struct Input {
    #[serde(alias = "skill", alias = "skillName")]
    name: String,
    /// A further file that the skill names, relative to its folder.
    file: Option<String>,
    /// Where to read on in a long one.
    offset: Option<usize>,
}

#[async_trait]
impl Tool for ReadSkill {
    type Input = Input;

    fn name(&self) -> &str {
        READ_SKILL
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-read_skill.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.get().is_some_and(|turn: &TurnContext| for_models(turn.prompts()).next().is_some())
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let turn = TurnContext::of(cx)?;
        let cx = cx.clone();
        let skill = find(turn.prompts(), &input.name).map_err(ToolError::new)?.clone();
        if skill.is_for_user_only
            && input.file.as_ref().is_none_or(|file| file.to_lowercase().ends_with("skill.md"))
        {
            return Err(ToolError::new(format!(
                "only the user can start this skill, with /{}",
                skill.name
            )));
        }
        let file = input.file.filter(|file| !file.is_empty());
        let title = format!(
            "Read the skill {}{}",
            skill.name,
            file.iter().map(|it| format!(": {it}")).collect::<String>()
        );
        Ok(Action::read(title, async move {
            let whole = match file {
                Some(file) => read_beside(skill.folder, file, &cx).await?,
                None => {
                    format!("{}\n\n{}", turn.prompts().raw(&skill.prompt)?, folder_note(&skill))
                }
            };
            Ok(page(&whole, input.offset.unwrap_or(0), cx.output_limit()).into())
        }))
    }
}

/// Every step of a skill counts, so a long one comes in pages and does not lose its middle.
fn page(whole: &str, offset: usize, max_bytes: usize) -> String {
    let start = whole.floor_char_boundary(offset);
    let rest = &whole[start..];
    if rest.len() <= max_bytes {
        return rest.to_owned();
    }
    let most = rest.floor_char_boundary(max_bytes);
    let end = rest[..most].rfind('\n').map_or(most, |at| at + 1);
    format!("{}[Read on with offset {}.]", &rest[..end], start + end)
}

fn for_models(prompts: &Prompts) -> impl Iterator<Item = &Skill> {
    prompts.skills().iter().filter(|skill| !skill.is_for_user_only)
}

/// A skill of the user's own lies outside the workspace, where no file tool reaches.
async fn read_beside(folder: PathBuf, name: String, cx: &Context) -> Result<String, ToolError> {
    let path = folder.join(&name);
    if let Ok(files) = cx.files() {
        match files.resolve(&path).await {
            Err(FileError::Outside(_)) => {}
            inside => return Ok(files.read_text(&inside?).await?.text),
        }
    }
    let read = move || {
        let real = path
            .canonicalize()
            .map_err(|error| ToolError::new(format!("cannot read {name}: {error}")))?;
        let mut bytes = Vec::new();
        if !real.starts_with(folder.canonicalize()?) || Files::is_secret(&real) || !real.is_file() {
            return Err(ToolError::new(format!("{name} is no file of this skill")));
        }
        std::fs::File::open(real)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        text::decode(&bytes)
            .map(|file| file.text)
            .ok_or_else(|| ToolError::new(format!("{name} is not text")))
    };
    tokio::task::spawn_blocking(read).await?
}

fn find<'a>(prompts: &'a Prompts, name: &str) -> Result<&'a Skill, String> {
    let name = name.trim();
    let by_other_name =
        || prompts.skills().iter().find(|it| it.other_name.as_deref() == Some(name));
    prompts.skills().iter().find(|skill| skill.name == name).or_else(by_other_name).ok_or_else(
        || {
            let names: Vec<_> = for_models(prompts).map(|skill| &*skill.name).collect();
            format!(
                "there is no skill `{name}`; the skills are: {}",
                if names.is_empty() { "none".to_owned() } else { names.join(", ") }
            )
        },
    )
}

/// The turn's prompts, if there is a turn.
async fn prompts(cx: &Context) -> Arc<Prompts> {
    match cx.get::<TurnContext>() {
        Some(turn) => turn.setup().roster.prompts.clone(),
        None => Arc::new(cx.ai().prompts().await),
    }
}

struct Skills;

#[async_trait]
impl Variable for Skills {
    fn name(&self) -> &str {
        "skills"
    }

    fn description(&self) -> &str {
        "The skills, with when to use each"
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let prompts = prompts(cx).await;
        Ok(text::fitted_list(for_models(&prompts).map(|it| (&*it.name, &*it.description))).into())
    }
}

struct OneSkill;

#[async_trait]
impl Variable for OneSkill {
    fn name(&self) -> &str {
        "skill"
    }

    fn description(&self) -> &str {
        "The text of a skill: #skill:NAME"
    }

    async fn resolve(&self, name: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let prompts = prompts(cx).await;
        Ok(prompts.raw(&find(&prompts, name.unwrap_or_default())?.prompt)?.into())
    }

    async fn complete(&self, prefix: &str, cx: &Context) -> Vec<String> {
        let prompts = prompts(cx).await;
        prompts
            .skills()
            .iter()
            .map(|skill| skill.name.clone())
            .filter(|name| name.starts_with(prefix))
            .collect()
    }
}
