//! The hooks that the settings hold, in Claude Code's form.

use std::path::PathBuf;
use std::time::Duration;

use fancy_regex::Regex;
use serde_json::{Map, Value};

use crate::Settings;
use crate::permissions::{Rule, is_called};

ai_support::named_enum! {
    /// When a hook runs.
    pub(super) enum Event {
        /// Before a session's first turn in this process, and after a summary.
        SessionStart = "SessionStart",
        /// The user has sent a message.
        UserPromptSubmit = "UserPromptSubmit",
        /// Before a call.
        PreToolUse = "PreToolUse",
        /// A call needs approval, which the hook can give or refuse.
        PermissionRequest = "PermissionRequest",
        /// The user is about to be asked.
        Notification = "Notification",
        /// A call has worked.
        PostToolUse = "PostToolUse",
        /// A call has failed.
        PostToolUseFailure = "PostToolUseFailure",
        /// A sub-agent begins.
        SubagentStart = "SubagentStart",
        /// A sub-agent has answered.
        SubagentStop = "SubagentStop",
        /// The model has answered.
        Stop = "Stop",
        /// Before the conversation is shortened.
        PreCompact = "PreCompact",
        /// After that.
        PostCompact = "PostCompact",
        /// Oriel closes.
        SessionEnd = "SessionEnd",
    }
}

pub(super) struct Hook {
    pub(super) event: Event,
    matcher: Matcher,
    pub(super) condition: Option<Rule>,
    /// The folder above the workspace whose settings hold it, if it is from there.
    pub(super) project: Option<PathBuf>,
    pub(super) command: String,
    pub(super) arguments: Option<Vec<String>>,
    pub(super) time_limit: Duration,
    pub(super) is_async: bool,
    /// If it fails, that counts as an objection.
    pub(super) blocks_on_failure: bool,
}

#[derive(Clone)]
enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

/// One that cannot be used is left out, with a warning.
pub(super) fn read(settings: &Settings, warnings: &mut Vec<String>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (name, groups) in &settings.values.hooks {
        let origin = settings.origin(&["hooks", name]).unwrap_or_default();
        let mut warn = |problem: String| {
            let warning = format!("{origin}: a hook for {name} {problem}");
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        };
        let Some(event) =
            Event::ALL.iter().copied().find(|it| it.name().eq_ignore_ascii_case(name))
        else {
            let near = Event::ALL
                .iter()
                .map(|it| it.name())
                .find(|it| ai_support::is_slip(name, &it.to_lowercase()));
            warn(near.map_or("is ignored: Oriel has no such event".to_owned(), |near| {
                format!("is ignored: did you mean {near}?")
            }));
            continue;
        };
        for group in groups {
            // A group with one handler can be that handler itself.
            let listed = group.get("hooks").and_then(Value::as_array);
            let handlers =
                listed.map_or(vec![group], |all| all.iter().filter_map(Value::as_object).collect());
            for handler in handlers {
                if handler.get("timeout").is_some_and(|it| !it.is_null() && seconds(it).is_none()) {
                    warn("has the usual timeout, since its own is no number of seconds".to_owned());
                }
                match Hook::new(event, group, handler, settings) {
                    Ok(hook) => hooks.push(hook),
                    Err(why) => warn(format!("is ignored: {why}")),
                }
            }
        }
    }
    hooks
}

fn seconds(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it| *it > 0.0)
}

impl Hook {
    fn new(
        event: Event,
        group: &Map<String, Value>,
        handler: &Map<String, Value>,
        settings: &Settings,
    ) -> Result<Self, String> {
        let text = |name: &str| handler.get(name).and_then(Value::as_str);
        if let Some(kind) = text("type").filter(|kind| !kind.trim().eq_ignore_ascii_case("command"))
        {
            return Err(format!(
                "its type is `{kind}`, and Oriel runs only those of type `command`"
            ));
        }
        let usual_seconds = match event {
            Event::UserPromptSubmit => 30.0,
            Event::SessionEnd => 1.5,
            _ => 600.0,
        };
        let seconds = handler.get("timeout").and_then(seconds);
        let word = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
        let matcher = match group.get("matcher") {
            Some(Value::Array(names)) => Vec::from_iter(names.iter().map(word)).join("|"),
            other => other.and_then(Value::as_str).unwrap_or_default().to_owned(),
        };
        let matcher = matcher.trim();
        // People write `Bash(git push:*)` here too, which as a pattern would fit nothing.
        let is_rule =
            ["Bash(", "Edit(", "Read(", "Write("].iter().any(|it| matcher.starts_with(it))
                && matcher.ends_with(')')
                && !matcher.contains('|');
        Ok(Self {
            event,
            matcher: Matcher::parse(if is_rule { "" } else { matcher })?,
            condition: text("if").or(is_rule.then_some(matcher)).map(|rule| settings.rule(rule)),
            project: group.get("project").and_then(Value::as_str).map(PathBuf::from),
            command: text("command")
                .filter(|it| !it.trim().is_empty())
                .ok_or("it has no `command`")?
                .to_owned(),
            arguments: handler
                .get("args")
                .and_then(Value::as_array)
                .map(|all| all.iter().map(word).collect()),
            time_limit: Duration::from_secs_f64(seconds.unwrap_or(usual_seconds).min(86_400.0)),
            is_async: handler.get("async").is_some_and(|it| word(it) == "true"),
            blocks_on_failure: text("onFailure") == Some("block"),
        })
    }

    /// Whether it is for one of `names`. An event that has none takes every hook.
    pub(super) fn matches(&self, names: &[String]) -> bool {
        names.is_empty()
            || match &self.matcher {
                Matcher::All => true,
                Matcher::Names(own) => {
                    names.iter().any(|name| own.iter().any(|it| is_called(it, name)))
                }
                Matcher::Pattern(pattern) => {
                    names.iter().any(|name| pattern.is_match(name).unwrap_or(false))
                }
            }
    }
}

impl Matcher {
    fn parse(written: &str) -> Result<Self, String> {
        if matches!(written.trim(), "" | "*") {
            return Ok(Self::All);
        } else if written.chars().all(|c| c.is_ascii_alphanumeric() || " _-,|".contains(c)) {
            return Ok(Self::Names(
                written.split([',', '|']).map(|it| it.trim().to_owned()).collect(),
            ));
        }
        let not_understood =
            |_| format!("its matcher `{written}` is no regular expression that Oriel understands");
        Regex::new(written).map(Self::Pattern).map_err(not_understood)
    }
}
