/// Defines an enum whose variants have fixed names in settings, flags and journals.
#[macro_export]
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ::serde::Serialize, ::serde::Deserialize)]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every value, for menus.
            $visibility const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in settings and flags.
            $visibility fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|value| value.name() == text);
                found.copied().ok_or_else(|| $crate::UnknownName::new(text, [$($text),+]))
            }
        }
    };
}

/// A name that is none of the valid ones.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{given}` is not one of: {valid}")]
pub struct UnknownName {
    given: String,
    valid: String,
}

impl UnknownName {
    /// `given` is none of `valid`.
    pub fn new<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        Self { given: given.to_owned(), valid: valid.into_iter().collect::<Vec<_>>().join(", ") }
    }
}
