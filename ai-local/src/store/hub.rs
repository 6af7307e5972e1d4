//! Downloads a model from a Hugging Face hub.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind};
use ai_http::{HttpClient, HttpError, Response};
use futures::future::{Either, select};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::originals::{self, Originals, holds_weights};
use super::{CONFIG, TOKENIZER, disk_error, hex};
use crate::chat::Vocabulary;
use crate::job::{Job, internal, unsupported};
use crate::network::Config;
use crate::source::{is_plain, unknown_model};
use crate::{LocalOptions, Result};

const STALL_LIMIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
const LONGEST_LISTING: usize = 8 << 20;

/// Fetches what `folder` still lacks of the model.
pub(super) fn download(
    repository: &str,
    folder: &Path,
    options: &LocalOptions,
    job: &Job,
) -> Result<Originals> {
    let hub = Hub {
        client: HttpClient::new(options.http.clone()),
        url: options.hub_url.trim_end_matches('/'),
        token: options.hub_token.as_deref().map(str::trim).filter(|token| !token.is_empty()),
        repository,
        folder,
        job,
    };
    // A runtime of its own lets this thread write and hash without blocking the caller's.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(internal)?;
    let outcome = runtime.block_on(async {
        match select(pin!(hub.download()), pin!(job.cancelled())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(ModelError::incomplete()),
        }
    });
    runtime.shutdown_background();
    outcome
}

struct Hub<'a> {
    client: HttpClient,
    url: &'a str,
    token: Option<&'a str>,
    repository: &'a str,
    folder: &'a Path,
    job: &'a Job,
}

#[derive(Deserialize)]
struct Listed {
    path: String,
    #[serde(default)]
    size: u64,
    #[serde(default)]
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    /// The SHA-256 of the content.
    oid: String,
}

impl Hub<'_> {
    async fn download(&self) -> Result<Originals> {
        let listing = self.list().await?;
        let lacks = |name: &str| unsupported(format!("{} has no {name}", self.repository));
        let find = |name| listing.iter().find(|file| file.path == name).ok_or_else(|| lacks(name));
        let config = find(CONFIG)?;
        let tokenizer = find(TOKENIZER)?;
        let weights =
            listing.iter().filter(|file| holds_weights(&file.path) && is_plain(&file.path));
        let weights: Vec<_> = weights.collect();
        if weights.is_empty() {
            return Err(lacks("model.safetensors"));
        }
        let files = [&[config, tokenizer], weights.as_slice()].concat();
        let originals = Originals {
            config: self.place(config),
            tokenizer: self.place(tokenizer),
            weights: weights.iter().map(|file| self.place(file)).collect(),
        };

        let total = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        let present = files.iter().map(|file| self.present(file)).fold(0, u64::saturating_add);
        self.announce(present, total);
        fs::create_dir_all(self.folder).map_err(|error| disk_error(self.folder, &error))?;
        let mut meter = self.job.meter("Downloading the model", present, total);
        let mut done = present;
        for file in files {
            let others = done.saturating_sub(self.present(file));
            self.fetch(file, &mut |length| meter.set(others + length)).await?;
            done = others + file.size;
            if file.path == TOKENIZER {
                // A model that cannot run is refused before its gigabytes are fetched.
                let config = Config::parse(&originals::read(&originals.config)?)?;
                Vocabulary::parse(&originals::read(&originals.tokenizer)?, &config)?;
            }
        }
        Ok(originals)
    }

    fn announce(&self, present: u64, total: u64) {
        let repository = self.repository;
        let size = readable_size(total);
        self.job.notice(match present {
            0 => format!("Downloading {repository} ({size}). This is needed only once."),
            _ => {
                let left = readable_size(total - present);
                format!("Resuming the download of {repository}: {left} of {size} to go.")
            }
        });
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let url = format!("{}/api/models/{}/tree/main", self.url, self.repository);
        let body = patiently(self.get(&url, 0).await?.body(LONGEST_LISTING)).await?;
        serde_json::from_slice(&body).map_err(|error| {
            let message = format!("the hub's list of files could not be read: {error}");
            ModelError::new(ModelErrorKind::BadReply, message)
                .with_remedy("Check the hub's address and any proxy.")
        })
    }

    /// A file is named after its content, so a download never resumes into another revision.
    fn place(&self, file: &Listed) -> PathBuf {
        let content = file.lfs.as_ref().map_or(&file.oid, |large| &large.oid);
        let version = crc32fast::hash(format!("{content} {}", file.size).as_bytes());
        self.folder.join(format!("{version:08x}-{}", file.path))
    }

    fn present(&self, file: &Listed) -> u64 {
        fs::metadata(self.place(file)).map_or(0, |metadata| metadata.len().min(file.size))
    }

    async fn fetch(&self, file: &Listed, report: &mut impl FnMut(u64) -> Result<()>) -> Result<()> {
        let mut partial = Partial::open(self.place(file), self.job)?;
        while partial.length < file.size {
            let before = partial.length;
            let outcome = self.fetch_rest(file, &mut partial, report).await;
            // However a connection ends, another is worth trying as long as each gets further.
            match outcome {
                Err(error) if !error.is_transient() || partial.length <= before => {
                    return Err(error);
                }
                Ok(()) if partial.length <= before => {
                    return Err(http_error(HttpError::Cut(format!("{} ended early", file.path))));
                }
                _ => {}
            }
        }
        let Partial { path, file: handle, length, hasher } = partial;
        drop(handle);
        let hash = hex(&hasher.finalize());
        if length == file.size && file.lfs.as_ref().is_none_or(|large| large.oid == hash) {
            return Ok(());
        }
        fs::remove_file(&path).map_err(|error| disk_error(&path, &error))?;
        let message =
            format!("the downloaded {} does not match the hub's checksum or size", file.path);
        Err(ModelError::new(ModelErrorKind::BadReply, message)
            .with_remedy("It was deleted. Try again, and check any proxy if it happens twice."))
    }

    async fn fetch_rest(
        &self,
        file: &Listed,
        partial: &mut Partial,
        report: &mut impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let url = format!("{}/{}/resolve/main/{}", self.url, self.repository, file.path);
        let mut response = self.get(&url, partial.length).await?;
        if response.status() != 206 {
            partial.restart()?;
        }
        while partial.length <= file.size
            && let Some(chunk) = patiently(response.chunk()).await?
        {
            partial.append(&chunk)?;
            report(partial.length.min(file.size))?;
        }
        Ok(())
    }

    /// Follows redirects by itself. The client would drop the token at a redirect to another host,
    /// but send it again if that host redirects to itself.
    async fn get(&self, url: &str, from: u64) -> Result<Response> {
        let invalid =
            |error| http_error(HttpError::Invalid(format!("a URL is not valid: {error}")));
        let mut url = Url::parse(url).map_err(invalid)?;
        let hub = url.origin();
        for _ in 0..=MAX_REDIRECTS {
            let token = self.token.filter(|_| url.origin() == hub);
            let token = token.map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
            let range = (from > 0).then(|| ("range".to_owned(), format!("bytes={from}-")));
            let headers: Vec<_> = token.into_iter().chain(range).collect();
            let response = patiently(self.client.get(url.as_str(), &headers)).await?;
            match (response.status(), response.header("location")) {
                (200..300, _) => return Ok(response),
                (300..400, Some(location)) => url = url.join(location).map_err(invalid)?,
                (status, _) => return Err(self.refusal(status)),
            }
        }
        Err(http_error(HttpError::Invalid("the hub redirects without end".to_owned())))
    }

    fn refusal(&self, status: u16) -> ModelError {
        let message = format!("the hub answered HTTP {status} for {}", self.repository);
        match status {
            404 => unknown_model(format!("the hub has no model {}", self.repository)),
            401 | 403 if self.token.is_some() => ModelError::new(ModelErrorKind::BadKey, message)
                .with_remedy("Check the model's name, and that the hub token may read it."),
            // The hub does not tell strangers whether a repository exists.
            401 | 403 => ModelError::new(ModelErrorKind::UnknownModel, message)
                .with_remedy("Check the name. A private or gated model needs a hub token."),
            429 => ModelError::new(ModelErrorKind::RateLimited, message),
            500.. => ModelError::new(ModelErrorKind::Server, message),
            _ => ModelError::new(ModelErrorKind::Setup, message),
        }
    }
}

/// A file being downloaded, and the hash of what it holds so far.
struct Partial {
    path: PathBuf,
    file: File,
    length: u64,
    hasher: Sha256,
}

impl Partial {
    fn open(path: PathBuf, job: &Job) -> Result<Self> {
        let failed = |error| disk_error(&path, &error);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = file.map_err(failed)?;
        let mut length = 0;
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; 1 << 20];
        while let count @ 1.. = file.read(&mut buffer).map_err(failed)? {
            job.checkpoint()?;
            hasher.update(&buffer[..count]);
            length += count as u64;
        }
        Ok(Self { path, file, length, hasher })
    }

    fn restart(&mut self) -> Result<()> {
        self.length = 0;
        self.hasher = Sha256::new();
        let emptied = self.file.set_len(0).and_then(|()| self.file.rewind());
        emptied.map_err(|error| disk_error(&self.path, &error))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| disk_error(&self.path, &error))?;
        self.hasher.update(bytes);
        self.length += bytes.len() as u64;
        Ok(())
    }
}

const RESUMES: &str = "Check the network and try again; the download resumes where it stopped.";

async fn patiently<T>(step: impl Future<Output = Result<T, HttpError>>) -> Result<T> {
    let stalled = |_| {
        let message = format!("the hub sent nothing for {} s", STALL_LIMIT.as_secs());
        ModelError::new(ModelErrorKind::Stalled, message).with_remedy(RESUMES)
    };
    tokio::time::timeout(STALL_LIMIT, step).await.map_err(stalled)?.map_err(http_error)
}

fn http_error(error: HttpError) -> ModelError {
    let message = format!("the model could not be downloaded: {error}");
    match error {
        HttpError::Unreachable(_) => ModelError::new(ModelErrorKind::Unreachable, message)
            .with_remedy("Connect to the network once, or name a folder that holds the model."),
        HttpError::Cut(_) => {
            ModelError::new(ModelErrorKind::Incomplete, message).with_remedy(RESUMES)
        }
        _ => ModelError::new(ModelErrorKind::Setup, message),
    }
}

fn readable_size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        1_000_000.. => format!("{:.0} MB", bytes as f64 / 1e6),
        _ => format!("{} kB", bytes.div_ceil(1000)),
    }
}
