use std::path::Path;

use oriel::{Oriel, PromptInfo, PromptScope};
use serde_json::json;

use crate::Failure;
use crate::args::PromptsAction;
use crate::screen::{self, Style, println};

pub(super) async fn prompts(oriel: &Oriel, action: PromptsAction) -> Result<(), Failure> {
    match action {
        PromptsAction::List { json: true } => screen::json_lines(&oriel.prompts().await),
        PromptsAction::List { json: false } => {
            let row = |it: PromptInfo| {
                let uses = it
                    .agents
                    .iter()
                    .map(|agent| format!("@{agent}"))
                    .chain(it.command.map(|name| format!("/{name}")));
                let source =
                    it.file.map_or("built in".to_owned(), |file| file.display().to_string());
                [it.id, uses.collect::<Vec<_>>().join(" "), source]
            };
            screen::table(
                ["ID", "USED BY", "FROM"],
                oriel.prompts().await.into_iter().map(row).collect(),
                "",
            )
        }
        PromptsAction::Show { id } => println(oriel.prompt_text(&id).await?.trim_end()),
        PromptsAction::Edit { id, workspace } => {
            let file =
                oriel.customize_prompt(&id, workspace.then_some(PromptScope::Workspace)).await?;
            edit(oriel, &file).await?;
            report(&oriel.check_prompts().await, false)
        }
        PromptsAction::Diff { id } => {
            let overridden =
                oriel.prompts().await.into_iter().filter(|it| it.is_built_in && it.file.is_some());
            let mut diffs = String::new();
            for id in id.map_or_else(|| overridden.map(|it| it.id).collect(), |id| vec![id]) {
                diffs += &oriel.prompt_diff(&id).await?;
            }
            if diffs.is_empty() {
                screen::line(Style::Dim, "No difference from what is built in.");
            }
            screen::print(&diffs)
        }
        PromptsAction::Reset { id } => {
            let kept = oriel.reset_prompt(&id).await?;
            kept.iter().try_for_each(|file| {
                println(format_args!("Yours is kept as {}.", file.display()))
            })?;
            println(format_args!("Nothing overrides {id} now."))
        }
        PromptsAction::Check { json } => {
            let problems = oriel.check_prompts().await;
            if problems.is_empty() && !json {
                println("Nothing is wrong.")?;
            }
            report(&problems, json)
        }
    }
}

fn report(problems: &[oriel::PromptProblem], json: bool) -> Result<(), Failure> {
    problems
        .iter()
        .try_for_each(|problem| if json { println(json!(problem)) } else { println(problem) })?;
    if problems.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

async fn edit(oriel: &Oriel, file: &Path) -> Result<(), Failure> {
    let Some(editor) = crate::editor::chosen(oriel.settings().environment()) else {
        screen::line(Style::Dim, "Neither VISUAL nor EDITOR is set. Open this file yourself:");
        return println(file.display());
    };
    let mut command = crate::editor::command(editor, file);
    match tokio::task::spawn_blocking(move || command.status()).await? {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::Error(format!(
            "{editor} ended with {status}; the file is {}",
            file.display()
        ))),
        Err(error) => Err(Failure::Error(format!(
            "cannot start {editor}: {error}; the file is {}",
            file.display()
        ))),
    }
}
