//! On Windows there is no sandbox, so every command that does more than read asks.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use ai_core::CommandRequest;

use crate::TerminalOptions;

const NONE: &str = "this system has no sandbox";

#[derive(Debug)]
pub(crate) struct Sandbox;

#[derive(Default)]
pub(crate) struct Session;

pub(crate) struct Plan {
    pub(crate) folder: PathBuf,
    pub(crate) hidden_variables: Vec<OsString>,
}

impl Sandbox {
    pub(crate) fn new(_: Arc<TerminalOptions>) -> Self {
        Self
    }

    pub(crate) fn is_available(&self) -> bool {
        false
    }

    pub(crate) fn describe(&self) -> String {
        NONE.to_owned()
    }

    pub(crate) fn folders_of(&self, _: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    pub(crate) fn plan(&self, _: &Session, _: &CommandRequest) -> io::Result<Plan> {
        Err(io::Error::other(NONE))
    }
}

impl Plan {
    pub(crate) fn load(_: &Path) -> io::Result<Self> {
        Err(io::Error::other(NONE))
    }

    pub(crate) fn save(&self) -> io::Result<PathBuf> {
        Err(io::Error::other(NONE))
    }

    pub(crate) fn program(&self) -> Command {
        Command::new("")
    }

    pub(crate) fn confine(&self, _: &mut Command) -> io::Result<()> {
        Err(io::Error::other(NONE))
    }
}
