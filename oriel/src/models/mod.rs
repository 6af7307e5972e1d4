//! From settings to providers, and to the model that answers when the user has named none.

mod configured;
mod default;
#[cfg_attr(not(feature = "local"), path = "no_local.rs")]
mod local;
mod login;
mod menu;
pub(crate) mod presets;
mod providers;

pub use default::DefaultModel;
pub use login::{LoggedIn, Login};

/// The model name that stands for a provider's default.
pub(crate) const AUTO: &str = "auto";

/// The date in UTC, as the catalogue writes dates.
pub(crate) fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}
