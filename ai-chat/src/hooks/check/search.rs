//! Undo as search: tries one change to a file after another, and keeps only what the check finds better.
//!
//! Each candidate is asked for on the side, with only the code and the failure. In a conversation, a
//! small model copies the attempt that has just failed.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use ai_core::{
    Capability, Effort, FinishReason, LanguageModel, Message, ModelNeed, ModelRequest,
    RequestOption, text,
};
use serde_json::json;
use tokio::time::Instant;

use super::command::{CheckCommand, Run};
use super::source::{Source, indent};
use super::{output, request};
use crate::hooks::small_model::{EDIT_FILE, READ_FILE};
use crate::log::{ChatError, CheckStatus, ToolStatus};
use crate::turn::TurnContext;

/// No candidate is begun after this long, once the least number have been asked for.
const TIME: Duration = Duration::from_secs(120);
const LEAST_CANDIDATES: usize = 6;
const MOST_CANDIDATES: usize = 40;
const FILE_BYTES: usize = 256 << 10;
/// What a small model is shown of the file, the failure and the request.
const CODE_BYTES: usize = 3500;
const FAILURE_BYTES: usize = 700;
const REQUEST_BYTES: usize = 1000;
/// How many single lines are tried between two attempts at a whole function.
const LINES_IN_A_ROUND: usize = 5;
/// A longer function holds too much that its tests may not cover to be written afresh.
const MAX_AFRESH_LINES: usize = 25;

/// A way to ask for a candidate. Each finds repairs that the others miss.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    /// The model corrects a function of its choice.
    Rewrite,
    /// It is told that this line is wrong.
    Line(usize),
    /// It writes the function that starts at this line without seeing its body, so cannot copy the fault.
    Afresh(usize),
}

pub(super) struct Search<'a> {
    pub(super) turn: &'a TurnContext,
    pub(super) model: &'a dyn LanguageModel,
    pub(super) command: &'a CheckCommand,
    pub(super) file: &'a str,
    /// A piece of the line that the model has chosen to edit, if it has.
    pub(super) hint: Option<&'a str>,
}

/// What became of an edit.
#[derive(PartialEq)]
pub(super) enum Verdict {
    Kept,
    TakenBack,
    /// The check or the undo could not be done, so nothing more is to be tried.
    Unknown,
}

impl Search<'_> {
    /// `best` is the check's run on the files as they are, before and after. Gives the number of candidates that
    /// were checked, or `None` if there is no telling where in the file to try.
    pub(super) async fn run(&self, best: &mut Run) -> Result<Option<usize>, ChatError> {
        let turn = self.turn;
        let listing = turn.call_tool(READ_FILE, json!({ "path": self.file }), FILE_BYTES).await?;
        let mut source = Source::from_listing(&listing.text);
        if listing.status != ToolStatus::Done || self.excerpt(&source, best).is_none() {
            return Ok(None);
        }
        let start = Instant::now();
        let mut known = HashSet::from([source.essence().join("\n")]);
        let (mut asked, mut checked) = (Vec::new(), 0);
        for number in 0..MOST_CANDIDATES {
            let has_time = async { start.elapsed() < TIME };
            if number >= LEAST_CANDIDATES
                && !turn.observe(&format!("repair:{number}"), has_time).await
                || !best.has_failed()
                || turn.world().has_steering(turn)
            {
                break;
            }
            let Some(excerpt) = self.excerpt(&source, best) else { break };
            let way = self.next_way(&source, &excerpt, best, &asked);
            let candidate = self.ask(&source, &excerpt, best, way, asked.contains(&way)).await?;
            asked.push(way);
            let (old, new) = source.edit_to(&candidate);
            if !known.insert(candidate.essence().join("\n")) || changes_a_test(&old, &new) {
                continue;
            }
            let first_change = turn.state().progress.changes.len();
            let arguments = json!({ "path": self.file, "old_text": old, "new_text": new });
            match turn.call_tool(EDIT_FILE, arguments, FAILURE_BYTES).await?.status {
                ToolStatus::Done => checked += 1,
                ToolStatus::Failed => continue,
                _ => break,
            }
            match judge(turn, self.command, first_change, best, checked == 1).await? {
                Verdict::Kept => (source, asked) = (candidate, Vec::new()),
                Verdict::TakenBack => {}
                Verdict::Unknown => break,
            }
        }
        Ok(Some(checked))
    }

    /// The lines that the failure, the model or the request point to, likeliest first.
    fn suspects(&self, source: &Source, failure: &Run) -> Vec<usize> {
        let name = self.file.rsplit('/').next().unwrap_or_default();
        let places = failure.output.match_indices(name).filter_map(|(at, _)| {
            let is_whole_name =
                !failure.output[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            let rest = &failure.output[at + name.len()..];
            let rest = rest
                .strip_prefix(':')
                .or(rest.strip_prefix("\", line "))
                .filter(|_| is_whole_name)?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
        });
        let hint = self.hint.and_then(|hint| hint.trim().lines().next());
        let hinted = hint.and_then(|hint| source.lines.iter().position(|line| line.contains(hint)));
        places.chain(hinted).filter(|at| *at < tests_start(source)).take(3).collect()
    }

    /// The function that a suspect line is in, or else one that the request or the failure names.
    fn focus(&self, source: &Source, failure: &Run) -> Option<Range<usize>> {
        let mut functions = source.functions();
        functions.retain(|function| function.start < tests_start(source));
        let said =
            self.turn.state().progress.asked() + &output::gist(&failure.output, FAILURE_BYTES, 0);
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let is_named = |function: &&Range<usize>| {
            let name = source.lines[function.start]
                .split_once('(')
                .and_then(|(head, _)| head.rsplit(|c| !is_in_name(c)).next());
            name.is_some_and(|name| {
                !name.is_empty() && said.split(|c| !is_in_name(c)).any(|word| word == name)
            })
        };
        let suspects = self.suspects(source, failure);
        let suspected = suspects.iter().find_map(|at| functions.iter().find(|it| it.contains(at)));
        suspected
            .or_else(|| functions.iter().find(is_named))
            .or(functions.first().filter(|_| functions.len() == 1))
            .cloned()
    }

    /// What the model is shown: all of a short file, or else one function.
    fn excerpt(&self, source: &Source, failure: &Run) -> Option<Range<usize>> {
        let around = self
            .suspects(source, failure)
            .first()
            .map(|at| at.saturating_sub(15)..tests_start(source).min(at + 15));
        let choices = [Some(0..tests_start(source)), self.focus(source, failure), around];
        choices
            .into_iter()
            .flatten()
            .find(|range| !range.is_empty() && source.text(range.clone()).len() <= CODE_BYTES)
    }

    /// A round is one rewrite, a few single lines, and one function afresh.
    fn next_way(
        &self,
        source: &Source,
        excerpt: &Range<usize>,
        failure: &Run,
        asked: &[Way],
    ) -> Way {
        let focus = self.focus(source, failure).filter(|focus| excerpt.contains(&focus.start));
        let heads: Vec<_> = source.functions().iter().map(|function| function.start).collect();
        let can_be_wrong = |at: &usize| {
            let line = &source.lines[*at];
            let is_statement = !indent(line).is_empty() || line.contains('=');
            let has_content = line
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| !matches!(word, "" | "else" | "try" | "end"));
            excerpt.contains(at) && !heads.contains(at) && is_statement && has_content
        };
        let suspects = self.suspects(source, failure);
        // Of equals, the later line comes first: what a function gives is nearest to what the check saw.
        let lines = source.code().into_iter().rev().filter(can_be_wrong);
        let line = lines.min_by_key(|at| {
            let tries = asked.iter().filter(|way| **way == Way::Line(*at)).count();
            (tries, !suspects.contains(at), focus.as_ref().is_none_or(|focus| !focus.contains(at)))
        });
        let afresh = focus.filter(|focus| {
            source.code().iter().filter(|at| focus.contains(at)).count() <= MAX_AFRESH_LINES
        });
        let way = match asked.len() % (LINES_IN_A_ROUND + 2) {
            0 => None,
            1..=LINES_IN_A_ROUND => line.map(Way::Line),
            _ => afresh.map(|function| Way::Afresh(function.start)),
        };
        way.unwrap_or(Way::Rewrite)
    }

    /// The file as the model would have it. A question that is `repeated` gets a random answer.
    async fn ask(
        &self,
        source: &Source,
        excerpt: &Range<usize>,
        failure: &Run,
        way: Way,
        repeated: bool,
    ) -> Result<Source, ChatError> {
        let turn = self.turn;
        let (prompt, line, code) = match way {
            Way::Rewrite => ("repair-rewrite", String::new(), source.text(excerpt.clone())),
            Way::Line(at) => {
                ("repair-line", text::fenced(source.lines[at].trim()), source.text(excerpt.clone()))
            }
            Way::Afresh(at) => {
                let head = source.lines[at].trim();
                let stub =
                    source.with_lines(source.block(at), &Source::new(&format!("{head}\n    ...")));
                let end =
                    (excerpt.end + stub.lines.len()).saturating_sub(source.lines.len()).max(at + 1);
                ("repair-afresh", head.to_owned(), stub.text(excerpt.start..end))
            }
        };
        let asked = turn.state().progress.asked();
        let values = [
            ("request", &*text::keep_ends(&asked, REQUEST_BYTES)),
            ("file", self.file),
            ("code", &text::fenced(code.trim_end())),
            ("output", &text::fenced(&output::gist(&failure.output, FAILURE_BYTES, 0))),
            ("line", &line),
        ];
        let task = turn.render("repair-task", &values).await?.text;
        let question = turn.render(prompt, &values).await?.text;
        let mut request = ModelRequest::default();
        request.messages.push(Message::user(format!("{}\n\n{question}", task.trim_end())));
        request.caller = request.caller.with_prompt("repair-task", turn.prompts());
        request.temperature = Some(if repeated { 0.9 } else { 0.0 });
        request.max_output_tokens =
            Some(if matches!(way, Way::Line(_)) { 100 } else { 100 + code.len() as u32 / 3 });
        request.effort = self.model.info().can(Capability::Reasoning).then_some(Effort::None);
        // The model would go on to explain itself.
        if self.model.supports(RequestOption::Stop) {
            request.sampling.stop.push("\n```\n\n".to_owned());
        }
        let reply = turn.ask_model(&ModelNeed::new("repair"), self.model, request).await?;

        let said = &reply.message.text;
        let fenced = said.split_once("```").and_then(|(_, rest)| rest.split_once('\n'));
        let new = Source::new(
            fenced.map_or(&**said, |(_, rest)| rest.split("```").next().unwrap_or(rest)),
        );
        let rewritten = source.with_functions(&new, excerpt);
        Ok(match way {
            _ if reply.finish == FinishReason::Length => source.clone(),
            // Asked for a line, the model may give the whole function all the same.
            Way::Line(at) if rewritten == *source && (1..=3).contains(&new.code().len()) => {
                source.with_lines(at..at + 1, &new)
            }
            _ => rewritten,
        })
    }
}

/// Where the tests begin in a file that has its own.
fn tests_start(source: &Source) -> usize {
    let start = source
        .lines
        .iter()
        .position(|line| line.starts_with("#[cfg(test)]") || line.starts_with("def test_"));
    start.unwrap_or(source.lines.len())
}

/// Whether an edit takes away or alters an assertion.
pub(super) fn changes_a_test(old: &str, new: &str) -> bool {
    old.lines().map(str::trim).any(|line| request::is_assertion(line) && !new.contains(line))
}

/// Runs the check on the changes from `first_change` on, and takes them back unless it goes better than `best`.
pub(super) async fn judge(
    turn: &TurnContext,
    command: &CheckCommand,
    first_change: usize,
    best: &mut Run,
    is_first: bool,
) -> Result<Verdict, ChatError> {
    let (changes, start) = (first_change..turn.state().progress.changes.len(), Instant::now());
    let run = command.run(turn, best.seconds_for_next(is_first)).await?;
    // Python and others take a file of the same size, changed in the same second, for unchanged.
    if run.has_failed() {
        tokio::time::sleep_until(start + Duration::from_secs(1)).await;
    }
    let verdict = if run.status == CheckStatus::NotChecked {
        Verdict::Unknown
    } else if !run.has_failed() || run.score() > best.score() {
        Verdict::Kept
    } else if turn.take_back("Take back the edit, which did not help", changes).await?.status
        == ToolStatus::Done
    {
        return Ok(Verdict::TakenBack);
    } else {
        Verdict::Unknown
    };
    *best = run;
    Ok(verdict)
}
