//! What is kept of the login to one server, in a file that only the user can read.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use ai_core::async_trait;
use ai_support::blocking;
use rmcp::transport::auth::{
    AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(super) struct TokenFile(pub(super) PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Kept {
    pub(super) credentials: Option<StoredCredentials>,
    /// The secret that came with Oriel's registration. A refresh needs it.
    pub(super) client_secret: Option<String>,
    /// How the server last refused a request. It says what the next login has to ask for.
    pub(super) challenge: Option<String>,
}

impl TokenFile {
    /// One that is missing or damaged only means another login.
    pub(super) async fn read(&self) -> Kept {
        let path = self.0.clone();
        let bytes = blocking(move || fs::read(path)).await.unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(super) async fn change(&self, change: impl FnOnce(&mut Kept)) -> io::Result<()> {
        let mut kept = self.read().await;
        change(&mut kept);
        let bytes = serde_json::to_vec(&kept)?;
        let path = self.0.clone();
        blocking(move || {
            path.parent().map(fs::create_dir_all).transpose()?;
            ai_support::write_atomically(&path, &bytes, None)
        })
        .await
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().await.credentials)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.change(|kept| kept.credentials = Some(credentials)).await.map_err(failed)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.change(|kept| kept.credentials = None).await.map_err(failed)
    }

    /// A refresh token often works only once, so two processes must not both use it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.0.with_file_name(".lock");
        let lock = blocking(move || File::create(path).and_then(|file| file.lock().map(|()| file)));
        Ok(lock.await.ok().map(CredentialRefreshGuard::new))
    }
}

fn failed(error: io::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
