//! A model's files as they were published.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ai_core::{ModelError, ModelErrorKind};
use half::{bf16, f16};
use serde::Deserialize;

use super::{CONFIG, TOKENIZER};
use crate::Result;
use crate::job::unsupported;
use crate::network::Weight;
use crate::source::unknown_model;

/// The limit that the safetensors format sets.
const LONGEST_HEADER: u64 = 100_000_000;

pub(super) struct Originals {
    pub(super) config: PathBuf,
    pub(super) tokenizer: PathBuf,
    pub(super) weights: Vec<PathBuf>,
}

impl Originals {
    pub(super) fn in_folder(folder: &Path) -> Result<Self> {
        let entries = fs::read_dir(folder).map_err(|error| {
            unknown_model(format!("cannot open the model folder {}: {error}", folder.display()))
        })?;
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut weights: Vec<_> =
            names.filter(|name| holds_weights(name)).map(|name| folder.join(name)).collect();
        weights.sort();
        if weights.is_empty() {
            return Err(unreadable(folder, "it holds no model.safetensors"));
        }
        Ok(Self { config: folder.join(CONFIG), tokenizer: folder.join(TOKENIZER), weights })
    }

    /// Changes when any of the files does.
    pub(super) fn stamp(&self) -> Result<String> {
        let stamp = |path: &PathBuf| {
            let metadata = fs::metadata(path).map_err(|error| unreadable(path, error))?;
            let changed = metadata.modified().ok().and_then(|time| {
                time.duration_since(std::time::UNIX_EPOCH).ok().map(|since| since.as_nanos())
            });
            Ok(format!("{} {}\n", metadata.len(), changed.unwrap_or_default()))
        };
        [&self.config, &self.tokenizer].into_iter().chain(&self.weights).map(stamp).collect()
    }
}

/// `model.safetensors`, or a shard such as `model-00001-of-00002.safetensors`.
pub(super) fn holds_weights(name: &str) -> bool {
    let middle = name.strip_prefix("model").and_then(|rest| rest.strip_suffix(".safetensors"));
    middle.is_some_and(|middle| middle.is_empty() || middle.contains("-of-"))
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, cause: impl Display) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, format!("cannot use {}: {cause}", path.display()))
        .with_remedy("A model needs its whole config.json, tokenizer.json and safetensors files.")
}

/// Reads safetensors files a few rows at a time. They are the user's, so they may change
/// meanwhile, which a mapped file must not.
pub(super) struct Tensors(HashMap<String, StoredTensor>);

#[derive(Deserialize)]
pub(super) struct StoredTensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
    #[serde(skip)]
    path: PathBuf,
}

impl Tensors {
    pub(super) fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in paths {
            tensors.extend(read_header(path).map_err(|error| unreadable(path, error))?);
        }
        Ok(Self(tensors))
    }

    /// The tensor for `weight`, checked to have its shape.
    pub(super) fn find(&self, weight: &Weight) -> Result<&StoredTensor> {
        let Weight { name, shape, .. } = weight;
        let tensor = self.0.get(name).ok_or_else(|| {
            ModelError::new(ModelErrorKind::Setup, format!("the model's weights lack `{name}`"))
                .with_remedy(
                    "Check that every shard is there and that config.json belongs to them.",
                )
        })?;
        let (start, end) = tensor.data_offsets;
        let length = shape.iter().product::<usize>() * tensor.number_bytes()?;
        if tensor.shape != *shape || end - start != length as u64 {
            let cause = format!("`{name}` is not of the shape {shape:?} that config.json implies");
            return Err(unreadable(&tensor.path, cause));
        }
        Ok(tensor)
    }
}

impl StoredTensor {
    fn number_bytes(&self) -> Result<usize> {
        match self.dtype.as_str() {
            "BF16" | "F16" => Ok(2),
            "F32" => Ok(4),
            other => Err(unsupported(format!("its weights are {other}, not BF16, F16 or F32"))),
        }
    }

    pub(super) fn read(&self, elements: Range<usize>) -> Result<Vec<f32>> {
        let size = self.number_bytes()? as u64;
        let offset = self.data_offsets.0 + elements.start as u64 * size;
        let bytes = File::open(&self.path)
            .and_then(|mut file| read_range(&mut file, offset, elements.len() as u64 * size))
            .map_err(|error| unreadable(&self.path, error))?;
        let pairs = bytes.as_chunks().0.iter();
        Ok(match self.dtype.as_str() {
            "BF16" => pairs.map(|pair| bf16::from_le_bytes(*pair).to_f32()).collect(),
            "F16" => pairs.map(|pair| f16::from_le_bytes(*pair).to_f32()).collect(),
            _ => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
        })
    }
}

fn read_range(file: &mut File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The tensors of one file, with offsets counted from the start of the file.
fn read_header(path: &Path) -> io::Result<Vec<(String, StoredTensor)>> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > LONGEST_HEADER.min(size.saturating_sub(8)) {
        return Err(io::Error::other("it is not a safetensors file"));
    }
    let mut header: HashMap<String, serde_json::Value> =
        serde_json::from_slice(&read_range(&mut file, 8, length)?)?;
    header.remove("__metadata__");
    let data = 8 + length;
    let locate = |(name, value)| {
        let tensor: StoredTensor = serde_json::from_value(value)?;
        let (start, end) = tensor.data_offsets;
        if start > end || end > size - data {
            return Err(io::Error::other("it is cut short"));
        }
        let data_offsets = (data + start, data + end);
        Ok((name, StoredTensor { data_offsets, path: path.to_owned(), ..tensor }))
    };
    header.into_iter().map(locate).collect()
}
