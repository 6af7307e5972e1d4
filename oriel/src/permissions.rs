//! Permission rules as Claude Code writes them, such as `Bash(npm test:*)` and `Read(./secrets/**)`.

use std::path::{Path, PathBuf};

use ai_chat::{ApprovalPolicy, Decision, Grant, PendingCall, Rules, ToolRule};
use ai_core::{Effect, Preview, ShellCommand, ToolCall, other_tool_names, tools_called};
use ai_support::fits_wildcards;
use ignore::gitignore::GitignoreBuilder;

use crate::Settings;

#[derive(Clone, Default)]
pub(crate) struct Permissions {
    allow: Vec<Rule>,
    ask: Vec<Rule>,
    deny: Vec<Rule>,
}

/// `Tool`, or `Tool(specifier)`.
#[derive(Clone)]
pub(crate) struct Rule {
    written: String,
    tool: String,
    specifier: Option<String>,
    root: PathBuf,
    home: PathBuf,
}

impl Settings {
    pub(crate) fn permissions(&self) -> Permissions {
        let parse = |list: &[String]| list.iter().map(|rule| self.rule(rule)).collect();
        let given = &self.values.permissions;
        Permissions { allow: parse(&given.allow), ask: parse(&given.ask), deny: parse(&given.deny) }
    }

    pub(crate) fn rule(&self, written: &str) -> Rule {
        Rule::new(written, self.resolve_path(""), self.resolve_path("~"))
    }
}

impl Permissions {
    /// What Oriel's own rules can do better: they see through `sudo` and options, and leave a tool unoffered.
    pub(crate) fn add_to(&self, rules: &mut Rules) {
        for rule in &self.deny {
            match (&*rule.tool, &rule.specifier) {
                (tool, None) => rules
                    .tools
                    .extend(tools_called(tool).into_iter().map(|it| (it, ToolRule::Disabled))),
                ("Bash", Some(words)) if words.ends_with(":*") || words.ends_with(" *") => {
                    rules.deny.push(words.clone())
                }
                _ => {}
            }
        }
        let hosts =
            self.allow.iter().filter_map(|rule| rule.specifier.as_ref()?.strip_prefix("domain:"));
        rules.grants.extend(hosts.map(|host| Grant::Host(host.to_lowercase())));
    }

    /// What may not be read in the workspace, as patterns from its root.
    pub(crate) fn excluded_patterns(&self) -> Vec<String> {
        self.unreadable().filter_map(Rule::pattern_in_workspace).collect()
    }

    /// What may be read there only with the user's approval.
    pub(crate) fn guarded_patterns(&self) -> Vec<String> {
        self.ask
            .iter()
            .filter(|rule| rule.tool == "Read")
            .filter_map(Rule::pattern_in_workspace)
            .collect()
    }

    /// What may not be read outside it, as far as that is plain paths.
    pub(crate) fn hidden_paths(&self) -> Vec<PathBuf> {
        let paths = self.unreadable().filter_map(Rule::absolute_pattern);
        paths
            .map(|it| PathBuf::from(it.to_string_lossy().trim_end_matches(['*', '/'])))
            .filter(|it| it.parent().is_some())
            .collect()
    }

    fn unreadable(&self) -> impl Iterator<Item = &Rule> {
        self.deny.iter().filter(|rule| rule.tool == "Read")
    }

    /// Each command of a line needs a rule of its own, and so does each file of an edit.
    fn allows(&self, pending: &PendingCall<'_>) -> bool {
        let rules: Vec<_> = self.allow.iter().filter(|rule| rule.is_for(pending.call)).collect();
        match pending.preview {
            _ if rules.iter().any(|rule| rule.specifier.is_none()) => true,
            Preview::Command(command) => Rule::cover(rules, command),
            Preview::Changes(changes) => changes
                .changes()
                .iter()
                .all(|change| rules.iter().any(|rule| rule.fits_path(change.path.path()))),
            _ => rules.iter().any(|rule| rule.touches(pending.call)),
        }
    }
}

impl ApprovalPolicy for Permissions {
    fn decide(&self, pending: &PendingCall<'_>) -> Option<Decision> {
        let first =
            |rules: &[Rule]| Some(rules.iter().find(|rule| rule.stops(pending))?.written.clone());
        if let Some(rule) = first(&self.deny) {
            return Some(Decision::Deny(format!("the user's rules deny `{rule}`")));
        } else if let Some(rule) = first(&self.ask) {
            return Some(Decision::Ask(format!("the rule `{rule}` has it asked each time")));
        }
        (pending.effect != Effect::Read && self.allows(pending)).then_some(Decision::Sandbox)
    }

    fn protects(&self, file: &Path) -> bool {
        let is_for_files =
            |rule: &&Rule| matches!(&*rule.tool, "Edit" | "Write") && rule.specifier.is_some();
        self.deny.iter().chain(&self.ask).filter(is_for_files).any(|rule| rule.fits_path(file))
    }
}

impl Rule {
    fn new(written: &str, root: PathBuf, home: PathBuf) -> Self {
        let written = written.trim();
        let (tool, rest) = written.split_once('(').unwrap_or((written, ""));
        let specifier = rest.strip_suffix(')').unwrap_or(rest).trim();
        let tool = tool.trim();
        let tool = other_tool_names().find(|it| it.eq_ignore_ascii_case(tool)).unwrap_or(tool);
        Self {
            written: written.to_owned(),
            tool: tool.to_owned(),
            specifier: (!matches!(specifier, "" | "*")).then(|| specifier.to_owned()),
            root,
            home,
        }
    }

    /// Another rule for the same workspace and home.
    pub(crate) fn like(&self, written: &str) -> Self {
        Self::new(written, self.root.clone(), self.home.clone())
    }

    pub(crate) fn written(&self) -> &str {
        &self.written
    }

    pub(crate) fn is_whole_tool(&self) -> bool {
        self.specifier.is_none()
    }

    /// Whether each command of a line fits one of `rules`.
    pub(crate) fn cover<'a>(
        rules: impl IntoIterator<Item = &'a Self> + Clone,
        command: &ShellCommand,
    ) -> bool {
        let fits = |words: &Vec<_>| {
            rules.clone().into_iter().any(|rule| rule.fits_command(&joined(words)))
        };
        command.parsed
            && command.concern.is_none()
            && !command.commands.is_empty()
            && command.commands.iter().all(fits)
    }

    pub(crate) fn fits_host(&self, host: &str) -> bool {
        let domain = self.specifier.as_ref().and_then(|it| it.strip_prefix("domain:"));
        domain.is_some_and(|domain| fits_wildcards(&domain.to_lowercase(), host))
    }

    pub(crate) fn is_for(&self, call: &ToolCall) -> bool {
        let names = match &*self.tool {
            "Edit" | "Write" | "MultiEdit" => ["Edit", "Write"].map(tools_called).concat(),
            "Bash" => vec!["run_command".to_owned()],
            tool => tools_called(tool),
        };
        names.iter().any(|name| is_called(name, &call.name))
    }

    /// Whether it takes in any part of a call that has been prepared.
    fn stops(&self, pending: &PendingCall<'_>) -> bool {
        match (pending.preview, self.specifier.as_ref().and_then(|it| it.strip_prefix("domain:"))) {
            // Also where a sandboxed command wants the host.
            (Preview::Host(host), Some(_)) => self.fits_host(host),
            _ if self.tool == "Read" && self.specifier.is_some() && self.is_named_by(pending) => {
                true
            }
            _ if !self.is_for(pending.call) => false,
            (Preview::Command(command), _) => self.fits_any_part(command),
            (Preview::Changes(changes), _) => {
                changes.changes().iter().any(|it| self.fits_path(it.path.path()))
            }
            _ => self.touches(pending.call),
        }
    }

    /// Whether a search, an edit or a command names a file that fits. Any of them can show what that holds.
    fn is_named_by(&self, pending: &PendingCall<'_>) -> bool {
        let fits = |path: &str| !path.is_empty() && self.fits_path(&self.root.join(path));
        let text = |name: &str| pending.call.arguments.get(name).and_then(|it| it.as_str());
        if let Preview::Command(command) = pending.preview {
            let words = command.commands.iter().flat_map(|words| words.iter().skip(1)).flatten();
            return words.filter_map(|word| word.rsplit(':').next()).any(fits);
        } else if matches!(&*pending.call.name, "grep" | "lint") {
            let path = text("path").unwrap_or_default();
            let file = text("glob").or(text("include")).map(|glob| self.root.join(path).join(glob));
            return fits(path) || file.is_some_and(|file| self.fits_path(&file));
        }
        ai_workspace_agent::touched_files(pending.call).iter().any(|file| fits(&file.path))
    }

    /// Whether it takes in any part of a call, going by its arguments.
    pub(crate) fn touches(&self, call: &ToolCall) -> bool {
        let Some(specifier) = &self.specifier else { return self.is_for(call) };
        let files = ai_workspace_agent::touched_files(call);
        let mut texts =
            call.arguments.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
        self.is_for(call)
            && match call.name.as_str() {
                _ if !files.is_empty() => {
                    files.iter().any(|file| self.fits_path(&self.root.join(&file.path)))
                }
                "run_command" => texts.any(|(name, line)| {
                    matches!(&**name, "command" | "cmd")
                        && self.fits_any_part(&ai_terminal::parse_command(line))
                }),
                _ => texts.any(|(name, text)| {
                    fits_wildcards(specifier, text)
                        || fits_wildcards(specifier, &format!("{name}:{text}"))
                }),
            }
    }

    fn fits_any_part(&self, command: &ShellCommand) -> bool {
        let mut parts = command.commands.iter().chain(&command.wrapped);
        self.fits_command(command.line.trim())
            || parts.any(|words| self.fits_command(&joined(words)))
    }

    /// `ls *` and `ls:*` take `ls` alone too.
    fn fits_command(&self, line: &str) -> bool {
        let Some(pattern) = &self.specifier else { return true };
        let pattern = pattern.replace(['"', '\''], "").replace('\u{a0}', " ");
        match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
            Some(start) => {
                fits_wildcards(start, line) || fits_wildcards(&format!("{start} *"), line)
            }
            None => fits_wildcards(&pattern, line),
        }
    }

    pub(crate) fn fits_path(&self, path: &Path) -> bool {
        let (pattern, base) = match (self.pattern_in_workspace(), self.absolute_pattern()) {
            (Some(pattern), _) if path.starts_with(&self.root) => (pattern, &*self.root),
            (_, Some(pattern)) => (pattern.to_string_lossy().into_owned(), Path::new("/")),
            _ => return self.specifier.is_none(),
        };
        let patterns = GitignoreBuilder::new(".")
            .case_insensitive(cfg!(any(windows, target_os = "macos")))
            .and_then(|it| it.add_line(None, &pattern)?.build());
        let below = path.strip_prefix(base).ok().zip(patterns.ok());
        below.is_some_and(|(below, it)| it.matched_path_or_any_parents(below, false).is_ignore())
    }

    fn pattern_in_workspace(&self) -> Option<String> {
        let Some(absolute) = self.absolute_pattern() else {
            return Some(self.specifier.as_ref()?.trim_start_matches("./").to_owned());
        };
        let anywhere = self.specifier.as_ref()?.split_once("/**/").filter(|(start, _)| {
            matches!(*start, "/" | "~")
                || self.root.starts_with(start.strip_prefix('/').unwrap_or(start))
        });
        let below = absolute.strip_prefix(&self.root).ok().map(|it| format!("/{}", it.display()));
        let folder = absolute.to_string_lossy().trim_end_matches(['*', '/']).to_owned();
        let whole = self.root.starts_with(folder).then(|| "**".to_owned());
        below.or(anywhere.map(|(_, rest)| format!("**/{rest}"))).or(whole)
    }

    /// `//x` starts at the top of the file system, and `~/x` at home.
    fn absolute_pattern(&self) -> Option<PathBuf> {
        let specifier = self.specifier.as_ref()?;
        let at_home = specifier.strip_prefix("~/").map(|below| self.home.join(below));
        at_home.or(specifier.strip_prefix("//").map(|below| Path::new("/").join(below)))
    }
}

/// Whether `written` stands for the tool `name`. An MCP tool's own name may have been made plain, cut and given
/// a hash, so that providers take it.
pub(crate) fn is_called(written: &str, name: &str) -> bool {
    let plain = written.replace(|c: char| !c.is_ascii_alphanumeric() && !"-*".contains(c), "_");
    let is_hash = |end: &str| end.len() == 6 && end.bytes().all(|it| it.is_ascii_hexdigit());
    let stem = name.rsplit_once('_').filter(|(stem, end)| stem.contains("__") && is_hash(end));
    written.eq_ignore_ascii_case(name)
        || fits_wildcards(&plain, name)
        || stem.is_some_and(|(stem, _)| {
            let stem = stem.trim_start_matches('_');
            fits_wildcards(&plain, stem) || name.len() >= 64 && plain.starts_with(stem)
        })
}

/// A word that is known only at run time fits nothing but `*`.
fn joined(words: &[Option<String>]) -> String {
    Vec::from_iter(words.iter().map(|word| word.as_deref().unwrap_or("\0"))).join(" ")
}
