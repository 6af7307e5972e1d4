use oriel::{AgentInfo, Oriel};

use crate::Failure;
use crate::screen::{self, println};

pub(super) async fn agents(oriel: &Oriel, only: Option<String>, json: bool) -> Result<(), Failure> {
    let all = oriel.agents().await;
    let wanted = |agent: &&AgentInfo| only.as_ref().is_none_or(|id| *id == agent.id);
    let shown: Vec<_> = all.iter().filter(wanted).collect();
    if let (Some(id), []) = (&only, &*shown) {
        let ids: Vec<_> = all.iter().map(|agent| &*agent.id).collect();
        return Err(Failure::Usage(format!(
            "there is no agent `{id}`; they are: {}",
            ids.join(", ")
        )));
    }
    if json {
        return screen::json_lines(&shown);
    }
    println(shown.into_iter().map(describe).collect::<Vec<_>>().join("\n\n"))
}

fn describe(agent: &AgentInfo) -> String {
    let state = match agent {
        AgentInfo { enabled: false, .. } => " (off)",
        AgentInfo { is_routable: true, .. } => " (routed to)",
        _ => "",
    };
    let models =
        agent.models.iter().map(|(purpose, ids)| format!("{} for {purpose}", ids.join(" or ")));
    let limits = agent.max_calls.iter().map(|(tool, max)| format!("{max} of {tool}"));
    let rows = [
        ("file", agent.file.iter().map(|file| file.display().to_string()).collect()),
        ("model", models.collect()),
        ("prompts", agent.prompts.clone()),
        ("variants", agent.variants.clone()),
        ("variables", agent.variables.clone()),
        ("tools", agent.tools.clone()),
        (
            "calls",
            agent
                .max_tool_calls
                .map(|max| format!("{max} in all"))
                .into_iter()
                .chain(limits)
                .collect(),
        ),
    ];
    let rows = rows
        .iter()
        .filter(|(_, values)| !values.is_empty())
        .map(|(name, values)| format!("\n  {name:<10} {}", values.join(", ")));
    format!("{}{state}: {}{}", agent.id, agent.description, rows.collect::<String>())
}
