//! Text to tokens and back.

use serde_json::Value;
use tokenizers::{AddedVocabulary, Tokenizer};

use crate::Result;
use crate::job::{internal, unsupported};
use crate::network::Config;

pub(super) const THINK: &str = "<think>";
pub(super) const THINK_END: &str = "</think>";
/// Markup that some models have single tokens for.
const TAGS: [&str; 6] =
    [THINK, THINK_END, "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"];
/// llguidance starts the bytes of a control token with this, which no UTF-8 text holds.
const CONTROL: u8 = llguidance::toktrie::TokTrie::SPECIAL_TOKEN_MARKER;

pub(crate) struct Vocabulary {
    /// It has been made to forget the added tokens, so it never looks for them in text.
    tokenizer: Tokenizer,
    /// The bytes of each token; empty for an id that the network has and the tokenizer lacks.
    pieces: Vec<Vec<u8>>,
    /// The sorted ids of tokens that text must never turn into.
    reserved: Vec<u32>,
    tags: Vec<(&'static str, u32)>,
    pub(super) turn_start: u32,
    pub(super) turn_end: u32,
}

impl Vocabulary {
    pub(crate) fn parse(bytes: &[u8], config: &Config) -> Result<Self> {
        let invalid =
            |cause: String| unsupported(format!("its tokenizer.json is not usable: {cause}"));
        let json: Value =
            serde_json::from_slice(bytes).map_err(|error| invalid(error.to_string()))?;
        if json["decoder"]["type"] != "ByteLevel" {
            return Err(unsupported("its tokenizer is not byte-level"));
        }
        let added: Vec<_> = (json["added_tokens"].as_array().into_iter().flatten())
            .filter_map(|token| Some((token["content"].as_str()?, token["id"].as_u64()?)))
            .collect();
        let learned = json["model"]["vocab"].as_object().into_iter().flat_map(|ids| ids.values());
        let mut ids = learned.filter_map(Value::as_u64).chain(added.iter().map(|(_, id)| *id));
        if ids.any(|id| id >= config.vocabulary as u64) {
            return Err(invalid("it has more tokens than config.json allows".to_owned()));
        }

        let mut pieces = llguidance::token_bytes_from_tokenizer_json(&json)
            .map_err(|error| invalid(error.to_string()))?;
        pieces.resize(config.vocabulary, Vec::new());
        let mut tokenizer =
            Tokenizer::from_bytes(bytes).map_err(|error| invalid(error.to_string()))?;
        tokenizer.with_added_vocabulary(AddedVocabulary::new()).with_padding(None);
        tokenizer.with_truncation(None).map_err(internal)?;

        let find =
            |text: &str| added.iter().find(|token| token.0 == text).map(|token| token.1 as u32);
        let chat_ml = |text| find(text).ok_or_else(|| unsupported("its chat format is not ChatML"));
        let mut reserved: Vec<_> = added.iter().map(|(_, id)| *id as u32).collect();
        reserved.sort_unstable();
        let tags: Vec<_> = TAGS.iter().filter_map(|&tag| Some((tag, find(tag)?))).collect();
        for &(tag, id) in &tags {
            // A reply may hold these even where the tokenizer calls them special.
            pieces[id as usize] = tag.into();
        }
        let turn_start = chat_ml("<|im_start|>")?;
        let turn_end = chat_ml("<|im_end|>")?;
        for id in [turn_start, turn_end] {
            pieces[id as usize] = [&[CONTROL], format!("<{id}>").as_bytes()].concat();
        }
        Ok(Self { tokenizer, pieces, reserved, tags, turn_start, turn_end })
    }

    pub(super) fn pieces(&self) -> &[Vec<u8>] {
        &self.pieces
    }

    pub(crate) fn piece(&self, token: u32) -> &[u8] {
        self.pieces.get(token as usize).map_or(&[], Vec::as_slice)
    }

    /// Whether the token stands for text, as opposed to a control token or an unused id.
    pub(crate) fn is_text(&self, token: u32) -> bool {
        self.piece(token).first().is_some_and(|first| *first != CONTROL)
    }

    pub(super) fn tag(&self, tag: &str) -> Option<u32> {
        self.tags.iter().find(|(text, _)| *text == tag).map(|(_, id)| *id)
    }

    pub(super) fn encoder(&self) -> Encoder<'_> {
        Encoder { vocabulary: self, tokens: Vec::new(), text: String::new() }
    }

    /// The tokens of text from anywhere.
    pub(crate) fn text(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        self.encode(text, &mut tokens)?;
        Ok(tokens)
    }

    /// The tokens of trusted markup.
    pub(super) fn markup(&self, markup: &str) -> Result<Vec<u32>> {
        let mut encoder = self.encoder();
        encoder.markup(markup)?;
        encoder.finish()
    }

    fn encode(&self, text: &str, tokens: &mut Vec<u32>) -> Result<()> {
        for &token in self.tokenizer.encode_fast(text, false).map_err(internal)?.get_ids() {
            if self.reserved.binary_search(&token).is_err() {
                tokens.push(token);
                continue;
            }
            // The learned vocabulary can hold a reserved token too. Spell that one out.
            for character in self.tokenizer.id_to_token(token).unwrap_or_default().chars() {
                let id = self.tokenizer.token_to_id(character.encode_utf8(&mut [0; 4]));
                tokens.extend(id.filter(|id| self.reserved.binary_search(id).is_err()));
            }
        }
        Ok(())
    }
}

/// Builds a list of tokens. Adjoining texts are encoded together, as they were in training.
pub(super) struct Encoder<'a> {
    vocabulary: &'a Vocabulary,
    tokens: Vec<u32>,
    text: String,
}

impl Encoder<'_> {
    /// Adds text from anywhere. It stays text whatever it looks like.
    pub(super) fn text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Adds this crate's own text, in which tags become the model's tokens for them.
    pub(super) fn markup(&mut self, mut markup: &str) -> Result<()> {
        let tags = &self.vocabulary.tags;
        let first_tag = |text: &str| {
            tags.iter().filter_map(|&(tag, id)| Some((text.find(tag)?, tag.len(), id))).min()
        };
        while let Some((at, length, id)) = first_tag(markup) {
            self.text(&markup[..at]);
            self.tokens(&[id])?;
            markup = &markup[at + length..];
        }
        self.text(markup);
        Ok(())
    }

    /// Adds markup in which each `{{name}}` is replaced by text. `values` are in template order.
    pub(super) fn template(&mut self, template: &str, values: &[(&str, &str)]) -> Result<()> {
        let mut rest = template.trim_end();
        for (slot, value) in values {
            let missing = || internal(format!("a prompt file lacks {slot}"));
            let (before, after) = rest.split_once(slot).ok_or_else(missing)?;
            self.markup(before)?;
            self.text(value);
            rest = after;
        }
        self.markup(rest)
    }

    pub(super) fn tokens(&mut self, tokens: &[u32]) -> Result<()> {
        if !self.text.is_empty() {
            self.vocabulary.encode(&std::mem::take(&mut self.text), &mut self.tokens)?;
        }
        self.tokens.extend_from_slice(tokens);
        Ok(())
    }

    /// The tokens so far, without those of any text at the end.
    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn finish(mut self) -> Result<Vec<u32>> {
        self.tokens(&[])?;
        Ok(self.tokens)
    }
}
