use std::collections::BTreeMap;

use ai_core::{Context, Effort};
use ai_support::named_enum;

named_enum! {
    /// How a turn goes about its work.
    #[derive(Default)]
    pub enum Mode {
        /// Reason and act.
        #[default]
        Default = "default",
        /// Look and make a plan. Nothing is changed, whatever the approval setting.
        Plan = "plan",
        /// Go on until the agent reports and the check command passes.
        Goal = "goal",
    }
}

named_enum! {
    /// What may happen without asking. Deny rules and settings for single tools come first.
    #[derive(Default)]
    pub enum ApprovalMode {
        /// Reads, and commands that can only read.
        #[default]
        Ask = "ask",
        /// Reads, edits in the workspace, and commands in a sandbox.
        Auto = "auto",
        /// Everything.
        Yolo = "yolo",
    }
}

named_enum! {
    /// How much a turn may spend to be thorough.
    #[derive(Default)]
    pub enum WorkMode {
        /// A smaller prompt and fewer tools.
        Economy = "economy",
        /// The usual.
        #[default]
        Balanced = "balanced",
        /// Changes are verified with lint and tests before the turn ends.
        Delivery = "delivery",
    }
}

named_enum! {
    /// What goes from the user's editor to the model with a message, if it has changed.
    #[derive(Default)]
    pub enum EditorContext {
        /// Nothing, unless the message asks for it.
        Off = "off",
        /// The file's name, and the cursor or the selection.
        #[default]
        Selection = "selection",
        /// The lines around those as well.
        Nearby = "nearby",
    }
}

/// The user's choices for a session. One that is opened again has the model, effort and work mode of its
/// last turn. The rest are the service's defaults, so that `yolo` never outlives the run that asked for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionOptions {
    /// A model or alias for every agent, in place of their own.
    pub model: Option<String>,
    /// The agent for requests that name none.
    pub agent: Option<String>,
    /// See [`Mode`].
    pub mode: Mode,
    /// See [`ApprovalMode`].
    pub approval: ApprovalMode,
    /// See [`WorkMode`].
    pub work_mode: WorkMode,
    /// How hard a reasoning model should think.
    pub effort: Option<Effort>,
    /// In goal mode, a shell command that has to succeed before the turn ends.
    pub check_command: Option<String>,
    /// See [`EditorContext`].
    pub editor_context: EditorContext,
    /// Whether the user is asked first. With nobody to ask, nothing is sent.
    pub confirm_editor_context: bool,
    /// Which of the prompts' `{{capability:ID}}` are on or off, whatever they say themselves.
    pub capabilities: BTreeMap<String, bool>,
}

impl SessionOptions {
    /// The values that switch the prompts' capabilities on and off.
    pub(crate) fn prompt_values(&self) -> BTreeMap<String, String> {
        let value = |(id, is_on): (&String, &bool)| {
            (format!("capability:{id}"), if *is_on { "on" } else { "off" }.to_owned())
        };
        self.capabilities.iter().map(value).collect()
    }
}

/// Bounds on a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Model replies in one turn, sub-agents included. The default is 400.
    pub steps: u32,
    /// Tokens that a turn in goal mode may use, cached ones apart. The default is two million.
    pub goal_tokens: u64,
    /// Bytes of one tool result. The default is 48 KiB; a small context window lowers it.
    pub tool_output_bytes: usize,
    /// How deep sub-agents may nest. The default is 2; with 0 there are none.
    pub delegation_depth: u32,
    /// By agent. The default is none.
    pub calls: BTreeMap<String, CallLimits>,
}

/// How many tool calls an agent may make in one turn.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallLimits {
    /// Of all tools together.
    pub total: Option<u32>,
    /// Of single tools.
    pub by_tool: BTreeMap<String, u32>,
    /// Of single tools, before the model and the user are warned. Further calls still run.
    pub soft_by_tool: BTreeMap<String, u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 400,
            goal_tokens: 2_000_000,
            tool_output_bytes: Context::DEFAULT_OUTPUT_LIMIT,
            delegation_depth: 2,
            calls: BTreeMap::new(),
        }
    }
}
