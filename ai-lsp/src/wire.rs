//! Messages as bytes: a `Content-Length` header, a blank line, and JSON.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 8 << 10;

pub(crate) enum Frame {
    Body(Vec<u8>),
    /// It was read and thrown away.
    TooLarge,
}

/// `None` at the end of input.
pub(crate) async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Frame>> {
    let mut headers = (&mut *input).take(MAX_HEADER_BYTES);
    let mut length = None::<u64>;
    let length = loop {
        let mut line = Vec::new();
        if headers.read_until(b'\n', &mut line).await? == 0 && headers.limit() > 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        match (line.trim().split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok();
            }
            (Some((name, _)), _) if !name.starts_with('{') => {}
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {
                let problem = "a message has no Content-Length header; this server speaks the \
                               Language Server Protocol, and is for an editor to start";
                return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
            }
        }
    };
    let mut body = input.take(length);
    let mut bytes = Vec::new();
    if length > MAX_MESSAGE_BYTES {
        tokio::io::copy_buf(&mut body, &mut tokio::io::sink()).await?;
        return Ok(Some(Frame::TooLarge));
    }
    body.read_to_end(&mut bytes).await?;
    Ok((bytes.len() as u64 == length).then_some(Frame::Body(bytes)))
}

pub(crate) async fn write(
    output: &mut (impl AsyncWrite + Unpin),
    mut message: Value,
) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    let body = message.to_string();
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    output.flush().await
}
