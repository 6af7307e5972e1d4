//! The editor's files, through the protocol.

use std::io;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{ReadTextFileRequest, WriteTextFileRequest};
use oriel::ai::async_trait;
use oriel::workspace_agent::Buffers;

use crate::client::Editor;

pub(crate) struct EditorBuffers {
    pub(crate) editor: Editor,
    /// The main root, with links resolved.
    pub(crate) root: PathBuf,
    /// The same as the editor spells it.
    pub(crate) cwd: PathBuf,
}

impl EditorBuffers {
    /// An editor knows its buffers by the path that it opened, which may lead through a link.
    fn known_as(&self, path: &Path) -> Option<PathBuf> {
        Some(self.cwd.join(path.strip_prefix(&self.root).ok()?)).filter(|it| it.to_str().is_some())
    }
}

#[async_trait]
impl Buffers for EditorBuffers {
    async fn read(&self, path: &Path) -> io::Result<Option<String>> {
        let can_read = self.editor.can.fs.read_text_file;
        let Some(path) = self.known_as(path).filter(|_| can_read) else { return Ok(None) };
        let request = ReadTextFileRequest::new(self.editor.session(), path);
        Ok(Some(self.editor.request_soon(request).await?.content))
    }

    async fn write(&self, path: &Path, text: &str) -> io::Result<bool> {
        let can_write =
            self.editor.can.fs.write_text_file && !self.editor.flow.ended.is_cancelled();
        let Some(path) = self.known_as(path).filter(|_| can_write) else { return Ok(false) };
        self.editor
            .request_soon(WriteTextFileRequest::new(self.editor.session(), path, text))
            .await?;
        Ok(true)
    }
}
