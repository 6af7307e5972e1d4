//! The cache of quantised models, and how one gets there.
//!
//! Each model has a folder. Readers need no lock, because the archive appears whole or not at all.
//! Whoever downloads or quantises holds a lock that the system releases if the process dies.

mod archive;
mod first_format;
mod hub;
mod originals;
mod prompts;
mod quantize;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::chat::Vocabulary;
use crate::job::Job;
use crate::network::{Config, Network, Weight, Weights};
use crate::source::{Outline, PRESETS, Source};
use crate::{LocalOptions, Result};
use archive::{Archive, ArchiveWriter};
use originals::Originals;
pub(crate) use prompts::SavedPrompts;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
/// The archive's record of the state of the user's folder.
const STAMP: &str = "stamp";
const LOCK_POLL: Duration = Duration::from_millis(100);

/// One model's place in the cache.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    source: Source,
    options: Arc<LocalOptions>,
    folder: PathBuf,
}

pub(crate) struct Loaded {
    pub(crate) network: Network,
    pub(crate) vocabulary: Arc<Vocabulary>,
    pub(crate) prompts: SavedPrompts,
}

impl Store {
    pub(crate) fn new(source: Source, options: Arc<LocalOptions>) -> Self {
        let name = match &source {
            Source::Hub(repository) => repository.replace('/', "--"),
            Source::Folder(path) => {
                format!("folder-{}", hex(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..8]))
            }
        };
        Self { folder: options.cache_dir.join(name), source, options }
    }

    /// `None` for a model from the hub that has no short name and was never downloaded.
    pub(crate) fn outline(&self) -> Result<Option<Outline>> {
        match &self.source {
            Source::Folder(path) => {
                let config = originals::read(&Originals::in_folder(path)?.config)?;
                Ok(Some(Config::parse(&config)?.outline()))
            }
            Source::Hub(repository) => {
                let preset = PRESETS.iter().find(|preset| preset.repository == repository);
                Ok(preset.map(|preset| preset.outline).or_else(|| {
                    let archive = Archive::open(&self.archive()).ok()?;
                    Some(Config::parse(archive.read(CONFIG).ok()?).ok()?.outline())
                }))
            }
        }
    }

    /// Loads the model, after whatever downloading and quantising that takes.
    pub(crate) fn load(&self, job: &Job) -> Result<Loaded> {
        let stamp = match &self.source {
            Source::Hub(_) => String::new(),
            Source::Folder(path) => Originals::in_folder(path)?.stamp()?,
        };
        // Leftover downloads mean that a process was killed, and only the lock's holder may tidy.
        let downloads = self.folder.join("download");
        if !downloads.exists()
            && let Ok(loaded) = self.read(&stamp, job)
        {
            return Ok(loaded);
        }
        job.checkpoint()?;
        let _lock = self.lock(job)?;
        // Another process may have done the work meanwhile.
        let loaded = self.read(&stamp, job).or_else(|problem| {
            job.checkpoint()?;
            let draft = match self.convert(&stamp, job)? {
                Some(draft) => draft,
                None => {
                    if self.archive().exists() {
                        job.notice(format!("Preparing the model again: {}.", problem.message()));
                    }
                    let originals = self.originals(&downloads, job)?;
                    quantize::from_originals(&originals, &stamp, &self.archive(), job)?
                }
            };
            draft.finish(&self.archive()).map_err(|error| disk_error(&self.archive(), &error))?;
            self.read(&stamp, job)
        })?;
        // If this fails, the next start tries again.
        _ = fs::remove_dir_all(downloads);
        Ok(loaded)
    }

    /// Whether the cache has the model ready to load.
    pub(crate) fn is_cached(&self) -> bool {
        self.archive().is_file()
    }

    fn archive(&self) -> PathBuf {
        self.folder.join("model.bin")
    }

    fn originals(&self, downloads: &Path, job: &Job) -> Result<Originals> {
        match &self.source {
            Source::Folder(path) => Originals::in_folder(path),
            Source::Hub(repository) if self.options.offline => {
                let cache = self.options.cache_dir.display();
                let message =
                    format!("{cache} has no usable copy of {repository}, and downloads are off");
                Err(ModelError::new(ModelErrorKind::Setup, message).with_remedy(
                    "Turn offline mode off once, or name a folder that holds the model.",
                ))
            }
            Source::Hub(repository) => hub::download(repository, downloads, &self.options, job),
        }
    }

    /// `None` unless the cache has this model, whole, in the first format.
    fn convert(&self, stamp: &str, job: &Job) -> Result<Option<ArchiveWriter>> {
        let is_usable = |old: &Archive| {
            old.is_in_first_format()
                && old.read(STAMP).is_ok_and(|old| old == stamp.as_bytes())
                && old.is_whole()
        };
        let Some(old) = Archive::open(&self.archive()).ok().filter(is_usable) else {
            return Ok(None);
        };
        job.notice("Converting the cached model to a faster format. This happens once.");
        first_format::convert(&old, &self.archive(), job).map(Some)
    }

    fn read(&self, stamp: &str, job: &Job) -> Result<Loaded> {
        let path = self.archive();
        let failed = |cause: io::Error| unusable(&path, &cause);
        let archive = Archive::open(&path).map_err(failed)?;
        if archive.read(STAMP).map_err(failed)? != stamp.as_bytes() {
            return Err(failed(io::Error::other(format!("{} has changed", self.source))));
        }
        if archive.is_in_first_format() {
            return Err(failed(io::Error::other("it is in an earlier format")));
        }
        let config = Config::parse(archive.read(CONFIG).map_err(failed)?)?;
        let check = |weight: &Weight| {
            job.checkpoint()?;
            if archive.read(&weight.name).map_err(failed)?.len() != weight.cached_bytes() {
                return Err(failed(io::Error::other(format!(
                    "`{}` has the wrong size",
                    weight.name
                ))));
            }
            Ok(())
        };
        let (vocabulary, checked) = rayon::join(
            || Vocabulary::parse(archive.read(TOKENIZER).map_err(failed)?, &config),
            || config.weights().par_iter().try_for_each(check),
        );
        checked?;
        let Archive { file, index } = archive;
        let weights = Weights::new(&config, file, |weight| index.range(&weight.name));
        let prompts = SavedPrompts::new(self.folder.join("prompts"), index.checksum, &config);
        Ok(Loaded {
            network: Network { config, weights },
            vocabulary: Arc::new(vocabulary?),
            prompts,
        })
    }

    fn lock(&self, job: &Job) -> Result<File> {
        let failed = |error| disk_error(&self.folder, &error);
        fs::create_dir_all(&self.folder).map_err(failed)?;
        let lock = File::create(self.folder.join("lock")).map_err(failed)?;
        let mut told = false;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            if !std::mem::replace(&mut told, true) {
                job.notice(format!(
                    "Waiting for another process that is preparing {}.",
                    self.source
                ));
            }
            job.checkpoint()?;
            std::thread::sleep(LOCK_POLL);
        }
    }
}

fn unusable(path: &Path, cause: &io::Error) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, format!("cannot use {}: {cause}", path.display()))
        .with_remedy("Delete the file, and check the disk if it happens again.")
}

fn disk_error(path: &Path, error: &io::Error) -> ModelError {
    let remedy = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "Free some disk space and try again; what has been downloaded is kept."
        }
        _ => "Check that the cache folder can be written to, or choose another.",
    };
    let message = format!("cannot write {}: {error}", path.display());
    ModelError::new(ModelErrorKind::Setup, message).with_remedy(remedy)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
