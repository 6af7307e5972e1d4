//! Saving a prompt from an editor of the program's own.

use std::fs;

use ai_core::text;

use crate::customizing::{file, is_template};
use crate::{Error, Oriel, PromptScope, settings};
use ai_support::blocking;

const MAX_BYTES: usize = 1 << 20;

impl Oriel {
    /// Makes `text` the prompt `id` from the next turn on. A file that overrides it already keeps its
    /// encoding and line endings. The text is saved whatever is wrong in it: see
    /// [`check_prompts`](Self::check_prompts).
    pub async fn save_prompt(&self, id: &str, text: &str) -> Result<(), Error> {
        if text.len() > MAX_BYTES {
            return Err(Error::Invalid("a prompt can have at most 1 MiB; split it".to_owned()));
        }
        // An agent's own file also has its name and tools, so the prompt goes beside it.
        let defining = self.ai().prompts().await.source(id).and_then(file);
        let scope = defining.filter(|path| !is_template(path)).map(|path| {
            if self.settings.places.as_ref().is_some_and(|(_, root)| path.starts_with(root)) {
                PromptScope::Workspace
            } else {
                PromptScope::User
            }
        });
        let path = self.customize_prompt(id, scope).await?;
        let text = text.to_owned();
        blocking(move || {
            let old = fs::read(&path).map_err(Error::io("read", &path))?;
            // A repository could point such a link at any of the user's files.
            let real = dunce::canonicalize(&path).map_err(Error::io("read", &path))?;
            if !is_template(&real) {
                let link = path.display();
                let target = real.display();
                return Err(Error::Invalid(format!("{link} is a link to {target}; edit it there")));
            }
            settings::replace(&real, &settings::encode_like(text::decode(&old), &text))
        })
        .await
    }
}
