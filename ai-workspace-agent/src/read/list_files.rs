use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use ai_core::{Action, Context, Tool, ToolError, WorkspacePath, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_LINES: usize = 300;
const MAX_DEPTH: usize = 12;

pub(crate) struct ListFiles;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    /// A folder; by default the whole workspace.
    path: Option<String>,
    /// Only files that fit, such as `*.rs`.
    #[serde(alias = "pattern")]
    glob: Option<String>,
}

#[async_trait]
impl Tool for ListFiles {
    type Input = Input;

    fn name(&self) -> &str {
        "list_files"
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tool-list_files.prompttemplate")
    }

    fn is_available(&self, cx: &Context) -> bool {
        cx.files().is_ok()
    }

    async fn prepare(&self, input: Input, cx: &Context) -> Result<Action, ToolError> {
        let path = cx.files()?.resolve(input.path.unwrap_or_default()).await?;
        let cx = cx.clone();
        let title = match &input.glob {
            Some(glob) => format!("List {glob} in {path}"),
            None => format!("List {path}"),
        };
        Ok(Action::read(title, async move {
            Ok(listing(&cx, &path, input.glob.as_deref()).await?.into())
        }))
    }
}

/// The files below `folder`, as deep as there is room for. Deeper folders are counted instead.
pub(crate) async fn listing(
    cx: &Context,
    folder: &WorkspacePath,
    glob: Option<&str>,
) -> Result<String, ToolError> {
    let (files, is_complete) = super::select(cx.files()?, folder, glob).await?;
    let globs = super::Globs::parse(glob, cx.files()?)?;
    let mut names: Vec<_> = files.iter().map(|file| file.name().to_owned()).collect();
    let mut links = HashMap::new();
    for (name, target) in
        cx.files()?.links(folder).await.into_iter().filter(|link| globs.fit(&link.0))
    {
        links.insert(name.clone(), format!(" -> {target}"));
        names.push(name);
    }
    let has_glob = glob.is_some_and(|glob| !glob.trim().is_empty());
    let max_bytes = cx.output_limit();
    let top = if folder.name() == "." { 0 } else { folder.name().matches('/').count() + 1 };
    ai_support::blocking(move || {
        let size = |lines: &Vec<String>| lines.iter().map(|line| line.len() + 1).sum::<usize>();
        let fits = |lines: &Vec<String>| lines.len() <= MAX_LINES && size(lines) <= max_bytes;
        let deepest =
            (1..=MAX_DEPTH).map(|depth| down_to(&names, top + depth)).take_while(fits).last();
        let lines = deepest.unwrap_or_else(|| down_to(&names, top + 1));

        let mut out = String::new();
        for (index, line) in lines.iter().enumerate() {
            if index == MAX_LINES || out.len() + line.len() > max_bytes {
                _ = writeln!(out, "[{} more. Narrow it with path or glob.]", lines.len() - index);
                break;
            }
            _ = writeln!(out, "{line}{}", links.get(line).map_or("", String::as_str));
        }
        if lines.is_empty() {
            out.extend(["No files.\n", if has_glob { super::NONE_FITS } else { "" }]);
        }
        Ok(if is_complete { out } else { out + super::INCOMPLETE })
    })
    .await
}

fn down_to(names: &[String], depth: usize) -> Vec<String> {
    let mut groups: BTreeMap<&str, (usize, &str)> = BTreeMap::new();
    for name in names {
        let end = name.match_indices('/').nth(depth - 1).map_or(name.len(), |(at, _)| at + 1);
        groups.entry(&name[..end]).or_insert((0, name)).0 += 1;
    }
    let line = |(folder, (count, first)): (&str, (usize, &str))| match count {
        1 => first.to_owned(),
        _ => format!("{folder} ({count} files)"),
    };
    groups.into_iter().map(line).collect()
}
