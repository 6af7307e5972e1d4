//! The arguments of a slash command.

use super::template::Template;

#[derive(Debug)]
pub(super) struct Arguments {
    all: String,
    /// The command's name, then each argument.
    words: Vec<String>,
}

impl Arguments {
    /// `None` if a template gets none, in which case its `$1` and `$ARGUMENTS` stay as they are, as in Theia.
    pub(super) fn parse(command: &str, text: &str, is_literal: bool) -> Option<Self> {
        let all = Some(text.trim()).filter(|all| is_literal || !all.is_empty())?;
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

    /// `text`, which is a part of `template`, with `$ARGUMENTS`, `$0`, `$1` and so on filled in, in one pass.
    pub(super) fn fill(&self, text: &str, template: &Template) -> String {
        let mut parts = text.split('$');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if filled.ends_with('\\')
                && part.starts_with(|c: char| c.is_ascii_digit())
                && template.has_numbered_arguments
            {
                filled.pop();
                filled.extend(["$", part]);
                continue;
            }
            filled.extend(match self.placeholder(part, template) {
                Some((None, rest)) => [&self.all, rest],
                Some((Some(index), rest)) => [&self.words[index], rest],
                None => ["$", part],
            });
        }
        filled
    }

    /// Whether `template` has a place for every word.
    pub(super) fn fit_into(&self, template: &Template) -> bool {
        let parts = template.body.split('$').skip(1);
        let used: Vec<_> =
            parts.filter_map(|part| Some(self.placeholder(part, template)?.0)).collect();
        used.contains(&None) || (1..self.words.len()).all(|index| used.contains(&Some(index)))
    }

    /// If the text after a `$` stands for arguments: which word, or `None` for all, and the rest of the text.
    fn placeholder<'a>(
        &self,
        part: &'a str,
        template: &Template,
    ) -> Option<(Option<usize>, &'a str)> {
        let word = |index: usize, rest| (index < self.words.len()).then_some((Some(index), rest));
        if let Some(rest) = part.strip_prefix("ARGUMENTS") {
            let indexed = rest.strip_prefix('[').and_then(|it| it.split_once(']'));
            return match indexed.and_then(|(index, rest)| Some((index.parse::<u8>().ok()?, rest))) {
                Some((index, rest)) => word(usize::from(index) + 1, rest),
                None => Some((None, rest)),
            };
        }
        let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
        if is_price(rest) || !template.has_numbered_arguments {
            return None;
        }
        // Claude Code has counted from 1, and now counts from 0. Only a `$0` tells which a file means.
        let is_argument = |rest: &str| !is_price(rest) && !rest.starts_with(['}', '"', '\'', ')']);
        let counts_from_zero =
            template.is_literal && template.body.split("$0").skip(1).any(is_argument);
        if digits == "0" && template.is_literal && !counts_from_zero {
            return None;
        }
        word(usize::from(digits.parse::<u8>().ok()?) + usize::from(counts_from_zero), rest)
    }
}

/// Whether what follows the digits after a `$` is a fraction.
fn is_price(rest: &str) -> bool {
    rest.strip_prefix(['.', ',']).is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}
