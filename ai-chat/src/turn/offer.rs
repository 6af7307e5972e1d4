//! Which tools a model is offered.

use std::sync::Arc;

use ai_core::{DynTool, ToolSpec};
use ai_support::lock;

use super::{Brief, SOURCED_TOOLS, TurnContext};
use crate::approval::ToolRule;
use crate::log::ChatError;

/// The tool that finds the sources' tools, which is offered in their place if there are many.
pub(crate) const SEARCH_TOOLS: &str = "search_tools";
const MAX_LISTED: usize = 30;

type Tools = Vec<Arc<dyn DynTool>>;

/// The tools on offer in a conversation.
#[derive(Default)]
pub(crate) struct Offer {
    pub(crate) specs: Vec<ToolSpec>,
    /// The sources' tools, and how many the user had named, when those were made.
    made_from: Option<(Tools, usize)>,
}

/// Describes the tools anew only if the sources' or the user's have changed, so that provider caches hit.
pub(super) async fn update(
    turn: &TurnContext,
    brief: &Brief,
    offer: &mut Offer,
) -> Result<(), ChatError> {
    // A turn that can have none of the sources' tools does not wait for them.
    if brief.sourced_tools || brief.tools.iter().any(|name| name.contains("__")) {
        turn.tell_of_sources(&turn.ai().refresh_sources().await);
    }
    let named = Some(&*brief.tools);
    let mut sourced =
        usable(turn, &turn.ai().sourced_tools(), named.filter(|_| !brief.sourced_tools));
    sourced.retain(|tool| !is_named(&brief.without_tools, tool.name()));
    let mut search = None;
    if sourced.len() > MAX_LISTED {
        search = turn.ai().tool(SEARCH_TOOLS);
        turn.asked().searchable.clone_from(&sourced);
        let found = turn.choices().found_tools.clone();
        let wanted = [&brief.tools[..], &turn.asked().tools, &found].concat();
        sourced.retain(|tool| wanted.iter().any(|name| name == tool.name()));
    }
    let unmarked = sourced.iter().map(|tool| tool.name()).filter(|name| !name.contains("__"));
    if let names @ [_, ..] = &Vec::from_iter(unmarked)[..] {
        turn.note_circumstance(SOURCED_TOOLS, &names.join(" "));
    }
    sourced.splice(..0, search);
    let asked = turn.asked().tools.len();
    if let Some((known, known_asked)) = &offer.made_from
        && (known.len(), *known_asked) == (sourced.len(), asked)
        && known.iter().zip(&sourced).all(|(old, new)| Arc::ptr_eq(old, new))
    {
        return Ok(());
    }
    let cx = turn.context();
    offer.specs.clear();
    let mut own = usable(turn, turn.ai().tools(), named);
    own.retain(|tool| tool.name() != SEARCH_TOOLS && !is_named(&brief.without_tools, tool.name()));
    for tool in own.iter().chain(&sourced) {
        let mut spec = turn.prompts().describe(&**tool, &cx).await?;
        let prompt = format!("tool-{}", tool.name());
        if turn.prompts().is_customized(&prompt) {
            // For its warnings.
            _ = turn.render(&prompt, &[]).await;
        }
        if brief.required_arguments_only {
            spec.keep_required();
        }
        offer.specs.push(spec);
    }
    offer.made_from = Some((sourced, asked));
    Ok(())
}

/// Those of `tools` that can work and are named, by `names` or by the user. `None` names all.
pub(crate) fn usable(
    turn: &TurnContext,
    tools: &[Arc<dyn DynTool>],
    names: Option<&[String]>,
) -> Tools {
    if tools.is_empty() {
        return Vec::new();
    }
    let cx = turn.context();
    let asked = turn.asked().tools.clone();
    let is_usable = |tool: &&Arc<dyn DynTool>| {
        let rule = lock(&turn.setup().approver.rules).of_tool(tool.name());
        names.is_none_or(|names| is_named(names, tool.name()) || is_named(&asked, tool.name()))
            && rule != Some(ToolRule::Disabled)
            && tool.is_available(&cx)
    };
    tools.iter().filter(is_usable).cloned().collect()
}

/// Whether one of `names` stands for `tool`. In a name, `*` stands for any text.
fn is_named(names: &[String], tool: &str) -> bool {
    names.iter().any(|name| ai_support::fits_wildcards(name, tool))
}
