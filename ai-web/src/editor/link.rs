//! Questions to the editor that has started this host, and its answers, as lines of JSON.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ai_support::lock;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

const ANSWER_TIME: Duration = Duration::from_secs(30);

pub(crate) struct Link {
    lines: mpsc::UnboundedSender<String>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Response>>>,
    count: AtomicU64,
    /// The editor has closed its end.
    pub(crate) ended: CancellationToken,
}

#[derive(Deserialize)]
struct Response {
    id: u64,
    #[serde(default)]
    result: Value,
    error: Option<String>,
}

impl Link {
    pub(crate) fn start(
        input: impl AsyncRead + Send + Unpin + 'static,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Arc<Self> {
        // In a task of its own, so that a cancelled question leaves no half line.
        let (lines, mut to_write) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = to_write.recv().await {
                output.write_all(line.as_bytes()).await?;
                output.flush().await?;
            }
            io::Result::Ok(())
        });
        let link = Arc::new(Self {
            lines,
            waiting: Mutex::default(),
            count: AtomicU64::new(0),
            ended: CancellationToken::new(),
        });
        tokio::spawn(link.clone().listen(input));
        link
    }

    async fn listen(self: Arc<Self>, input: impl AsyncRead + Unpin) {
        let mut lines = BufReader::new(input).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if let Ok(response) = serde_json::from_str::<Response>(&line)
                && let Some(asker) = lock(&self.waiting).remove(&response.id)
            {
                _ = asker.send(response);
            }
        }
        self.ended.cancel();
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> io::Result<T> {
        let id = self.count.fetch_add(1, Ordering::Relaxed);
        let (asker, response) = oneshot::channel();
        lock(&self.waiting).insert(id, asker);
        _ = self
            .lines
            .send(format!("{}\n", json!({ "id": id, "method": method, "params": params })));
        let answered =
            tokio::time::timeout(ANSWER_TIME, self.ended.run_until_cancelled(response)).await;
        lock(&self.waiting).remove(&id);
        match answered {
            Ok(Some(Ok(Response { error: Some(error), .. }))) => Err(io::Error::other(error)),
            Ok(Some(Ok(response))) => Ok(serde_json::from_value(response.result)?),
            Ok(_) => Err(io::Error::new(ErrorKind::NotConnected, "the editor has gone")),
            Err(_) => {
                Err(io::Error::new(ErrorKind::TimedOut, "the editor did not answer within 30 s"))
            }
        }
    }
}
