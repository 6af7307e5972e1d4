//! Finds what is wrong with the user's prompts, without resolving any.

use std::collections::BTreeSet;

use super::blocks::Blocks;
use super::render::Include;
use super::scan::Kind;
use super::template::{Template, problem};
use super::{PromptError, Prompts, theia};
use crate::{AgentSpec, Ai};

/// Each variable's marker and each tool's name, with its line.
#[derive(Default)]
struct Uses<'a> {
    markers: Vec<(&'a str, usize)>,
    tools: Vec<(&'a str, usize)>,
}

impl Prompts {
    /// Every problem in the user's files, by file and line: what cannot be read, bad front matter and
    /// blocks, unknown variables, tools and prompts, cycles, and names that just miss a built-in one.
    ///
    /// The variables that `agents` declare are taken as known in their prompts. Tools with `__` in
    /// their names are a server's, and are not checked.
    pub fn check(&self, ai: &Ai, agents: &[AgentSpec]) -> Vec<PromptError> {
        let mut problems = self.found.problems.clone();
        let included: BTreeSet<_> =
            self.ids().into_iter().flat_map(|id| self.includes(id)).map(|it| it.0).collect();
        for (id, template) in &self.found.templates {
            let template = match template {
                Ok(template) => template,
                Err(error) => {
                    problems.push(error.clone());
                    continue;
                }
            };
            problems.extend(template.warning.clone());
            let is_fragment = included.contains(id);
            let mut found =
                self.check_names(template, ai, &self.given_values(id, is_fragment, agents));
            for (target, line) in self.includes(id) {
                let mut path = vec![id.clone()];
                if !self.contains(&target) {
                    found.push((line, theia::unknown("prompt", &target, self.ids())));
                } else if self.leads_back(&target, &mut path, &mut BTreeSet::new()) {
                    found.push((
                        line,
                        format!("the prompts include each other: {} > {id}", path.join(" > ")),
                    ));
                }
            }
            found.extend(
                self.near_miss(id)
                    .filter(|_| !is_fragment && !template.metadata.is_command)
                    .map(|it| (1, it)),
            );
            found.sort();
            found.dedup();
            problems
                .extend(found.into_iter().map(|(line, why)| problem(&template.source, line, why)));
        }
        problems
    }

    /// The variables and the tools that a prompt names, itself or through those that it includes.
    pub fn names_in(&self, id: &str) -> (Vec<String>, Vec<String>) {
        let mut variables = Vec::new();
        let mut tools = Vec::new();
        let mut ids = vec![id.to_owned()];
        let mut next = 0;
        while let Some(id) = ids.get(next).cloned() {
            next += 1;
            let Ok(template) = self.template(&id) else { continue };
            let uses = uses(&template).unwrap_or_default();
            tools.extend(uses.tools.iter().map(|it| it.0.to_owned()));
            for (marker, _) in uses.markers {
                match Include::parse(marker) {
                    Some(Include { id, .. }) if ids.iter().all(|known| known != id) => {
                        ids.push(id.to_owned())
                    }
                    Some(_) => {}
                    None => variables.extend(
                        marker.split(':').next().filter(|name| *name != "tool").map(str::to_owned),
                    ),
                }
            }
        }
        (variables, tools)
    }

    fn check_names(
        &self,
        template: &Template,
        ai: &Ai,
        given: &BTreeSet<String>,
    ) -> Vec<(usize, String)> {
        let (Uses { markers, tools }, mut found) = match uses(template) {
            Ok(uses) => (uses, Vec::new()),
            Err(problem) => return vec![problem],
        };
        let variables =
            || ai.variables().iter().map(|it| it.name()).chain(given.iter().map(String::as_str));
        for (marker, line) in markers {
            let name = marker.split(':').next().unwrap_or_default();
            if !["prompt", "capability", "tool"].contains(&name)
                && !theia::EMPTY.contains(&name)
                && variables().all(|it| it != name)
            {
                found.push((line, theia::unknown("variable", name, variables())));
            }
        }
        for (name, line) in
            tools.into_iter().filter(|(name, _)| !name.contains("__") && ai.tool(name).is_none())
        {
            found.push((
                line,
                theia::unknown("tool", name, ai.tools().iter().map(|tool| tool.name())),
            ));
        }
        found
    }

    /// The names that whoever renders `id` gives values to, as far as its built-in relatives tell. A
    /// fragment could be included from anywhere.
    fn given_values(&self, id: &str, is_fragment: bool, agents: &[AgentSpec]) -> BTreeSet<String> {
        let is_related =
            |other: &String| is_fragment || other.split('-').next() == id.split('-').next();
        let declared = agents.iter().filter(|agent| agent.prompts.iter().any(is_related));
        let mut names: BTreeSet<_> = declared.flat_map(|agent| agent.variables.clone()).collect();
        for (other, text) in self.sources.built_in.iter().filter(|(other, _)| is_related(other)) {
            let template = Template::parse(super::PromptSource::BuiltIn(other.clone()), text);
            names.extend(
                uses(&template).unwrap_or_default().markers.iter().map(|it| it.0.to_owned()),
            );
        }
        names
    }

    /// The prompts that `id` names, unless a command's argument chooses them.
    fn includes(&self, id: &str) -> Vec<(String, usize)> {
        let Ok(template) = self.template(id) else { return Vec::new() };
        let markers = uses(&template).unwrap_or_default().markers.into_iter();
        let included = markers
            .filter_map(|(marker, line)| Some((Include::parse(marker)?.id.to_owned(), line)));
        included.filter(|(id, _)| !id.contains('$')).collect()
    }

    /// Whether `id` leads to the start of `path`, which then holds the way there.
    fn leads_back(&self, id: &str, path: &mut Vec<String>, visited: &mut BTreeSet<String>) -> bool {
        if path[0] == id {
            return true;
        }
        if path.len() > super::render::MAX_DEPTH || !visited.insert(id.to_owned()) {
            return false;
        }
        path.push(id.to_owned());
        let leads_back =
            self.includes(id).iter().any(|(next, _)| self.leads_back(next, path, visited));
        path.truncate(path.len() - usize::from(!leads_back));
        leads_back
    }

    fn near_miss(&self, id: &str) -> Option<String> {
        let built_in = || self.sources.built_in.keys().map(String::as_str);
        let is_close = |other: &&str| {
            other.len() > 8
                && strsim::osa_distance(&id.to_lowercase().replace('_', "-"), other) <= 2
        };
        let near = built_in().find(is_close).filter(|_| {
            built_in().all(|other| other != id && !id.starts_with(&format!("{other}-")))
        })?;
        Some(format!("this overrides nothing; did you mean to call it `{near}`?"))
    }
}

fn uses(template: &Template) -> Result<Uses<'_>, (usize, String)> {
    let pieces = template.pieces();
    let mut uses = Uses::default();
    if let Some(blocks) = Blocks::of(&pieces)? {
        uses.markers.clone_from(&blocks.operands);
        let line = blocks.operands.first().map_or(template.first_line, |operand| operand.1);
        blocks.choose(vec![String::new(); blocks.operands.len()]).map_err(|why| (line, why))?;
    }
    for piece in pieces {
        match piece.kind {
            Kind::Variable(marker) => uses.markers.push((marker, piece.line)),
            Kind::Tool(name) => uses.tools.push((name, piece.line)),
            _ => {}
        }
    }
    Ok(uses)
}
