//! Holds an agent to the patterns in its list of tools, such as `Bash(git diff:*)`.

use ai_chat::{TurnContext, TurnHook};
use ai_core::{ToolCall, ToolError, async_trait};

use crate::permissions::Rule;

pub(crate) struct AgentLimits {
    /// Any rule. The agent's own are read with the same workspace and home.
    pub(crate) sample: Rule,
}

#[async_trait]
impl TurnHook for AgentLimits {
    async fn before_call(
        &mut self,
        turn: &TurnContext,
        call: &mut ToolCall,
    ) -> Result<(), ToolError> {
        let agents = turn.prompts().agents();
        let Some(agent) = agents.iter().find(|agent| agent.id == turn.agent()) else {
            return Ok(());
        };
        let mut rules: Vec<_> =
            agent.tool_rules.iter().map(|rule| self.sample.like(rule)).collect();
        rules.retain(|rule| rule.is_for(call));
        if rules.iter().any(Rule::is_whole_tool) || rules.is_empty() {
            return Ok(());
        }
        let mut is_allowed = true;
        let touched = ai_workspace_agent::touched_files(call);
        for file in &touched {
            let path = turn.ai().files()?.resolve(&file.path).await?;
            is_allowed &= rules.iter().any(|rule| rule.fits_path(path.path()));
        }
        let text = |name: &str| call.arguments.get(name)?.as_str();
        if let Some(line) = text("command").or(text("cmd")).filter(|_| call.name == "run_command") {
            is_allowed = Rule::cover(&rules, &ai_terminal::parse_command(line));
        } else if touched.is_empty() {
            let host =
                text("url").and_then(|url| Some(url::Url::parse(url).ok()?.host_str()?.to_owned()));
            is_allowed = rules.iter().any(|rule| {
                rule.touches(call) || host.as_ref().is_some_and(|host| rule.fits_host(host))
            });
        }
        if is_allowed {
            return Ok(());
        }
        let rules: Vec<_> = rules.iter().map(Rule::written).collect();
        Err(ToolError::new(format!("@{} may only use this tool as {}", agent.id, rules.join(", "))))
    }
}
