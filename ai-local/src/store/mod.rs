//! The cache of quantised models, and how one gets there.
//!
//! Each model has a folder. Readers need no lock, because the archive appears whole or not at all.
//! Whoever downloads or quantises holds a lock that the system releases if the process dies.

mod archive;
mod hub;
mod originals;
mod quantize;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ai_core::{ModelError, ModelErrorKind};
use candle_core::Device;
use candle_core::quantized::{QStorage, QTensor};
use sha2::{Digest, Sha256};

use crate::chat::Vocabulary;
use crate::job::{Job, internal};
use crate::network::{Config, Network, Weight};
use crate::source::{Outline, PRESETS, Source};
use crate::{LocalOptions, Result};
use archive::Archive;
use originals::Originals;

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
                    let config = Archive::open(&self.archive()).ok()?.read(CONFIG).ok()?;
                    Some(Config::parse(&config).ok()?.outline())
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
            if self.archive().exists() {
                job.notice(format!("Preparing the model again: {}.", problem.message()));
            }
            quantize::quantize(&self.originals(&downloads, job)?, &stamp, &self.archive(), job)?;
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

    fn read(&self, stamp: &str, job: &Job) -> Result<Loaded> {
        let path = self.archive();
        let unusable = |cause: io::Error| {
            ModelError::new(
                ModelErrorKind::Setup,
                format!("cannot use {}: {cause}", path.display()),
            )
            .with_remedy("Delete the file, and check the disk if it happens again.")
        };
        let archive = Archive::open(&path).map_err(unusable)?;
        if archive.read(STAMP).map_err(unusable)? != stamp.as_bytes() {
            return Err(unusable(io::Error::other(format!("{} has changed", self.source))));
        }
        let config = Config::parse(&archive.read(CONFIG).map_err(unusable)?)?;
        let vocabulary = Vocabulary::parse(&archive.read(TOKENIZER).map_err(unusable)?, &config)?;
        let network = Network::load(config, |weight: &Weight| {
            job.checkpoint()?;
            let bytes = archive.read(&weight.name).map_err(unusable)?;
            if bytes.len() != weight.cached_bytes() {
                return Err(unusable(io::Error::other(format!(
                    "`{}` has the wrong size",
                    weight.name
                ))));
            }
            QStorage::from_data(bytes.into(), &Device::Cpu, weight.format)
                .and_then(|storage| QTensor::new(storage, weight.shape.as_slice()))
                .map_err(internal)
        })?;
        Ok(Loaded { network, vocabulary: Arc::new(vocabulary) })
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
