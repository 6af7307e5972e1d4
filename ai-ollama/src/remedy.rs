use ai_core::{ModelError, ModelErrorKind};

/// `error` with the remedy that fits Ollama. `model` is the id of the model that was asked for.
pub(crate) fn with_remedy(error: ModelError, model: &str) -> ModelError {
    match error.kind() {
        ModelErrorKind::UnknownModel => error.with_remedy(format!(
            "Run `oriel models pull {model}`, or pick one from `ollama list`."
        )),
        ModelErrorKind::Unreachable => {
            error.with_remedy("Start the server with `ollama serve`, or correct its address.")
        }
        ModelErrorKind::Overflow => {
            error.with_remedy("Send less, or raise the model's context_window in the settings.")
        }
        ModelErrorKind::Setup => error.with_remedy("Check the address; it should not end in /v1."),
        _ => error,
    }
}
