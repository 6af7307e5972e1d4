//! The files in which users and projects tell agents how to work: `AGENTS.md`, `CLAUDE.md` and rules.

mod markdown;
mod nested;
mod reader;

use std::path::{Path, PathBuf};

use ai_chat::TurnHook;
use ai_core::{Attachment, BoxError, Context, FileError, Variable, VariableValue, async_trait};

use reader::{Owner, Reader};

/// Where a folder of the project may have instructions, in the order in which they are read.
fn in_folder(folder: &Path) -> [(PathBuf, Owner); 5] {
    ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules"]
        .map(|name| (folder.join(name), Owner::Project))
}

/// The variable `projectInstructions`: the user's instructions, then the project's from its top down.
///
/// By default it looks only in the workspace. Those in subfolders need its [`hook`](Self::hook).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Instructions {
    /// The user's own files, which hold in every workspace.
    pub user_files: Vec<PathBuf>,
    /// The folder of the user's own rules.
    pub user_rules: Option<PathBuf>,
    /// The folders above the workspace that belong to its repository, the topmost first.
    pub above: Vec<PathBuf>,
    /// What `~` stands for in an import.
    pub home: Option<PathBuf>,
}

impl Instructions {
    /// A hook that gives the model a subfolder's instructions, and the rules for certain paths, once it reads
    /// or changes a file that they are for.
    pub fn hook(&self) -> impl TurnHook + use<> {
        nested::Nested::new(self.clone())
    }

    /// Reads those that hold from the start.
    async fn read_all<'a>(&'a self, cx: &'a Context) -> Result<Reader<'a>, FileError> {
        let mut wanted =
            Vec::from_iter(self.user_files.iter().map(|file| (file.clone(), Owner::User)));
        wanted.extend(self.user_rules.clone().map(|folder| (folder, Owner::User)));
        for folder in self.above.iter().chain(cx.files()?.roots()) {
            wanted.extend(in_folder(folder));
        }
        let mut reader = Reader::new(self, cx);
        reader.read_existing(wanted).await?;
        Ok(reader)
    }
}

#[async_trait]
impl Variable for Instructions {
    fn name(&self) -> &str {
        "projectInstructions"
    }

    fn description(&self) -> &str {
        "AGENTS.md, CLAUDE.md and rules: yours and the project's"
    }

    async fn resolve(&self, _: Option<&str>, cx: &Context) -> Result<VariableValue, BoxError> {
        let found: Vec<Attachment> = self.read_all(cx).await?.found;
        Ok(VariableValue::Attachments(found))
    }
}
