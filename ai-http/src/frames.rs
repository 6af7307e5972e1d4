use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind, text};

use tokio::sync::mpsc;

use crate::{HttpError, Response};

/// The longest reply. A model writes a few megabytes of frames; more is a server gone wrong.
const MAX_BYTES: usize = 256 << 20;
const MAX_FRAME_BYTES: usize = 16 << 20;

/// The JSON objects of a response, whether it is server-sent events, JSON lines or one document.
///
/// The form is told from the bytes, since servers mislabel it. The result is the same however the
/// bytes are split.
#[derive(Debug)]
pub struct Frames {
    pieces: mpsc::Receiver<Result<Vec<u8>, HttpError>>,
    decoder: Decoder,
    received: usize,
    ended: bool,
}

impl Frames {
    /// The frame that ends an OpenAI-style stream.
    pub const DONE: &str = "[DONE]";

    pub(crate) fn new(response: Response) -> Self {
        Self {
            pieces: crate::pump::start(response),
            decoder: Decoder::default(),
            received: 0,
            ended: false,
        }
    }

    /// The frames that have arrived, after waiting for at least one. Empty means the end.
    pub async fn next(&mut self) -> Result<Vec<String>, ModelError> {
        while self.decoder.frames.is_empty() && !self.ended {
            match self.pieces.recv().await.transpose()? {
                Some(bytes) => {
                    self.received += bytes.len();
                    self.decoder.push(&bytes);
                }
                None => {
                    self.ended = true;
                    self.decoder.finish()?;
                }
            }
            let pending = self.decoder.line.len() + self.decoder.data.len();
            if self.received > MAX_BYTES || pending > MAX_FRAME_BYTES {
                let message = "the reply is over the limit of 256 MiB, or 16 MiB for one frame";
                return Err(ModelError::new(ModelErrorKind::BadReply, message));
            }
        }
        Ok(std::mem::take(&mut self.decoder.frames))
    }

    /// Gives the response a moment to end, so that its connection can be used again.
    pub async fn close(mut self) {
        _ = tokio::time::timeout(Duration::from_millis(50), self.pieces.recv()).await;
    }
}

#[derive(Debug, Default)]
struct Decoder {
    line: Vec<u8>,
    after_cr: bool,
    /// The frame being gathered.
    data: String,
    /// It began without `data:`, so every line belongs to it.
    bare: bool,
    is_error_event: bool,
    understood: bool,
    /// The first line that made no sense, for the message if none does.
    stray: String,
    frames: Vec<String>,
}

impl Decoder {
    fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_cr) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                return self.line.extend_from_slice(bytes);
            };
            self.line.extend_from_slice(&bytes[..end]);
            self.after_cr = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            self.end_line();
        }
    }

    fn finish(&mut self) -> Result<(), ModelError> {
        self.end_line();
        // Half a frame is dropped. The provider then finds that the reply has no end.
        if self.data == Frames::DONE || is_whole(&self.data) {
            self.end_frame();
        }
        if self.understood || self.stray.is_empty() {
            return Ok(());
        }
        let message = format!("the server's reply is not a model's: {}", self.stray);
        let remedy = "Check the provider's base URL; it often has to end in /v1.";
        Err(ModelError::new(ModelErrorKind::BadReply, message).with_remedy(remedy))
    }

    fn end_line(&mut self) {
        let mut bytes = std::mem::take(&mut self.line);
        match std::str::from_utf8(&bytes) {
            Ok(line) => self.take_line(line),
            Err(_) => self.take_line(&String::from_utf8_lossy(&bytes)),
        }
        bytes.clear();
        self.line = bytes;
    }

    fn take_line(&mut self, line: &str) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if self.bare {
            return self.data.push_str(line);
        }
        match line.split_once(':') {
            _ if line.is_empty() => return self.end_frame(),
            _ if line.starts_with('{') => {
                self.end_frame();
                self.data.push_str(line);
                self.bare = !is_whole(line);
                if !self.bare {
                    self.end_frame();
                }
            }
            Some(("data", value)) => {
                let value = value.trim_start();
                // Some servers leave out the blank line between events, and send keep-alives as data.
                if !self.data.is_empty() && (!self.data.starts_with('{') || is_whole(&self.data)) {
                    self.end_frame();
                }
                self.data.push_str(value);
            }
            Some(("error", value)) => {
                self.end_frame();
                self.is_error_event = true;
                self.data.push_str(value.trim_start());
            }
            Some(("event", name)) => self.is_error_event = name.trim() == "error",
            Some(("" | "id" | "retry", _)) => {}
            _ => {
                if self.stray.is_empty() {
                    self.stray = text::clip(line, 200).into_owned();
                }
                return;
            }
        }
        self.understood = true;
    }

    fn end_frame(&mut self) {
        let data = std::mem::take(&mut self.data);
        self.bare = false;
        if std::mem::take(&mut self.is_error_event) {
            let error = serde_json::from_str(&data).unwrap_or(serde_json::Value::String(data));
            self.frames.push(serde_json::json!({ "error": error }).to_string());
        } else if data.starts_with('{') || data == Frames::DONE {
            self.frames.push(data);
        }
    }
}

fn is_whole(json: &str) -> bool {
    json.ends_with('}') && serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok()
}
