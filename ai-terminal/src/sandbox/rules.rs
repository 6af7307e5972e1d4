//! What is wanted for single paths, and what comes of that when they lie in one another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What is wanted for a path and all below it. Of two for one path, the later variant wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    /// It can be read, even in a folder that is hidden.
    Show,
    /// If it can be written, it still cannot be renamed, which would take it out of a rule's reach.
    Pin,
    /// It can be written, even in a folder that is hidden.
    Write,
    /// If it can be seen, it can only be read.
    Protect,
    /// It can be read and not written, whatever holds around it.
    Seal,
    /// If it can be seen, this is seen in its place where the system can do that.
    Replace(PathBuf),
    /// It cannot be seen. Where the system can do that, this is seen in its place, or else an empty folder.
    Hide(Option<PathBuf>),
}

/// How a command sees a path, and all below it that has no view of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum View {
    ReadOnly,
    Writable,
    /// See [`Rule::Replace`].
    Replaced(PathBuf),
    /// See [`Rule::Hide`].
    Hidden(Option<PathBuf>),
}

#[derive(Default)]
pub(super) struct Rules(BTreeMap<PathBuf, Rule>);

impl Rules {
    /// A rule for the real place of `path`, if that exists.
    pub(super) fn add(&mut self, path: impl AsRef<Path>, rule: Rule) {
        if let Ok(real) = path.as_ref().canonicalize() {
            let kept = self.0.entry(real).or_insert(Rule::Show);
            *kept = rule.max(kept.clone());
        }
    }

    /// Adds a rule that depends on the way to `path`, and so pins the folders between `top` and it.
    pub(super) fn add_pinned(&mut self, top: &Path, path: &Path, rule: Rule) {
        for folder in path.ancestors().skip(1).take_while(|it| it.starts_with(top) && *it != top) {
            self.add(folder, Rule::Pin);
        }
        self.add(path, rule);
    }

    /// The views that differ from the one around them, the outer ones first. The first is that of `/`.
    pub(super) fn views(self, of_all: View) -> Vec<(PathBuf, View)> {
        let mut views = vec![(PathBuf::from("/"), of_all)];
        let mut around = vec![0];
        for (path, rule) in self.0.into_iter().filter(|(path, _)| path.parent().is_some()) {
            while around.pop_if(|at| !path.starts_with(&views[*at].0)).is_some() {}
            let view = match (rule, &views[around.last().copied().unwrap_or(0)].1) {
                (_, View::Replaced(_) | View::Hidden(Some(_))) => continue,
                (Rule::Show | Rule::Seal, View::Hidden(_))
                | (Rule::Protect | Rule::Seal, View::Writable) => View::ReadOnly,
                (Rule::Pin, View::Writable) | (Rule::Write, View::ReadOnly | View::Hidden(_)) => {
                    View::Writable
                }
                (Rule::Replace(other), View::ReadOnly | View::Writable) => View::Replaced(other),
                (Rule::Hide(stand_in), View::ReadOnly | View::Writable) => View::Hidden(stand_in),
                _ => continue,
            };
            around.push(views.len());
            views.push((path, view));
        }
        views
    }
}
