//! Fills in the rest of a line, with a model that was not trained to look at what follows a gap.
//!
//! The model goes on from the text before the gap, as plain text. It writes its likeliest line and a
//! few that branch off from that. The one after which the text below is likeliest is chosen.

use ai_core::Infill;

use crate::Result;
use crate::chat::Vocabulary;
use crate::job::internal;
use crate::reader::Reader;

const MAX_LINES: usize = 4;
/// How much of the text after the gap has a say.
const SUFFIX_TOKENS: usize = 32;
/// A branch is tried if the logarithm of its probability is at most this far below the likeliest token's.
const MAX_DOUBT: f32 = 5.0;

/// The text before a gap, as tokens.
pub(crate) struct Gap<'a> {
    vocabulary: &'a Vocabulary,
    pub(crate) prompt: Vec<u32>,
    /// The end of that text, which the model writes again. Its last token may be only the start of the one
    /// that the model would use, and would then lead it astray.
    rewritten: Vec<u8>,
    suffix: &'a str,
}

#[derive(Clone, Default)]
struct Line {
    tokens: Vec<u32>,
    bytes: Vec<u8>,
    /// The logarithm of its probability.
    likelihood: f32,
}

impl<'a> Gap<'a> {
    pub(crate) fn new(vocabulary: &'a Vocabulary, infill: &'a Infill) -> Result<Self> {
        // The line break in front leaves something to read, whatever is taken off the end.
        let mut prompt = [vocabulary.text("\n")?, vocabulary.text(&infill.prefix)?].concat();
        let mut rewritten = Vec::new();
        if prompt.len() > 1
            && let Some(last) = prompt.pop()
        {
            rewritten = vocabulary.piece(last).to_vec();
        }
        Ok(Self { vocabulary, prompt, rewritten, suffix: &infill.suffix })
    }

    /// The text for the gap, and its number of tokens. `reader` has read a start of the prompt.
    pub(crate) fn fill(&self, reader: &mut Reader, max_tokens: usize) -> Result<(String, usize)> {
        let mut branches = vec![Line::default()];
        let mut best: Option<(f32, Line)> = None;
        let has_suffix = !self.suffix.trim().is_empty();
        for _ in 0..if has_suffix { MAX_LINES } else { 1 } {
            branches.sort_by(|a, b| a.likelihood.total_cmp(&b.likelihood));
            let Some(mut line) = branches.pop() else { break };
            self.finish(&mut line, reader, max_tokens, &mut branches)?;
            let fit = if has_suffix { self.fit(&line, reader)? } else { 0.0 };
            if best.as_ref().is_none_or(|(best, _)| fit > *best) {
                best = Some((fit, line));
            }
        }
        let (_, line) = best.ok_or_else(|| internal("no line was written"))?;
        Ok((self.text(&line), line.tokens.len()))
    }

    /// Adds the likeliest token until the line ends, and notes each runner-up as a branch.
    fn finish(
        &self,
        line: &mut Line,
        reader: &mut Reader,
        max_tokens: usize,
        branches: &mut Vec<Line>,
    ) -> Result<()> {
        while self.end(line).is_none() && line.tokens.len() < max_tokens {
            let scores = reader.scores_after(&[&self.prompt[..], &line.tokens].concat())?;
            let total = log_total(&scores);
            let owed = self.rewritten.get(line.bytes.len()..).unwrap_or_default();
            let can_follow = |token: u32| {
                let piece = self.vocabulary.piece(token);
                self.vocabulary.is_text(token)
                    && (piece.starts_with(owed) || owed.starts_with(piece))
            };
            let mut ranked: Vec<_> =
                (0..).zip(scores).filter(|(token, _)| can_follow(*token)).collect();
            let count = ranked.len().min(MAX_LINES);
            if count == 0 {
                break;
            }
            let by_score = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1);
            ranked.select_nth_unstable_by(count - 1, by_score);
            ranked[..count].sort_by(by_score);
            let with = |&(token, score): &(u32, f32)| Line {
                tokens: [&line.tokens[..], &[token]].concat(),
                bytes: [&line.bytes, self.vocabulary.piece(token)].concat(),
                likelihood: line.likelihood + score - total,
            };
            let next = with(&ranked[0]);
            let others = ranked[1..count]
                .iter()
                .filter(|(_, score)| ranked[0].1 - score <= MAX_DOUBT)
                .map(with);
            // Two ways to end the same line are one line.
            branches.extend(
                others.filter(|other| {
                    self.end(other).is_none() || self.text(other) != self.text(&next)
                }),
            );
            *line = next;
        }
        Ok(())
    }

    /// The line break that ends the line, if that has been written. One before any text does not.
    fn end(&self, line: &Line) -> Option<usize> {
        let new = line.bytes.get(self.rewritten.len()..)?;
        let start = new.len() - new.trim_ascii_start().len();
        Some(self.rewritten.len() + start + new[start..].iter().position(|byte| *byte == b'\n')?)
    }

    fn text(&self, line: &Line) -> String {
        let new = line.bytes.get(self.rewritten.len()..self.end(line).unwrap_or(line.bytes.len()));
        String::from_utf8_lossy(new.unwrap_or_default()).into_owned()
    }

    /// The logarithm of the probability of `line` with the start of the suffix after it.
    fn fit(&self, line: &Line, reader: &mut Reader) -> Result<f32> {
        let (rest_of_line, _) = self.suffix.split_once('\n').unwrap_or((self.suffix, ""));
        let text = self.text(line);
        // A line that is written to its end has its own closing brackets.
        let text = text.strip_suffix(rest_of_line.trim_end()).unwrap_or(&text);
        let written = String::from_utf8_lossy(&self.rewritten) + text;
        let shown = self
            .vocabulary
            .text(&self.suffix[..self.suffix.floor_char_boundary(16 * SUFFIX_TOKENS)])?;
        let shown: usize =
            shown.iter().take(SUFFIX_TOKENS).map(|token| self.vocabulary.piece(*token).len()).sum();
        let tokens = self.vocabulary.text(&format!(
            "{written}{}",
            &self.suffix[..self.suffix.floor_char_boundary(shown)]
        ))?;
        // The scores after the last token are of no use.
        let read = [&self.prompt[..], &tokens[..tokens.len().saturating_sub(1)]].concat();
        let scores = reader.last_scores(&read, tokens.len())?;
        Ok(tokens
            .iter()
            .zip(scores)
            .map(|(token, scores)| scores[*token as usize] - log_total(&scores))
            .sum())
    }
}

/// What turns a score into the logarithm of a probability, when taken from it.
fn log_total(scores: &[f32]) -> f32 {
    let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let near = scores.iter().map(|score| score - top).filter(|power| *power > -20.0);
    top + near.map(f32::exp).sum::<f32>().ln()
}
