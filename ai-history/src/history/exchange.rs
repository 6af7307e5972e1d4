//! An exchange as it is read back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ai_chat::RecordedExchange;
use ai_core::{
    Caller, LanguageModel, Message, ModelError, ModelInfo, ModelNeed, ModelRequest, Reply, Usage,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::{Answer, Line, Piece, Request};

ai_support::named_enum! {
    /// How an exchange ended.
    pub enum ExchangeStatus {
        /// The reply is complete.
        Done = "done",
        /// The model or the connection failed.
        Failed = "failed",
        /// The caller stopped listening.
        Cancelled = "cancelled",
        /// It is still under way, or its process was killed.
        Open = "open",
    }
}

/// A line in a list of exchanges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExchangeSummary {
    /// For a session's, that session's id, a dot and a number.
    pub id: String,
    /// When it began, in milliseconds since 1970.
    pub time: u64,
    /// The agent that asked.
    pub agent: String,
    /// What for.
    pub purpose: String,
    /// In which session.
    pub session: Option<String>,
    /// The id of the model.
    pub model: String,
    /// The id of the system prompt, or of the variant that took its place.
    pub prompt: Option<String>,
    /// Whether a file of the user's supplied that.
    pub is_customized: bool,
    /// The start of the last message.
    pub preview: String,
    /// How it ended.
    pub status: ExchangeStatus,
    /// How long it took.
    pub milliseconds: Option<u64>,
    /// How long the first output took.
    pub first_output_milliseconds: Option<u64>,
    /// The tokens, if the provider reported them.
    pub usage: Option<Usage>,
    /// What those cost in US dollars, if the provider said or the model had a price at the time.
    pub cost: Option<f64>,
}

/// An exchange that a search found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SearchHit {
    /// The exchange.
    #[serde(flatten)]
    pub exchange: ExchangeSummary,
    /// The text around a word of the query, on one line.
    pub snippet: String,
}

/// One attempt at a request, with its reply. [`RecordedExchange`] gives those.
#[derive(Clone, Debug)]
pub struct Exchange {
    file: Arc<str>,
    pieces: Arc<HashMap<String, Piece>>,
    pub(super) asked: Box<Request>,
    pub(super) answer: Box<Answer>,
    is_open: bool,
}

/// As JSON it is the summary with `request`, `reply` and `error`.
impl Serialize for Exchange {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            summary: ExchangeSummary,
            request: ModelRequest,
            reply: &'a Reply,
            error: Option<&'a ModelError>,
        }
        Whole {
            summary: self.summary(),
            request: self.request(),
            reply: self.reply(),
            error: self.answer.error.as_ref(),
        }
        .serialize(serializer)
    }
}

impl Exchange {
    /// Those of one file, the oldest first.
    pub(crate) fn all(file: &str, lines: Vec<Line>) -> Vec<Self> {
        let mut pieces = HashMap::new();
        let mut requests = BTreeMap::new();
        let mut answers = HashMap::new();
        for line in lines {
            match line {
                Line::Piece(piece) => _ = pieces.insert(piece.id.clone(), piece),
                Line::Request(request) => _ = requests.insert(request.number, request),
                Line::Reply(answer) => _ = answers.insert(answer.number, answer),
                Line::OrielHistory { .. } => {}
            }
        }
        let file = Arc::<str>::from(file);
        let pieces = Arc::new(pieces);
        let exchange = |(number, asked)| {
            let answer = answers.remove(&number);
            Self {
                file: file.clone(),
                pieces: pieces.clone(),
                asked,
                is_open: answer.is_none(),
                answer: answer.unwrap_or_default(),
            }
        };
        requests.into_iter().map(exchange).collect()
    }

    /// All but the request and the reply.
    pub fn summary(&self) -> ExchangeSummary {
        let caller = self.caller().clone();
        let usage = self.reply().usage.map(|usage| usage.priced(self.model().price));
        let status = match self.ending() {
            Some(Ok(())) => ExchangeStatus::Done,
            Some(Err(_)) => ExchangeStatus::Failed,
            None if self.is_open => ExchangeStatus::Open,
            None => ExchangeStatus::Cancelled,
        };
        ExchangeSummary {
            id: self.id(),
            time: self.asked.time,
            agent: caller.agent,
            purpose: caller.purpose,
            session: caller.session,
            model: self.model().id.clone(),
            prompt: caller.prompt,
            is_customized: caller.is_customized,
            preview: self.asked.preview.clone(),
            status,
            milliseconds: Some(self.answer.milliseconds).filter(|_| !self.is_open),
            first_output_milliseconds: self.answer.first_output_milliseconds,
            usage,
            cost: usage.and_then(|usage| usage.cost),
        }
    }

    /// The body that the provider was sent. `model` has to be the one that was asked, and only writes out the
    /// conversation: what the settings added is as it was then. `None` if that was not recorded.
    pub fn body(&self, model: &dyn LanguageModel) -> Option<serde_json::Value> {
        let then = self.asked.bare_body.as_ref()?.as_object()?;
        let now = model.body(&self.asked.rest)?;
        let mut body = model.body(&self.request())?;
        let fields = body.as_object_mut()?;
        fields.retain(|name, _| then.contains_key(name) || now.get(name).is_none());
        for (name, value) in then.iter().filter(|(name, value)| now.get(name) != Some(value)) {
            // The model now speaks another API.
            if value.as_array().is_some_and(Vec::is_empty) {
                return None;
            }
            fields.insert(name.clone(), value.clone());
        }
        Some(body)
    }

    /// The request, to be sent again outside its session, and what a model needs for that.
    pub fn for_another_model(&self) -> (ModelRequest, ModelNeed) {
        let mut request = self.request();
        let mut need = ModelNeed::new(&self.caller().purpose);
        request.caller = Caller::new("replay", &need.purpose);
        need.capabilities = request.needs();
        (request, need)
    }

    /// Its messages from the last back, as far as they are not in `seen`. They are added to that.
    pub(super) fn unseen_messages<'a>(&'a self, seen: &mut HashSet<&'a str>) -> Vec<&'a Piece> {
        let piece = |id: &Option<String>| self.pieces.get(id.as_ref()?);
        let chain =
            std::iter::successors(piece(&self.asked.last_message), |last| piece(&last.after));
        chain.take_while(|piece| seen.insert(&piece.id)).collect()
    }

    /// What this added to its conversation, for a search.
    pub(super) fn new_text<'a>(&'a self, seen: &mut HashSet<&'a str>) -> String {
        let messages = self.unseen_messages(seen).into_iter().rev().filter_map(decode::<Message>);
        let mut texts: Vec<_> = messages
            .filter(|it| !matches!(it, Message::Assistant(_)))
            .map(|it| it.text())
            .collect();
        texts.extend(
            self.asked.rest.infill.iter().flat_map(|it| [it.prefix.clone(), it.suffix.clone()]),
        );
        let reply = &self.reply().message;
        texts.extend([reply.reasoning.clone(), reply.text.clone()]);
        for call in &reply.tool_calls {
            texts.push(call.name.clone());
            texts.extend(
                call.arguments
                    .values()
                    .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)),
            );
        }
        texts.extend(self.answer.error.iter().map(|error| error.message().to_owned()));
        texts.join("\n")
    }
}

fn decode<T: DeserializeOwned>(piece: &Piece) -> Option<T> {
    serde_json::from_str(piece.value.get()).ok()
}

impl RecordedExchange for Exchange {
    fn id(&self) -> String {
        format!("{}.{}", self.file, self.asked.number)
    }

    fn caller(&self) -> &Caller {
        &self.asked.rest.caller
    }

    fn model(&self) -> &ModelInfo {
        &self.asked.model
    }

    fn request(&self) -> ModelRequest {
        const DAMAGED: &str = "[This part of the record is damaged.]";
        let mut request = self.asked.rest.clone();
        let chain = self.unseen_messages(&mut HashSet::new());
        request.system = self
            .pieces
            .get(&self.asked.system)
            .and_then(decode)
            .unwrap_or_else(|| DAMAGED.to_owned());
        request.tools = self.pieces.get(&self.asked.tools).and_then(decode).unwrap_or_default();
        let is_cut = chain.last().map_or(&self.asked.last_message, |first| &first.after).is_some();
        let messages = chain.into_iter().rev().map(decode).collect::<Vec<_>>();
        request.messages = is_cut
            .then_some(None)
            .into_iter()
            .chain(messages)
            .map(|it| it.unwrap_or_else(|| Message::user(DAMAGED)))
            .collect();
        request
    }

    fn reply(&self) -> &Reply {
        &self.answer.reply
    }

    fn ending(&self) -> Option<Result<(), &ModelError>> {
        self.answer.error.as_ref().map(Err).or(self.answer.is_complete.then_some(Ok(())))
    }
}
