//! What a model takes. Its name says most of that, and the server's listing corrects it.

use ai_http::wire;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Thinking {
    Never,
    /// Up to a number of tokens.
    Budget,
    /// As the model sees fit, steered by an effort.
    Adaptive,
}

#[derive(Clone, Debug)]
pub(crate) struct Abilities {
    pub(crate) thinking: Thinking,
    pub(crate) thinks_unasked: bool,
    pub(crate) can_stop_thinking: bool,
    /// Its thinking is valid only after the very prompt, tools and messages that it was written after.
    pub(crate) binds_thinking: bool,
    pub(crate) forced_call: bool,
    pub(crate) effort: bool,
    pub(crate) temperature: bool,
    pub(crate) output_schema: bool,
    pub(crate) images: bool,
    pub(crate) window: Option<u32>,
    /// For a request with no limit; the API needs one.
    pub(crate) usual_output: u32,
    pub(crate) max_output: Option<u32>,
}

/// Another maker's model, on a server that has only the older parts of the API.
const NOT_CLAUDE: Abilities = Abilities {
    thinking: Thinking::Budget,
    thinks_unasked: false,
    can_stop_thinking: true,
    binds_thinking: false,
    forced_call: true,
    effort: false,
    temperature: true,
    output_schema: false,
    images: true,
    window: None,
    usual_output: 8192,
    max_output: None,
};

impl Abilities {
    /// A Claude that is newer than any known here is sent only what the strictest of them takes.
    pub(crate) fn by_name(name: &str) -> Self {
        let name = name.to_lowercase();
        let Some((_, name)) = name.split_once("claude-") else { return NOT_CLAUDE };
        let stated = version(name);
        let version = stated.unwrap_or((u8::MAX, 0));
        let always_thinks = name.contains("fable") || name.contains("mythos") || version > (5, 0);
        let (thinking, usual_output) = match version {
            _ if version >= (4, 6) => (Thinking::Adaptive, 64_000),
            _ if version >= (3, 7) => (Thinking::Budget, 32_000),
            _ => (Thinking::Never, 4096),
        };
        Self {
            thinking,
            thinks_unasked: version >= (5, 0),
            can_stop_thinking: !always_thinks,
            binds_thinking: version >= (5, 1),
            forced_call: version < (5, 1),
            effort: version >= (4, 6) || version == (4, 5) && name.contains("opus"),
            temperature: version < (4, 7),
            output_schema: version >= (4, 5),
            window: stated.map(|_| if version >= (4, 6) { 1_000_000 } else { 200_000 }),
            usual_output,
            ..NOT_CLAUDE
        }
    }

    pub(crate) fn learn(&mut self, name: &str, listing: &Value) {
        // An alias is not listed, but the dated model that it stands for is, newest first.
        let is_dated = |entry: &&Value| {
            let date = entry["id"].as_str().and_then(|id| id.strip_prefix(name)?.strip_prefix('-'));
            date.is_some_and(|date| date.len() == 8 && date.parse::<u32>().is_ok())
        };
        let entries = wire::models(listing);
        let exact = entries.iter().find(|entry| entry["id"] == name);
        let Some(entry) = exact.or_else(|| entries.iter().find(is_dated)) else { return };

        self.window = wire::token_count(&entry["max_input_tokens"]).or(self.window);
        self.max_output = wire::token_count(&entry["max_tokens"]);
        self.usual_output = self.max_output.unwrap_or(self.usual_output);
        let supports = |path| entry.pointer(&format!("/capabilities/{path}/supported"))?.as_bool();
        self.effort = supports("effort").unwrap_or(self.effort);
        self.images = supports("image_input").unwrap_or(self.images);
        self.output_schema = supports("structured_outputs").unwrap_or(self.output_schema);
        self.thinking = match (supports("thinking"), supports("thinking/types/adaptive")) {
            (Some(false), _) => Thinking::Never,
            (_, Some(true)) => Thinking::Adaptive,
            (_, Some(false)) => Thinking::Budget,
            (_, None) => self.thinking,
        };
    }
}

/// The version in `sonnet-4-5-20250929`, `3-7-sonnet` or `opus-4.1`. A date is too large to count.
fn version(name: &str) -> Option<(u8, u8)> {
    let numbers = name.split(|c: char| !c.is_ascii_alphanumeric()).map(|word| word.parse().ok());
    let mut numbers = numbers.skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}
