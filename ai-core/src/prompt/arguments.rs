//! The arguments of a slash command.

#[derive(Debug)]
pub(super) struct Arguments {
    all: String,
    /// The command's name, then each argument.
    words: Vec<String>,
}

impl Arguments {
    /// `None` if there are none, in which case a template's `$1` stays as it is.
    pub(super) fn parse(command: &str, text: &str) -> Option<Self> {
        let all = Some(text.trim()).filter(|all| !all.is_empty())?;
        let mut words = vec![command.to_owned()];
        let mut word = None::<String>;
        let mut quote = None;
        let mut characters = all.chars();
        while let Some(character) = characters.next() {
            match (character, quote) {
                ('\\', Some(_)) => word.get_or_insert_default().extend(characters.next()),
                (_, Some(open)) if open == character => quote = None,
                // Only at a word's start, so that an apostrophe is not taken for a quote.
                ('"' | '\'', None) if word.is_none() => {
                    quote = Some(character);
                    word = Some(String::new());
                }
                (_, None) if character.is_whitespace() => words.extend(word.take()),
                _ => word.get_or_insert_default().push(character),
            }
        }
        words.extend(word);
        Some(Self { all: all.to_owned(), words })
    }

    /// `text` with `$ARGUMENTS`, `$0`, `$1` and so on filled in, in one pass.
    pub(super) fn fill(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if filled.ends_with('\\') && part.starts_with(|c: char| c.is_ascii_digit()) {
                filled.pop();
                filled.extend(["$", part]);
                continue;
            }
            let digits = part.bytes().take_while(u8::is_ascii_digit).count();
            let word = part[..digits].parse().ok().and_then(|index: usize| self.words.get(index));
            let (value, rest) = match (part.strip_prefix("ARGUMENTS"), word) {
                (Some(rest), _) => (self.all.as_str(), rest),
                (None, Some(word)) => (word.as_str(), &part[digits..]),
                (None, None) => ("$", part),
            };
            filled.extend([value, rest]);
        }
        filled
    }
}
