/// About how many tokens `text` is. No model's tokenizer is at hand, so this goes by the runs of
/// letters, digits, signs and spaces that they all cut text into.
pub fn estimate_tokens(text: &str) -> usize {
    #[derive(PartialEq, Clone, Copy)]
    enum Class {
        Letter,
        Digit,
        Space,
        Sign,
        Other,
    }
    let class = |byte: &u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
        b'0'..=b'9' => Class::Digit,
        b' ' | b'\t' | b'\r' | b'\n' => Class::Space,
        0x80.. => Class::Other,
        _ => Class::Sign,
    };
    let is_one_run = |a: &u8, b: &u8| {
        class(a) == class(b) && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let tokens = |run: &[u8]| match (class(&run[0]), run.len()) {
        // One space goes with the word after it.
        (Class::Space, _) => usize::from(run != b" "),
        (Class::Letter, bytes) => bytes.div_ceil(9),
        (Class::Digit | Class::Sign | Class::Other, bytes) => bytes.div_ceil(3),
    };
    text.as_bytes().chunk_by(is_one_run).map(tokens).sum()
}
