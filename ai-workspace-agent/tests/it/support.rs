use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_core::{Action, Ai, AiBuilder, Context, Permit, ToolCall, ToolError};
use ai_workspace_agent::DiskWorkspace;
use serde_json::Value;
use tempfile::TempDir;

/// A workspace on disk, in a folder that has room beside it for what lies outside.
pub(crate) struct Project {
    _folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) cx: Context,
}

impl Project {
    pub(crate) async fn new<'a>(
        files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>,
    ) -> Self {
        Self::with(files, |ai| ai).await
    }

    pub(crate) async fn with<'a>(
        files: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>,
        more: impl FnOnce(AiBuilder) -> AiBuilder,
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("my projéct");
        fs::create_dir(&root).unwrap();
        for (name, bytes) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), bytes).unwrap();
        }
        let workspace = Arc::new(DiskWorkspace::open([&root]).await.unwrap());
        let ai = more(ai_workspace_agent::register(Ai::builder()).workspace(workspace)).build();
        Self { _folder: folder, root, cx: Context::new(&ai) }
    }

    pub(crate) async fn prepare(&self, tool: &str, arguments: Value) -> Result<Action, ToolError> {
        self.cx
            .ai()
            .tool(tool)
            .unwrap()
            .prepare(ToolCall::new("1", tool, arguments).arguments, &self.cx)
            .await
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let run = async {
            self.prepare(tool, arguments).await?.run(self.cx.files().ok(), Permit::default()).await
        };
        run.await.map(|output| output.text).map_err(|error| error.to_string())
    }

    /// Every file by name. An empty folder shows as its name with a slash.
    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        fn walk(folder: &Path, prefix: &str, found: &mut BTreeMap<String, Vec<u8>>) {
            let entries: Vec<_> = fs::read_dir(folder).unwrap().flatten().collect();
            found.extend(
                (entries.is_empty() && !prefix.is_empty()).then(|| (prefix.to_owned(), Vec::new())),
            );
            for entry in entries {
                let name = format!("{prefix}{}", entry.file_name().display());
                match entry.path().is_dir() {
                    true => walk(&entry.path(), &format!("{name}/"), found),
                    false => _ = found.insert(name, fs::read(entry.path()).unwrap()),
                }
            }
        }
        let mut found = BTreeMap::new();
        walk(&self.root, "", &mut found);
        found
    }
}

/// What one call makes of the file `f`, or the error after checking that the file is untouched.
pub(crate) async fn change(text: &str, tool: &str, arguments: Value) -> Result<String, String> {
    let project = Project::new([("f", text)]).await;
    let result = project.call(tool, arguments).await;
    let after = fs::read_to_string(project.root.join("f")).unwrap();
    assert!(result.is_ok() || after == text);
    result.map(|_| after)
}
