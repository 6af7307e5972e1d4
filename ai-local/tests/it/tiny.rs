//! Builds a model small enough to run in a debug build.

use std::fs;
use std::path::PathBuf;

use ai_core::Provider;
use ai_local::{LocalOptions, LocalProvider};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::Model;

pub(crate) const WINDOW: u32 = 4096;
const WIDTH: usize = 32;
const LAYERS: usize = 2;
const END: &str = "<|im_end|>";
const CONTROLS: [&str; 2] = ["<|im_start|>", END];
const SMOLLM3_TAGS: [&str; 4] = ["<think>", "</think>", "<tool_call>", "</tool_call>"];

/// A model's folder, and a cache beside it. Each byte of a prompt is one token.
pub(crate) struct Tiny(TempDir);

impl Tiny {
    /// Random weights, so every token depends on all that came before.
    pub(crate) fn random() -> Self {
        Self::build("llama", &[])
    }

    /// Weights that make the model write `pieces`, one token each, and stop.
    pub(crate) fn saying(pieces: &[&[u8]]) -> Self {
        Self::build("llama", &[&[b"\n".as_slice()], pieces, &[END.as_bytes()]].concat())
    }

    /// Weights that make each token of `chain` follow the one before it; random if it is empty.
    pub(crate) fn build(architecture: &str, chain: &[&[u8]]) -> Self {
        let tiny = Self(tempfile::tempdir().unwrap());
        fs::create_dir(tiny.folder()).unwrap();
        let tags = if architecture == "smollm3" { &SMOLLM3_TAGS[..] } else { &[] };
        let mut tokens: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
        let named = CONTROLS.iter().chain(tags).map(|text| text.as_bytes());
        for piece in named.chain(chain.iter().copied()) {
            if !tokens.iter().any(|token| token == piece) {
                tokens.push(piece.to_vec());
            }
        }
        let id = |piece: &[u8]| tokens.iter().position(|token| token == piece).unwrap();
        let links: Vec<_> = chain.windows(2).map(|pair| (id(pair[0]), id(pair[1]))).collect();
        let config = json!({
            "model_type": architecture,
            "vocab_size": tokens.len(),
            "max_position_embeddings": WINDOW,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "no_rope_layers": [1, 0],
            "rms_norm_eps": 1e-5,
            "tie_word_embeddings": false,
        });
        tiny.write("config.json", config.to_string());
        tiny.write("tokenizer.json", tokenizer(&tokens, tags).to_string());
        let tensors = tensors(tokens.len(), &links);
        let (first, second) = tensors.split_at(tensors.len() / 2);
        tiny.write("model-00001-of-00002.safetensors", safetensors(first));
        tiny.write("model-00002-of-00002.safetensors", safetensors(second));
        tiny
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.0.path().join("model")
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub(crate) fn name(&self) -> String {
        self.folder().to_str().unwrap().to_owned()
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder().join(file), content).unwrap();
    }

    pub(crate) fn configure(&self, key: &str, value: Value) {
        let config = fs::read(self.folder().join("config.json")).unwrap();
        let mut config: Value = serde_json::from_slice(&config).unwrap();
        config[key] = value;
        self.write("config.json", config.to_string());
    }

    pub(crate) fn options(&self) -> LocalOptions {
        let mut options = LocalOptions::new(self.cache());
        options.offline = true;
        options
    }

    /// The model as a new process would have it.
    pub(crate) async fn model(&self) -> Model {
        LocalProvider::new(self.options()).model(&self.name()).await.unwrap()
    }

    /// The only model's folder in the cache.
    pub(crate) fn cached(&self) -> PathBuf {
        fs::read_dir(self.cache()).unwrap().next().unwrap().unwrap().path()
    }
}

fn tokenizer(tokens: &[Vec<u8>], tags: &[&str]) -> Value {
    // Byte-level tokenizers write each unprintable byte as a character from U+0100 on.
    let printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    let letter = |byte: &u8| match printable(byte) {
        true => char::from(*byte),
        false => char::from_u32(256 + (0..*byte).filter(|b| !printable(b)).count() as u32).unwrap(),
    };
    let spell = |(id, token): (usize, &Vec<u8>)| (token.iter().map(letter).collect(), json!(id));
    let vocab: Map<String, Value> = tokens.iter().enumerate().map(spell).collect();
    let added = CONTROLS.iter().chain(tags).map(|text| {
        json!({
            "id": vocab[*text], "content": text, "special": CONTROLS.contains(text),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false });
    json!({
        "version": "1.0",
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocab, "merges": [] },
    })
}

type Tensor = (String, Vec<usize>, Vec<f32>);

fn tensors(vocabulary: usize, links: &[(usize, usize)]) -> Vec<Tensor> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut matrix = |rows: usize, scale: f32| -> Vec<f32> {
        (0..rows * WIDTH).map(|_| (random.f32() * 2.0 - 1.0) * scale).collect()
    };
    let embedding: Vec<_> = matrix(vocabulary, 1.0).iter().map(|value| value.signum()).collect();
    let mut output = matrix(vocabulary, 0.1);
    for (from, to) in links {
        for column in 0..WIDTH {
            output[to * WIDTH + column] += embedding[from * WIDTH + column];
        }
    }
    let norm = |name: &str| (format!("{name}.weight"), vec![WIDTH], vec![1.0; WIDTH]);
    let mut tensors = vec![
        ("model.embed_tokens.weight".to_owned(), vec![vocabulary, WIDTH], embedding),
        ("lm_head.weight".to_owned(), vec![vocabulary, WIDTH], output),
        norm("model.norm"),
    ];
    // Layers of zeros pass the last token straight to the output.
    let scale = if links.is_empty() { 0.5 } else { 0.0 };
    for layer in 0..LAYERS {
        let layer = format!("model.layers.{layer}");
        tensors.push(norm(&format!("{layer}.input_layernorm")));
        tensors.push(norm(&format!("{layer}.post_attention_layernorm")));
        let attention = ["self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o"];
        for part in attention.into_iter().chain(["mlp.gate", "mlp.up", "mlp.down"]) {
            let rows = if part.ends_with(['k', 'v']) { WIDTH / 2 } else { WIDTH };
            let name = format!("{layer}.{part}_proj.weight");
            tensors.push((name, vec![rows, WIDTH], matrix(rows, scale)));
        }
    }
    tensors
}

fn safetensors(tensors: &[Tensor]) -> Vec<u8> {
    let (mut header, mut data) = (json!({ "__metadata__": { "format": "pt" } }), Vec::new());
    for (name, shape, values) in tensors {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        header[name] =
            json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
    }
    let header = header.to_string().into_bytes();
    [(header.len() as u64).to_le_bytes().to_vec(), header, data].concat()
}
