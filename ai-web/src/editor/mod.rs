//! What an editor that has started this host adds to it: unsaved buffers, the selection, and its problems.

mod link;
mod problems;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oriel::ai::{Editor, Position, Selection, async_trait};
use oriel::workspace_agent::Buffers;
use oriel::{Error, OrielBuilder, Setup};
use serde::Deserialize;
use serde_json::json;

pub(crate) use link::Link;

pub(crate) struct WithEditor {
    pub(crate) setup: Arc<dyn Setup>,
    pub(crate) link: Arc<Link>,
}

#[async_trait]
impl Setup for WithEditor {
    async fn builder(&self, folder: &Path) -> Result<OrielBuilder, Error> {
        let link = self.link.clone();
        let builder = self.setup.builder(folder).await?.tool(problems::Problems(link.clone()));
        Ok(builder.buffers(link.clone()).ai(|ai| ai.editor(link)))
    }
}

#[async_trait]
impl Buffers for Link {
    async fn read(&self, path: &Path) -> io::Result<Option<String>> {
        self.ask("read", json!({ "path": path.to_string_lossy() })).await
    }

    async fn write(&self, path: &Path, text: &str) -> io::Result<bool> {
        if self.ended.is_cancelled() {
            return Ok(false);
        }
        self.ask("write", json!({ "path": path.to_string_lossy(), "text": text })).await
    }
}

/// Each place is a line and a column, from 1.
#[derive(Deserialize)]
struct Selected {
    path: PathBuf,
    start: [u32; 2],
    end: [u32; 2],
    text: String,
}

#[async_trait]
impl Editor for Link {
    async fn selection(&self) -> io::Result<Option<Selection>> {
        let position = |[line, column]: [u32; 2]| Position { line, column };
        let selected: Option<Selected> = self.ask("selection", json!({})).await?;
        Ok(selected
            .map(|it| Selection::new(it.path, position(it.start), position(it.end), it.text)))
    }

    async fn open_files(&self) -> io::Result<Vec<PathBuf>> {
        self.ask("open_files", json!({})).await
    }

    async fn saved_files(&self) -> io::Result<Vec<PathBuf>> {
        self.ask("saved_files", json!({})).await
    }
}
