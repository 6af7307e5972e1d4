//! The hooks of one conversation, and which of them are at work.

use tokio::sync::{Mutex, MutexGuard};

use super::TurnHook;

#[derive(Default)]
pub(super) struct Hooks(Vec<Mutex<Box<dyn TurnHook>>>);

impl Hooks {
    pub(super) fn new(hooks: impl Iterator<Item = Box<dyn TurnHook>>) -> Self {
        Self(hooks.map(Mutex::new).collect())
    }

    /// The hooks in order. One that is in the middle of a call of its own is left out, since waiting
    /// for it would never end.
    pub(super) fn each(&self) -> impl Iterator<Item = MutexGuard<'_, Box<dyn TurnHook>>> {
        self.0.iter().filter_map(|hook| hook.try_lock().ok())
    }

    pub(super) fn any_is_at_work(&self) -> bool {
        self.each().count() < self.0.len()
    }
}
