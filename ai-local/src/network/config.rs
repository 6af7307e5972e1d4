//! A model's `config.json`, and the tensors that it implies.

use ai_core::{ModelError, ModelErrorKind};
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::job::unsupported;
use crate::math::{BLOCK, Heads, Precision};
use crate::source::Outline;

/// Far above any real model, and low enough that products of sizes cannot overflow.
const LARGEST_SIZE: usize = 1 << 24;
const MAX_LAYERS: usize = 1024;
/// Four bits would hurt a model that is narrower than this too much.
const FOUR_BIT_WIDTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Architecture {
    Llama,
    SmolLm3,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Config {
    #[serde(rename = "model_type")]
    pub(crate) architecture: Architecture,
    #[serde(rename = "vocab_size")]
    pub(crate) vocabulary: usize,
    #[serde(rename = "max_position_embeddings")]
    pub(crate) window: u32,
    #[serde(rename = "hidden_size")]
    pub(super) width: usize,
    #[serde(rename = "num_hidden_layers")]
    pub(super) layers: usize,
    #[serde(rename = "num_attention_heads")]
    pub(super) heads: usize,
    pub(super) rms_norm_eps: f32,
    #[serde(default = "usual_theta")]
    pub(super) rope_theta: f64,
    intermediate_size: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    tie_word_embeddings: Option<bool>,
    /// Despite its name, 1 marks a layer that does use rotary positions.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<usize>,
}

fn usual_theta() -> f64 {
    10_000.0
}

impl Config {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let invalid = |cause: String| {
            ModelError::new(ModelErrorKind::Setup, format!("the model's config.json {cause}"))
                .with_remedy("Fetch the file again, or choose another model.")
        };
        let mut json: serde_json::Map<String, Value> = serde_json::from_slice(bytes)
            .map_err(|error| invalid(format!("is not JSON: {error}")))?;
        // Newer releases of transformers nest this.
        if let Some(theta) = json.get("rope_parameters").and_then(|rope| rope.get("rope_theta")) {
            json.insert("rope_theta".to_owned(), theta.clone());
        }
        let json = Value::Object(json);
        check_features(&json)?;
        let config =
            Self::deserialize(json).map_err(|error| invalid(format!("is not usable: {error}")))?;
        if !config.is_consistent() {
            return Err(invalid("has sizes that do not fit together".to_owned()));
        }
        let widths = [config.width, config.intermediate_size, config.heads * config.head_width()];
        if !widths.iter().all(|width| width.is_multiple_of(BLOCK)) {
            return Err(unsupported("its widths are not multiples of 32"));
        }
        Ok(config)
    }

    fn is_consistent(&self) -> bool {
        let sane = |size: &usize| (1..=LARGEST_SIZE).contains(size);
        let heads = self.heads;
        let kv_heads = self.kv_heads();
        [self.vocabulary, self.width, self.intermediate_size, heads, kv_heads].iter().all(sane)
            && sane(&heads.saturating_mul(self.head_width()))
            && sane(&(self.window as usize))
            && (1..=MAX_LAYERS).contains(&self.layers)
            && heads.is_multiple_of(kv_heads)
            && self.head_width().is_multiple_of(2)
            && self.no_rope_layers.as_ref().is_none_or(|flags| flags.len() >= self.layers)
            && self.rope_theta > 0.0
    }

    pub(crate) fn outline(&self) -> Outline {
        Outline { window: self.window, reasons: self.architecture == Architecture::SmolLm3 }
    }

    pub(super) fn attention_heads(&self) -> Heads {
        Heads { queries: self.heads, keys: self.kv_heads(), width: self.head_width() }
    }

    /// What [`Context::export`](super::Context::export) gives for one token.
    pub(crate) fn bytes_per_token(&self) -> usize {
        self.layers * self.kv_heads() * self.head_width() * 2 * size_of::<u16>()
    }

    fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.heads)
    }

    pub(super) fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.width / self.heads)
    }

    pub(super) fn uses_rope(&self, layer: usize) -> bool {
        match (self.architecture, &self.no_rope_layers) {
            (Architecture::Llama, _) => true,
            (_, Some(flags)) => flags.get(layer) != Some(&0),
            (_, None) => !(layer + 1).is_multiple_of(self.no_rope_layer_interval.unwrap_or(4)),
        }
    }

    /// Every tensor of the model.
    pub(crate) fn weights(&self) -> Vec<Weight> {
        let mut weights = vec![self.embedding(), self.final_norm()];
        weights.extend(self.output());
        weights.extend((0..self.layers).flat_map(|layer| self.layer(layer)));
        weights
    }

    pub(super) fn embedding(&self) -> Weight {
        self.matrix("model.embed_tokens", self.vocabulary, self.width, Precision::Six)
    }

    pub(super) fn final_norm(&self) -> Weight {
        self.norm("model.norm")
    }

    /// `None` when the embedding serves as the output layer too.
    pub(super) fn output(&self) -> Option<Weight> {
        let tied = self.tie_word_embeddings.unwrap_or(self.architecture == Architecture::SmolLm3);
        (!tied).then(|| self.matrix("lm_head", self.vocabulary, self.width, Precision::Six))
    }

    pub(super) fn layer(&self, index: usize) -> [Weight; 9] {
        // As in the mix known as Q4_K_M: in half of the layers, the two most sensitive matrices get 6 bits.
        let edge = self.layers / 8;
        let favoured = index < edge || index >= self.layers * 7 / 8 || (index - edge) % 3 == 2;
        let coarse = Precision::Four;
        let fine = if favoured { Precision::Six } else { Precision::Four };
        let width = self.width;
        let inner = self.intermediate_size;
        let queries = self.heads * self.head_width();
        let keys = self.kv_heads() * self.head_width();
        let name = |part: &str| format!("model.layers.{index}.{part}");
        [
            self.norm(&name("input_layernorm")),
            self.matrix(&name("self_attn.q_proj"), queries, width, coarse),
            self.matrix(&name("self_attn.k_proj"), keys, width, coarse),
            self.matrix(&name("self_attn.v_proj"), keys, width, fine),
            self.matrix(&name("self_attn.o_proj"), width, queries, coarse),
            self.norm(&name("post_attention_layernorm")),
            self.matrix(&name("mlp.gate_proj"), inner, width, coarse),
            self.matrix(&name("mlp.up_proj"), inner, width, coarse),
            self.matrix(&name("mlp.down_proj"), width, inner, fine),
        ]
    }

    fn norm(&self, name: &str) -> Weight {
        Weight { name: format!("{name}.weight"), shape: vec![self.width], precision: None }
    }

    fn matrix(&self, name: &str, rows: usize, columns: usize, wanted: Precision) -> Weight {
        let precision = Some(if self.width < FOUR_BIT_WIDTH { Precision::Six } else { wanted });
        Weight { name: format!("{name}.weight"), shape: vec![rows, columns], precision }
    }
}

/// Refuses a model that would load, but compute the wrong thing.
fn check_features(json: &Value) -> Result<()> {
    if Architecture::deserialize(&json["model_type"]).is_err() {
        let found = &json["model_type"];
        return Err(unsupported(format!("its architecture is {found}, not llama or smollm3")));
    }
    let differs = |value: &Value, usual: &str| !value.is_null() && value != usual;
    let features = [
        ("rope_scaling", !json["rope_scaling"].is_null()),
        ("rope_type", differs(&json["rope_parameters"]["rope_type"], "default")),
        ("rope_interleaved", json["rope_interleaved"] == true),
        ("hidden_act", differs(&json["hidden_act"], "silu")),
        ("attention_bias", json["attention_bias"] == true),
        ("mlp_bias", json["mlp_bias"] == true),
        ("use_sliding_window", json["use_sliding_window"] == true),
        ("quantization_config", !json["quantization_config"].is_null()),
    ];
    match features.iter().find(|(_, used)| *used) {
        Some((name, _)) => Err(unsupported(format!("its config.json sets `{name}`"))),
        None => Ok(()),
    }
}

/// A tensor: its name and shape in the original files, and how it is cached.
#[derive(Clone, Debug)]
pub(crate) struct Weight {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    /// `None` for a vector, which is kept as little-endian `f32`.
    pub(crate) precision: Option<Precision>,
}

impl Weight {
    /// A vector counts as one row.
    pub(crate) fn rows(&self) -> usize {
        self.shape.iter().rev().skip(1).product()
    }

    pub(crate) fn columns(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub(crate) fn cached_bytes(&self) -> usize {
        match self.precision {
            Some(precision) => precision.matrix_bytes(self.rows(), self.columns()),
            None => self.columns() * size_of::<f32>(),
        }
    }
}
