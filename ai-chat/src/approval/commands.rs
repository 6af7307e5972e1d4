//! Matches command lines against the user's rules.

use ai_core::ShellCommand;
use ai_support::fits_wildcards;

use super::Grant;

/// Programs whose second word says what they do, so that two words make a sensible rule.
const WITH_SUBCOMMANDS: &[&str] =
    &["git", "cargo", "go", "npm", "pnpm", "yarn", "dotnet", "gradle", "mvn", "make", "just"];
/// Subcommands that run whatever follows them.
const RUNNERS: &[&str] =
    &["run", "exec", "x", "dlx", "config", "submodule", "bisect", "rebase", "tool"];

type Words = [Option<String>];

/// Whether one of `grants` allows the simple command `words` by its first words.
pub(super) fn is_granted(grants: &[&Grant], words: &Words) -> bool {
    grants.iter().any(|grant| {
        let Grant::CommandPrefix(prefix) = grant else { return false };
        let prefix = split(prefix);
        let starts = prefix.iter().zip(words).all(|(wanted, word)| word.as_ref() == Some(wanted));
        starts && (1..=words.len()).contains(&prefix.len())
    })
}

/// The deny rule that `command` meets, and whether that is certain.
pub(super) fn deny_rule<'a>(
    rules: &'a [String],
    command: &ShellCommand,
) -> Option<(&'a str, bool)> {
    let verdicts = rules.iter().filter_map(|rule| {
        let wanted = split(rule);
        let all = command.commands.iter().chain(&command.wrapped);
        let verdict = all.filter_map(|words| denies(&wanted, words)).max();
        Some((rule.as_str(), verdict.or((!command.parsed).then_some(false))?))
    });
    verdicts.max_by_key(|(_, certain)| *certain)
}

/// A rule's words. ` *` or `:*` at the end, as other tools write it, says no more than a prefix does.
fn split(rule: &str) -> Vec<String> {
    let rule = [" *", ":*"].iter().find_map(|end| rule.trim().strip_suffix(end)).unwrap_or(rule);
    shlex::split(rule).unwrap_or_else(|| rule.split_whitespace().map(str::to_owned).collect())
}

/// Deny rules reach further than allow rules: the program may be given by its path, and options may
/// come between the words, as in `git -C . push`. `Some(false)` means that only running it would tell.
fn denies(rule: &[String], words: &Words) -> Option<bool> {
    let base = |word: &str| word.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    let (program, wanted) = rule.split_first()?;
    let (first, mut rest) = words.split_first()?;
    let Some(first) = first else { return Some(false) };
    if !fits_wildcards(&base(program), &base(first)) {
        return None;
    }
    for wanted in wanted {
        let mut after_option = false;
        loop {
            let (word, later) = rest.split_first()?;
            rest = later;
            let Some(word) = word else { return Some(false) };
            if fits_wildcards(wanted, word) {
                break;
            }
            // A plain word in the place of a subcommand makes it another command.
            if !wanted.starts_with('-') && !word.starts_with(['-', '+']) && !after_option {
                return None;
            }
            after_option = word.starts_with('-');
        }
    }
    Some(true)
}

/// The grant to offer for a simple command, if its first two words make a narrow one.
pub(super) fn suggested_prefix(words: &Words) -> Option<Grant> {
    let [Some(program), Some(subcommand), ..] = words else { return None };
    let is_word = subcommand.starts_with(|c: char| c.is_ascii_alphabetic())
        && subcommand.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_narrow =
        WITH_SUBCOMMANDS.contains(&program.as_str()) && !RUNNERS.contains(&subcommand.as_str());
    (is_word && is_narrow).then(|| Grant::CommandPrefix(format!("{program} {subcommand}")))
}
