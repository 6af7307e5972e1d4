//! What the user's folders hold. All of this blocks.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::links::leads_astray;
use super::template::{Template, problem};
use super::{CustomAgent, EXTENSION, PromptError, PromptSource, PromptSources, Skill};

#[derive(Debug, Default)]
pub(super) struct Found {
    pub(super) templates: BTreeMap<String, Result<Arc<Template>, PromptError>>,
    pub(super) agents: Vec<CustomAgent>,
    /// Those of the agents' folders that have been seen so far.
    pub(super) agent_ids: Vec<String>,
    pub(super) skills: Vec<Skill>,
    /// What is missing from the others, and why.
    pub(super) problems: Vec<PromptError>,
    sources: Arc<PromptSources>,
}

impl Found {
    /// Whatever is found first stays, so the last folder goes first.
    pub(super) fn read(sources: Arc<PromptSources>) -> Self {
        let mut found = Self { sources: sources.clone(), ..Self::default() };
        let mut scopes = Vec::new();
        for folder in sources.folders.iter().rev() {
            let entries = found.entries(folder);
            if !sources.agent_folders.contains(folder) {
                templates(&entries).for_each(|(id, path)| found.add(id, || Template::read(path)));
                found.problems.extend(entries.iter().filter_map(|path| misnamed(path)));
            }
            scopes.push(entries);
        }
        scopes.iter().for_each(|entries| found.read_agents(entries));
        sources.skill_folders.iter().rev().for_each(|folder| found.read_skills(folder, 0));
        sources.claude_folders.iter().rev().for_each(|folder| found.read_claude_folder(folder));
        found.agents.sort_by(|a, b| a.id.cmp(&b.id));
        found.skills.sort_by(|a, b| a.name.cmp(&b.name));
        found
    }

    pub(super) fn add(&mut self, id: &str, read: impl FnOnce() -> Result<Template, PromptError>) {
        self.templates.entry(id.to_owned()).or_insert_with(|| read().map(Arc::new));
    }

    /// Sorted, and without hidden files. A folder that is not there has none.
    pub(super) fn entries(&mut self, folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> = match std::fs::read_dir(folder) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Vec::new()
            }
            Err(error) => {
                let source = PromptSource::File(folder.to_owned());
                self.problems.push(problem(
                    &source,
                    1,
                    format!("cannot read this folder: {error}"),
                ));
                Vec::new()
            }
        };
        paths.retain(|path| !name(path).starts_with('.'));
        paths.sort();
        for link in paths.extract_if(.., |path| leads_astray(&self.sources, path)) {
            let why = "this is ignored: it links to something that is excluded or outside the workspace. \
                       Copy that here, or name its folder in prompts.folders or skills.folders";
            self.problems.push(problem(&PromptSource::File(link), 1, why));
        }
        paths
    }
}

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or(".")
}

/// In any case, as on the systems where it may have been written.
pub(super) fn named<'a>(entries: &'a [PathBuf], wanted: &str) -> Option<&'a Path> {
    entries.iter().map(PathBuf::as_path).find(|path| name(path).eq_ignore_ascii_case(wanted))
}

/// Notepad adds `.txt`, and the extension is easy to mistype.
fn misnamed(path: &Path) -> Option<PromptError> {
    let name = name(path).to_lowercase();
    let (stem, last) = name.rsplit_once('.')?;
    let is_near =
        last != EXTENSION && !last.ends_with('~') && strsim::osa_distance(last, EXTENSION) <= 2;
    let is_misnamed = is_near || matches!(last, "txt" | "md") && stem.ends_with(EXTENSION);
    is_misnamed.then(|| {
        problem(
            &PromptSource::File(path.to_owned()),
            1,
            format!("this is ignored: its name has to end in .{EXTENSION}"),
        )
    })
}

/// Each template file with its id.
pub(super) fn templates(entries: &[PathBuf]) -> impl Iterator<Item = (&str, &Path)> {
    entries.iter().filter_map(|path| {
        let (id, extension) = name(path).rsplit_once('.')?;
        extension.eq_ignore_ascii_case(EXTENSION).then_some((id, path.as_path()))
    })
}
