//! The ruling on one call, made without I/O.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use ai_core::{Attachment, BoxError, ChangeSet, Effect, Permit, Preview, ShellCommand};
use ai_support::lock;

use super::commands;
use super::{
    ApprovalPolicy, AskHandler, Decision, Grant, GrantStore, PendingCall, Rules, ToolRule,
};
use crate::log::{ApprovalMode, Denial, Mode, SessionOptions};

/// Changing these can run programs, or widen what Oriel may do and see.
pub const PROTECTED: &[&str] =
    &[".agents", ".claude", ".git", ".mcp.json", ".oriel", ".orielignore", ".prompts"];

/// What the user has chosen for one session. None of it is stored.
#[derive(Clone, Default)]
pub(crate) struct Choices {
    pub(crate) options: SessionOptions,
    pub(crate) on_ask: Option<AskHandler>,
    pub(crate) grants: Vec<Grant>,
    /// What has been asked or told already, so that it is not done again.
    pub(crate) memory: BTreeMap<String, String>,
    /// The tools that the model has found by searching, the latest last.
    pub(crate) found_tools: Vec<String>,
    /// What goes with the next message.
    pub(crate) waiting: Vec<Attachment>,
}

/// Holds all that has a say in whether a call runs. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Approver {
    pub(crate) rules: Arc<Mutex<Rules>>,
    pub(crate) policies: Vec<Arc<dyn ApprovalPolicy>>,
    pub(crate) grant_store: Option<Arc<dyn GrantStore>>,
    pub(crate) choices: Arc<Mutex<Choices>>,
}

pub(crate) enum Ruling {
    Run(Permit),
    /// `unanswered` is the denial if nobody can be asked.
    Ask {
        reason: Option<String>,
        grants: Vec<Grant>,
        unanswered: Denial,
    },
    Deny(Denial, String),
}

impl Approver {
    /// Rules on `call` in a turn that began in `mode`. `protected` is where the [`PROTECTED`] names
    /// really lead, since they may be links.
    pub(crate) fn rule(&self, call: &PendingCall<'_>, mode: Mode, protected: &[PathBuf]) -> Ruling {
        let restriction = self.restriction(call, mode, protected);
        if let Some(denied @ Ruling::Deny(..)) = restriction {
            return denied;
        }
        match (self.decision(call), restriction) {
            (Some(Decision::Deny(why)), _) => Ruling::Deny(Denial::Policy, why),
            (_, Some(restriction)) => restriction,
            (Some(Decision::Ask(reason)), None) => ask_once(reason),
            (Some(Decision::Allow), None) => Ruling::Run(self.permit(call, mode, false)),
            (Some(Decision::Sandbox), None) => {
                let can = matches!(call.preview, Preview::Command(command) if command.can_sandbox);
                Ruling::Run(self.permit(
                    call,
                    mode,
                    can && lock(&self.choices).options.approval != ApprovalMode::Yolo,
                ))
            }
            (None, None) => match self.by_mode(call) {
                Ruling::Run(_) if self.is_planning(mode) => {
                    Ruling::Run(self.permit(call, mode, false))
                }
                ruling => ruling,
            },
        }
    }

    pub(crate) fn protects(&self, file: &std::path::Path) -> bool {
        self.policies.iter().any(|policy| policy.protects(file))
    }

    /// The strictest of the policies' decisions.
    fn decision(&self, call: &PendingCall<'_>) -> Option<Decision> {
        let decisions = self.policies.iter().filter_map(|policy| policy.decide(call));
        decisions.min_by_key(|decision| match decision {
            Decision::Deny(_) => 0,
            Decision::Ask(_) => 1,
            Decision::Sandbox => 2,
            Decision::Allow => 3,
        })
    }

    /// The terms for a call that has been let through. In plan mode, no approval lets a command do more than read.
    pub(crate) fn permit(&self, call: &PendingCall<'_>, mode: Mode, sandboxed: bool) -> Permit {
        match call.preview {
            Preview::Command(command) if self.is_planning(mode) => reading(command),
            _ if sandboxed => in_sandbox(),
            _ => Permit::default(),
        }
    }

    /// A turn that began in plan mode stays in it, and one can be put into it at any time.
    fn is_planning(&self, mode: Mode) -> bool {
        mode == Mode::Plan || lock(&self.choices).options.mode == Mode::Plan
    }

    /// Allows `grants` from now on, and saves them if there is somewhere to.
    pub(crate) async fn allow_always(&self, grants: Vec<Grant>) -> Result<(), BoxError> {
        lock(&self.rules).grants.extend(grants.clone());
        match &self.grant_store {
            Some(store) if !grants.is_empty() => store.remember(&grants).await,
            _ => Ok(()),
        }
    }

    /// What no grant or policy can lift.
    fn restriction(
        &self,
        call: &PendingCall<'_>,
        mode: Mode,
        protected: &[PathBuf],
    ) -> Option<Ruling> {
        let only_reads = matches!(call.preview, Preview::Command(command) if command.only_reads);
        if self.is_planning(mode)
            && matches!(call.effect, Effect::Edit | Effect::Execute)
            && !only_reads
        {
            let why = "plan mode changes nothing, and runs only commands that just read";
            return Some(Ruling::Deny(Denial::PlanMode, why.to_owned()));
        }
        let rules = lock(&self.rules);
        let options = &lock(&self.choices).options;
        if let Preview::Command(command) = call.preview
            && let Some((rule, is_certain)) = commands::deny_rule(&rules.deny, command)
        {
            return Some(if is_certain {
                Ruling::Deny(Denial::Rule, format!("the user's rules deny `{rule}`"))
            } else {
                ask_once(format!("it may hide `{rule}`, which is denied"))
            });
        }
        let tool = &call.call.name;
        match (rules.of_tool(tool), call.preview) {
            (Some(ToolRule::Disabled), _) => {
                Some(Ruling::Deny(Denial::Rule, format!("{tool} is disabled")))
            }
            (Some(ToolRule::Confirm), _) => Some(ask_once(format!("{tool} is set to confirm"))),
            (_, Preview::Changes(changes))
                if options.approval != ApprovalMode::Yolo && is_protected(changes, protected) =>
            {
                Some(ask_once("it changes .git or Oriel's own settings".to_owned()))
            }
            _ => None,
        }
    }

    /// What the approval mode and the grants say.
    fn by_mode(&self, call: &PendingCall<'_>) -> Ruling {
        let rules = lock(&self.rules);
        let choices = lock(&self.choices);
        let grants: Vec<_> = rules.grants.iter().chain(&choices.grants).collect();
        let whole_tool = Grant::Tool(call.call.name.clone());
        if call.effect == Effect::Read
            || choices.options.approval == ApprovalMode::Yolo
            || rules.of_tool(&call.call.name) == Some(ToolRule::Allow)
            || grants.contains(&&whole_tool)
        {
            return Ruling::Run(Permit::default());
        }
        let is_auto = choices.options.approval == ApprovalMode::Auto;
        let (grant, unanswered) = match call.preview {
            Preview::Command(command) => return rule_on_command(command, &grants, is_auto),
            Preview::Changes(_) if is_auto => return Ruling::Run(Permit::default()),
            Preview::Changes(_) => (Grant::Edits, Denial::NeedsEditGrant),
            Preview::Host(host) => (Grant::Host(host.clone()), Denial::NeedsHostGrant),
            _ => (whole_tool, Denial::NeedsToolGrant),
        };
        if grants.iter().any(|given| given.covers(&grant)) {
            Ruling::Run(Permit::default())
        } else {
            Ruling::Ask { reason: None, grants: vec![grant], unanswered }
        }
    }
}

fn ask_once(reason: String) -> Ruling {
    Ruling::Ask { reason: Some(reason), grants: Vec::new(), unanswered: Denial::NeedsAnswer }
}

fn rule_on_command(command: &ShellCommand, grants: &[&Grant], is_auto: bool) -> Ruling {
    let exact = Grant::Command(command.line.trim().to_owned());
    let unlisted: Vec<_> =
        command.commands.iter().filter(|words| !commands::is_granted(grants, words)).collect();
    let is_plain = command.parsed && command.concern.is_none() && !command.commands.is_empty();
    if is_plain && unlisted.is_empty() || grants.contains(&&exact) {
        return Ruling::Run(Permit::default());
    }
    let trusts_sandbox = is_auto || grants.contains(&&Grant::Sandbox);
    if command.can_sandbox && trusts_sandbox {
        return Ruling::Run(in_sandbox());
    } else if command.only_reads {
        return Ruling::Run(reading(command));
    }
    let reason = match &command.concern {
        _ if trusts_sandbox => Some("it would run outside the sandbox".to_owned()),
        _ if !command.parsed => Some("the command could not be parsed".to_owned()),
        concern => concern.clone().filter(|_| unlisted.is_empty()),
    };
    if command.can_sandbox {
        return Ruling::Ask {
            reason,
            grants: vec![Grant::Sandbox],
            unanswered: Denial::NeedsSandbox,
        };
    }
    let prefixes: Option<Vec<_>> =
        unlisted.iter().map(|words| commands::suggested_prefix(words)).collect();
    let mut grants = prefixes.filter(|_| is_plain).unwrap_or_else(|| vec![exact]);
    grants.dedup();
    Ruling::Ask { reason, grants, unanswered: Denial::NeedsCommandGrant }
}

fn in_sandbox() -> Permit {
    let mut permit = Permit::default();
    permit.sandboxed = true;
    permit
}

fn reading(command: &ShellCommand) -> Permit {
    let mut permit = Permit::default();
    permit.sandboxed = command.can_sandbox;
    permit.read_only = true;
    permit
}

fn is_protected(changes: &ChangeSet, real_paths: &[PathBuf]) -> bool {
    let is_listed = |name: &str| PROTECTED.iter().any(|listed| name.eq_ignore_ascii_case(listed));
    changes.changes().iter().map(|change| &change.path).any(|path| {
        path.name().split(['/', '\\']).any(is_listed)
            || real_paths.iter().any(|real| path.path().starts_with(real))
    })
}
