//! Passes a pipe's bytes on as text.

use std::io::{self, PipeReader, Read};
use std::sync::{Arc, Weak};

use ai_core::OutputSink;
use futures::FutureExt;
use futures::future::{Fuse, FusedFuture};
use tokio::sync::oneshot;

/// Once this is dropped, output is still read, so that a background child can go on, but not passed on.
pub(super) struct Output {
    _sink: Arc<OutputSink>,
    ended: Fuse<oneshot::Receiver<()>>,
}

impl Output {
    pub(super) fn read(pipe: PipeReader, sink: OutputSink) -> io::Result<Self> {
        let sink = Arc::new(sink);
        let (sender, ended) = oneshot::channel();
        let weak = Arc::downgrade(&sink);
        std::thread::Builder::new().name("command output".into()).spawn(move || {
            copy(pipe, &weak);
            _ = sender.send(());
        })?;
        Ok(Self { _sink: sink, ended: ended.fuse() })
    }

    pub(super) async fn end(&mut self) {
        if !self.ended.is_terminated() {
            _ = (&mut self.ended).await;
        }
    }
}

fn copy(mut pipe: PipeReader, sink: &Weak<OutputSink>) {
    let mut buffer = vec![0; 64 << 10];
    let mut carried = 0;
    loop {
        let count = match pipe.read(&mut buffer[carried..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count.unwrap_or(0),
        };
        let filled = carried + count;
        // The end of a read may fall inside a character.
        let tail = buffer[..filled].utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        carried = if count == 0 { 0 } else { tail };
        if let Some(sink) = sink.upgrade().filter(|_| filled > carried) {
            sink(&String::from_utf8_lossy(&buffer[..filled - carried]));
        }
        if count == 0 {
            return;
        }
        buffer.copy_within(filled - carried..filled, 0);
    }
}
