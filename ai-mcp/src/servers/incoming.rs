//! Makes a server's messages readable before the library sees them.
//!
//! The library drops a message that it cannot parse, and the call would then wait for its whole time.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;

use super::flood::Flood;

pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Once it is parsed, each takes over 100 bytes, however short it was written.
const MAX_VALUES: usize = 500_000;
/// JSON-RPC's code for a message that cannot be parsed.
const PARSE_ERROR: i32 = -32700;

/// A program's output with each line made readable. It ends if the program floods.
pub(super) fn lines(output: ChildStdout, flood: Flood) -> impl AsyncRead + Send + Unpin + 'static {
    let (reader, mut writer) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let mut output = BufReader::new(output);
        let mut is_at_start = true;
        loop {
            let mut line = Vec::new();
            (&mut output).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await?;
            flood.count(1, line.len());
            if line.is_empty() || flood.seen.is_cancelled() {
                return std::io::Result::Ok(());
            }
            // A longer line goes on in pieces, and the library fails its call.
            let has_ended = line.ends_with(b"\n");
            if std::mem::replace(&mut is_at_start, has_ended) && has_ended {
                line = (readable(&line) + "\n").into_bytes();
            }
            writer.write_all(&line).await?;
        }
    });
    reader
}

/// `message` as valid JSON. An answer that cannot be mended becomes an error, and anything else nothing.
pub(super) fn readable(message: &[u8]) -> String {
    let text = ai_support::mend_json(message);
    let json = text.trim_start_matches('\u{feff}').trim();
    let (outline, values) = outline(json);
    let problem = if values > MAX_VALUES {
        "it holds over 500,000 values".to_owned()
    } else if let Err(error) = serde_json::from_str::<Value>(json) {
        format!("it is not valid JSON: {error}")
    } else {
        return json.to_owned();
    };
    let outline: Value = serde_json::from_str(&outline).unwrap_or_default();
    let is_answer =
        outline["jsonrpc"] == "2.0" && !outline["id"].is_null() && outline["method"].is_null();
    if !is_answer {
        // A banner, or a log that quotes a message.
        return String::new();
    }
    let message = format!("its answer cannot be read, since {problem}");
    let error = json!({ "code": PARSE_ERROR, "message": message });
    json!({ "jsonrpc": "2.0", "id": outline["id"], "error": error }).to_string()
}

/// The top level of `json`, with the objects and lists in it left empty, and about how many values it has in all.
fn outline(json: &str) -> (String, usize) {
    let mut outline = String::new();
    let mut values = 0;
    let mut depth = 0_usize;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in json.chars() {
        let depth_before = depth;
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if is_in_string => is_escaped = true,
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        values += usize::from(depth > depth_before || !is_in_string && character == ',');
        if depth.min(depth_before) <= 1 {
            outline.push(character);
        }
    }
    (outline, values)
}
