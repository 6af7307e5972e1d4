//! The decision about one call, made without I/O.

use std::path::PathBuf;

use ai_core::{ChangeSet, Effect, Preview, ShellCommand};

use super::{Grant, Rules, ToolRule};
use crate::{ApprovalMode, Mode};

/// Changing these can run programs, or widen what Oriel may do and see.
pub(crate) const PROTECTED: &[&str] =
    &[".agents", ".git", ".mcp.json", ".oriel", ".orielignore", ".prompts"];
/// Programs whose second word says what they do, so that two words make a sensible rule.
const WITH_SUBCOMMANDS: &[&str] =
    &["git", "cargo", "go", "npm", "pnpm", "yarn", "dotnet", "gradle", "mvn", "make", "just"];
/// Subcommands that run whatever follows them.
const RUNNERS: &[&str] =
    &["run", "exec", "x", "dlx", "config", "submodule", "bisect", "rebase", "tool"];

type Words = [Option<String>];

#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    Run { sandboxed: bool },
    Ask { reason: Option<String>, grants: Vec<Grant> },
    Deny(String),
}

pub(crate) struct Policy<'a> {
    pub(crate) mode: Mode,
    pub(crate) approval: ApprovalMode,
    pub(crate) rules: &'a Rules,
    pub(crate) session_grants: &'a [Grant],
    /// Where the protected names really lead, since they may be links.
    pub(crate) protected: &'a [PathBuf],
}

impl Policy<'_> {
    pub(crate) fn decide(&self, tool: &str, effect: Effect, preview: &Preview) -> Decision {
        const RUN: Decision = Decision::Run { sandboxed: false };
        let once =
            |reason: &str| Decision::Ask { reason: Some(reason.to_owned()), grants: Vec::new() };
        let ask = |grant| Decision::Ask { reason: None, grants: vec![grant] };

        if self.mode == Mode::Plan && matches!(effect, Effect::Edit | Effect::Execute) {
            return Decision::Deny("plan mode changes nothing and runs no commands".to_owned());
        }
        if let Preview::Command(command) = preview {
            match self.denial(command) {
                Some((rule, true)) => {
                    return Decision::Deny(format!("the user's rules deny `{rule}`"));
                }
                Some((rule, false)) => {
                    return once(&format!("it may hide `{rule}`, which is denied"));
                }
                None => {}
            }
        }
        let rule = self.rules.of_tool(tool);
        let is_protected = matches!(preview, Preview::Changes(changes) if self.protects(changes));
        match rule {
            Some(ToolRule::Disabled) => return Decision::Deny(format!("{tool} is disabled")),
            Some(ToolRule::Confirm) => return once(&format!("{tool} is set to confirm")),
            _ if self.approval == ApprovalMode::Yolo => return RUN,
            _ if is_protected => return once("it changes .git or Oriel's own settings"),
            Some(ToolRule::Allow) => return RUN,
            None => {}
        }
        let is_auto = self.approval == ApprovalMode::Auto;
        let grant = match preview {
            _ if effect == Effect::Read || self.has(&Grant::Tool(tool.to_owned())) => return RUN,
            Preview::Changes(_) if is_auto => return RUN,
            Preview::Command(command) => return self.decide_command(command, is_auto),
            Preview::Changes(_) => Grant::Edits,
            Preview::Host(host) => Grant::Host(host.clone()),
            _ => Grant::Tool(tool.to_owned()),
        };
        if self.has(&grant) { RUN } else { ask(grant) }
    }

    fn decide_command(&self, command: &ShellCommand, is_auto: bool) -> Decision {
        let exact = Grant::Command(command.line.trim().to_owned());
        let unlisted: Vec<_> =
            command.commands.iter().filter(|words| !self.allows(words)).collect();
        let is_plain = command.parsed && command.concern.is_none() && !command.commands.is_empty();
        if is_plain && unlisted.is_empty() || self.has(&exact) {
            return Decision::Run { sandboxed: false };
        }
        if is_auto && command.parsed && command.can_sandbox {
            return Decision::Run { sandboxed: true };
        }
        let reason = match &command.concern {
            _ if !command.parsed => Some("the command could not be parsed".to_owned()),
            _ if is_auto => Some("it would run outside the sandbox".to_owned()),
            concern => concern.clone().filter(|_| unlisted.is_empty()),
        };
        let prefixes: Option<Vec<_>> =
            unlisted.iter().map(|words| suggested_prefix(words)).collect();
        let mut grants = prefixes.filter(|_| is_plain).unwrap_or_else(|| vec![exact]);
        grants.dedup();
        Decision::Ask { reason, grants }
    }

    fn protects(&self, changes: &ChangeSet) -> bool {
        let is_protected =
            |name: &str| PROTECTED.iter().any(|protected| name.eq_ignore_ascii_case(protected));
        changes.changes().iter().map(|change| &change.path).any(|path| {
            path.name().split(['/', '\\']).any(is_protected)
                || self.protected.iter().any(|real| path.path().starts_with(real))
        })
    }

    fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.rules.grants.iter().chain(self.session_grants)
    }

    fn has(&self, grant: &Grant) -> bool {
        self.grants().any(|other| other == grant)
    }

    fn allows(&self, words: &Words) -> bool {
        self.grants().any(|grant| {
            let Grant::CommandPrefix(prefix) = grant else { return false };
            let prefix = split(prefix);
            let starts =
                prefix.iter().zip(words).all(|(wanted, word)| word.as_ref() == Some(wanted));
            starts && (1..=words.len()).contains(&prefix.len())
        })
    }

    /// The deny rule that the command meets, and whether that is certain.
    fn denial(&self, command: &ShellCommand) -> Option<(&str, bool)> {
        let verdicts = self.rules.deny.iter().filter_map(|rule| {
            let wanted = split(rule);
            let all = command.commands.iter().chain(&command.wrapped);
            let verdict = all.filter_map(|words| denies(&wanted, words)).max();
            Some((rule.as_str(), verdict.or((!command.parsed).then_some(false))?))
        });
        verdicts.max_by_key(|(_, certain)| *certain)
    }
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
    let ((program, wanted), (first, mut rest)) = (rule.split_first()?, words.split_first()?);
    let Some(first) = first else { return Some(false) };
    if base(first) != base(program) {
        return None;
    }
    for wanted in wanted {
        let mut after_option = false;
        loop {
            let (word, later) = rest.split_first()?;
            rest = later;
            let Some(word) = word else { return Some(false) };
            if word == wanted {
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

fn suggested_prefix(words: &Words) -> Option<Grant> {
    let [Some(program), Some(subcommand), ..] = words else { return None };
    let is_word = subcommand.starts_with(|c: char| c.is_ascii_alphabetic())
        && subcommand.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_narrow =
        WITH_SUBCOMMANDS.contains(&program.as_str()) && !RUNNERS.contains(&subcommand.as_str());
    (is_word && is_narrow).then(|| Grant::CommandPrefix(format!("{program} {subcommand}")))
}
