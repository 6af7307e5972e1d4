use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use ai_core::{Ai, AiBuilder, Context};
use ai_index::{CodeIndex, Hit, IndexOptions};
use ai_testkit::MemoryWorkspace;
use ai_workspace_agent::DiskWorkspace;
use tempfile::TempDir;

/// An index in memory, of files in memory.
pub(super) fn in_memory<B: AsRef<[u8]>>(
    files: impl IntoIterator<Item = (&'static str, B)>,
) -> (CodeIndex, Context) {
    let ai = Ai::builder().workspace(MemoryWorkspace::new(files)).build();
    (CodeIndex::new(IndexOptions::default()), Context::new(&ai))
}

pub(super) fn place(hit: &Hit) -> String {
    format!("{}:{}-{}", hit.path, hit.start_line, hit.end_line)
}

pub(super) async fn places(index: &CodeIndex, query: &str, cx: &Context) -> Vec<String> {
    index.search(query, cx).await.unwrap().hits.iter().map(place).collect()
}

/// A workspace and a cache on disk.
pub(super) struct Project {
    folder: TempDir,
    pub(super) options: IndexOptions,
}

impl Project {
    pub(super) fn new(files: &[(&str, &str)]) -> Self {
        let (folder, mut options) = (tempfile::tempdir().unwrap(), IndexOptions::default());
        options.cache = Some(folder.path().join("cache"));
        let project = Self { folder, options };
        fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    pub(super) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The index as a new process would have it.
    pub(super) async fn open(&self) -> (CodeIndex, Context) {
        self.open_with(|ai| ai).await
    }

    pub(super) async fn open_with(
        &self,
        add: impl FnOnce(AiBuilder) -> AiBuilder,
    ) -> (CodeIndex, Context) {
        let (index, workspace) =
            (CodeIndex::new(self.options.clone()), DiskWorkspace::open([self.path("")]).await);
        let ai =
            add(ai_index::register(Ai::builder(), &index).workspace(Arc::new(workspace.unwrap())));
        (index, Context::new(&ai.build()))
    }

    pub(super) async fn places(&self, query: &str) -> Vec<String> {
        let (index, cx) = self.open().await;
        places(&index, query, &cx).await
    }

    /// Every file in the cache.
    pub(super) fn cached(&self) -> Vec<PathBuf> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(self.options.cache.clone()));
        while let Some(path) = pending.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => found.push(path),
            }
        }
        found.sort();
        found
    }
}
