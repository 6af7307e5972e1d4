use serde_json::{Value, json};

/// What a [`MockServer`](crate::MockServer) answers to one request.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpReply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    /// Each is sent as one HTTP chunk, which a client reads as one piece at most.
    pub(crate) chunks: Vec<Vec<u8>>,
    pub(crate) end: End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Clean,
    Cut,
    Stall,
}

impl HttpReply {
    /// Any reply.
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type".to_owned(), content_type.to_owned())];
        Self { status, headers, chunks: vec![body.into()], end: End::Clean }
    }

    /// A JSON document.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    /// An event stream with exactly this body.
    pub fn sse(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream", body)
    }

    /// An OpenAI-style stream with these `delta` objects. With a finish reason it ends properly,
    /// and reports 100 input and 10 output tokens.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>, finish: Option<&str>) -> Self {
        let mut body = String::new();
        let mut event = |data: Value| body.extend(["data: ", &data.to_string(), "\n\n"]);
        for delta in deltas {
            event(json!({ "choices": [{ "index": 0, "delta": delta }] }));
        }
        if let Some(finish) = finish {
            event(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": finish }] }));
            event(
                json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } }),
            );
            body.push_str("data: [DONE]\n\n");
        }
        Self::sse(body)
    }

    /// An OpenAI-style answer.
    pub fn text(text: &str) -> Self {
        Self::deltas([json!({ "content": text })], Some("stop"))
    }

    /// The start of an OpenAI-style answer, with no end.
    pub fn partial_text(text: &str) -> Self {
        Self::deltas([json!({ "content": text })], None)
    }

    /// An OpenAI-style tool call. A string for `arguments` is sent as it is.
    pub fn call(name: &str, arguments: &Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let function = json!({ "name": name, "arguments": arguments });
        let call = json!({ "index": 0, "id": "call_0", "type": "function", "function": function });
        Self::deltas([json!({ "tool_calls": [call] })], Some("tool_calls"))
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sends the body in pieces, with sizes that `next_size` gives.
    pub fn split(mut self, mut next_size: impl FnMut() -> usize) -> Self {
        let body = std::mem::take(&mut self.chunks).concat();
        let mut rest = body.as_slice();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(next_size().clamp(1, rest.len()));
            self.chunks.push(piece.to_vec());
            rest = later;
        }
        self
    }

    /// Drops the connection after the body, without ending the response.
    pub fn then_cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    /// Goes silent after the body, until the client hangs up.
    pub fn then_stall(self) -> Self {
        Self { end: End::Stall, ..self }
    }
}
