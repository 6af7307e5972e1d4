//! Reads a body in a task of its own, and passes on in one piece all that has arrived.
//!
//! The HTTP client gives one chunk for each wake-up, and a model's server sends one for each token.
//! Without this, each token would wake the whole turn.

use tokio::sync::mpsc;

use crate::{HttpError, Response};

const MAX_PIECE_BYTES: usize = 32 << 10;

/// Dropping the receiver closes the connection.
pub(crate) fn start(mut response: Response) -> mpsc::Receiver<Result<Vec<u8>, HttpError>> {
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let pump = async {
            loop {
                let mut piece = Vec::new();
                let has_more = gather(&mut response, &mut piece).await;
                if !piece.is_empty() {
                    _ = sender.send(Ok(piece)).await;
                }
                match has_more {
                    Ok(true) => {}
                    Ok(false) => return,
                    Err(error) => return drop(sender.send(Err(error)).await),
                }
            }
        };
        tokio::select! {
            biased;
            () = pump => {}
            () = sender.closed() => {}
        }
    });
    receiver
}

/// Waits for the first chunk only. False at the end of the body.
async fn gather(response: &mut Response, piece: &mut Vec<u8>) -> Result<bool, HttpError> {
    let mut next = response.chunk().await?;
    while let Some(chunk) = next {
        piece.extend_from_slice(&chunk);
        next = tokio::select! {
            biased;
            chunk = response.chunk(), if piece.len() < MAX_PIECE_BYTES => chunk?,
            () = tokio::task::yield_now() => return Ok(true),
        };
    }
    Ok(false)
}
