use std::path::{Path, PathBuf};

use ai_core::async_trait;

use crate::{Environment, Error, Oriel, OrielBuilder, Settings};

/// Makes the [`Oriel`] for a folder. A host needs this, since its editor chooses the folders.
///
/// An [`Environment`] gives each folder the user's settings for it. To add agents, tools or models
/// of your own, pass an async function from the folder to a builder.
#[async_trait]
pub trait Setup: Send + Sync {
    /// A builder whose workspace is `folder`. The host adds to it what its editor offers.
    async fn builder(&self, folder: &Path) -> Result<OrielBuilder, Error>;
}

#[async_trait]
impl Setup for Environment {
    async fn builder(&self, folder: &Path) -> Result<OrielBuilder, Error> {
        Ok(Oriel::builder().settings(Settings::load(self.clone(), folder).await?).find_ollama())
    }
}

#[async_trait]
impl<F, B> Setup for F
where
    F: Fn(PathBuf) -> B + Send + Sync,
    B: Future<Output = Result<OrielBuilder, Error>> + Send,
{
    async fn builder(&self, folder: &Path) -> Result<OrielBuilder, Error> {
        self(folder.to_owned()).await
    }
}
