//! Which tools a model is offered.

use std::sync::Arc;

use ai_core::{DynTool, ToolSpec};

use super::{Brief, TurnContext};
use crate::{ChatError, ToolRule};
use ai_support::lock;

type Tools = Vec<Arc<dyn DynTool>>;

impl TurnContext {
    /// The tools that will be offered, of those named and those that the user's message names.
    /// Those of tool sources come on top.
    pub(crate) fn usable_tools(&self, names: &[String]) -> Vec<String> {
        let usable = self.usable(self.ai().tools(), Some(names));
        usable.iter().map(|tool| tool.name().to_owned()).collect()
    }

    /// Those of `tools` that can work and are named, by `names` or by the user. `None` names all.
    fn usable(&self, tools: &[Arc<dyn DynTool>], names: Option<&[String]>) -> Tools {
        let (cx, asked) = (self.context(), lock(&self.scope.asked_tools).clone());
        let is_usable = |tool: &&Arc<dyn DynTool>| {
            let rule = lock(&self.service().0.rules).of_tool(tool.name());
            names.is_none_or(|names| names.iter().chain(&asked).any(|name| name == tool.name()))
                && rule != Some(ToolRule::Disabled)
                && tool.is_available(&cx)
        };
        tools.iter().filter(is_usable).cloned().collect()
    }

    /// A turn that can have none of the sources' tools does not wait for them.
    pub(super) async fn sourced_tools(&self, brief: &Brief) -> Tools {
        if self.ai().tool_sources().is_empty() || self.script().is_some() {
            return Vec::new();
        }
        if brief.sourced_tools || brief.tools.iter().any(|name| name.contains("__")) {
            self.tell_of_sources(&self.ai().refresh_sources().await);
        }
        self.usable(
            &self.ai().sourced_tools(),
            Some(&*brief.tools).filter(|_| !brief.sourced_tools),
        )
    }

    /// True if they are no longer the same.
    pub(super) async fn update_sourced(&self, brief: &Brief, known: &mut Tools) -> bool {
        let before = std::mem::replace(known, self.sourced_tools(brief).await);
        self.script().is_some()
            || before.len() != known.len()
            || before.iter().zip(&*known).any(|(old, new)| !Arc::ptr_eq(old, new))
    }

    pub(super) fn tell_of_sources(&self, notices: &[String]) {
        let mut told = lock(&self.turn.session.0.source_notices);
        for notice in notices {
            if !told.contains(notice) {
                told.push(notice.clone());
                self.warn_once(notice);
            }
        }
    }

    pub(super) async fn offer(
        &self,
        brief: &Brief,
        sourced: &Tools,
    ) -> Result<Vec<ToolSpec>, ChatError> {
        let (mut names, cx, mut specs) = (brief.tools.clone(), self.context(), Vec::new());
        if !names.is_empty() {
            // It is available in goal mode alone, and there every agent with tools needs it.
            names.push(crate::tools::SEND_REPORT.to_owned());
        }
        for tool in self.usable(self.ai().tools(), Some(&names)).iter().chain(sourced) {
            specs.push(self.prompts().describe(&**tool, &cx).await?);
            if self.rehearsal().is_some()
                || self.prompts().is_customized(&format!("tool-{}", tool.name()))
            {
                _ = self.render(&format!("tool-{}", tool.name()), &[]).await;
            }
        }
        if brief.model.info().small {
            specs.iter_mut().for_each(ToolSpec::keep_required);
        }
        self.script()
            .iter()
            .for_each(|script| script.add_outside_tools(&self.scope.calls, &mut specs));
        Ok(specs)
    }

    pub(super) async fn narrow(&self, specs: &mut [ToolSpec]) {
        let cx = self.context();
        for spec in specs {
            if let Some(tool) = self.ai().tool(&spec.name) {
                spec.narrowed = tool.narrow(&cx).await;
            }
        }
    }
}
