//! What a model's name means.

use std::fmt;
use std::path::{Path, PathBuf};

use ai_core::{ModelError, ModelErrorKind};

use crate::Result;

/// Where a model's original weights are.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// A repository on the hub, as `owner/repo`.
    Hub(String),
    Folder(PathBuf),
}

/// What callers need to know about a model before it is loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outline {
    pub(crate) window: u32,
    pub(crate) reasons: bool,
}

/// A model with a short name.
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) repository: &'static str,
    pub(crate) outline: Outline,
    /// Roughly, of its download.
    pub(crate) megabytes: u32,
}

const SMOLLM2: Outline = Outline { window: 8192, reasons: false };
const SMOLLM3: Outline = Outline { window: 65_536, reasons: true };

pub(crate) const PRESETS: [Preset; 4] = [
    preset("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct", SMOLLM2, 300),
    preset("smollm2-360m", "HuggingFaceTB/SmolLM2-360M-Instruct", SMOLLM2, 700),
    preset("smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", SMOLLM2, 3400),
    preset("smollm3-3b", "HuggingFaceTB/SmolLM3-3B", SMOLLM3, 6200),
];

const fn preset(
    name: &'static str,
    repository: &'static str,
    outline: Outline,
    megabytes: u32,
) -> Preset {
    Preset { name, repository, outline, megabytes }
}

impl Source {
    /// Goes by the spelling alone, so that no folder can pose as a model from the hub.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        if let Some(preset) = PRESETS.iter().find(|preset| preset.name == name) {
            return Ok(Self::Hub(preset.repository.to_owned()));
        }
        if name.starts_with('.') || Path::new(name).has_root() {
            return Ok(Self::Folder(std::path::absolute(name).unwrap_or_else(|_| name.into())));
        }
        if name.split_once('/').is_some_and(|(owner, repo)| is_plain(owner) && is_plain(repo)) {
            return Ok(Self::Hub(name.to_owned()));
        }
        Err(unknown_model(format!("there is no local model called `{name}`")))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub(repository) => f.write_str(repository),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}

pub(crate) fn unknown_model(message: String) -> ModelError {
    let names = PRESETS.map(|preset| preset.name).join(", ");
    ModelError::new(ModelErrorKind::UnknownModel, message).with_remedy(format!(
        "Use one of {names}, a hub id such as owner/repo, or a folder such as ./my-model."
    ))
}

/// Whether `name` is safe as one segment of a URL or a path.
pub(crate) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
