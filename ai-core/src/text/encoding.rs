use std::fmt;

/// Stray bytes in a UTF-8 file are carried as these private-use characters, so none is lost.
const STRAY_BYTES: u32 = 0x10_FE00;
const SAMPLE_BYTES: usize = 8192;

/// A decoded file. Encoding its text again gives back the very same bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextFile {
    /// The text, without a byte order mark and with its line endings as they are.
    pub text: String,
    /// How it was stored.
    pub encoding: Encoding,
}

/// How text is stored in a file. The default is UTF-8 without a byte order mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    has_mark: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Charset {
    #[default]
    Utf8,
    Utf8WithStrays,
    Utf16 {
        big_endian: bool,
    },
    Legacy(&'static encoding_rs::Encoding),
}

/// A character that a file's encoding cannot hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{character}` does not exist in the file's encoding, {encoding}; leave it out or escape it"
)]
pub struct Unencodable {
    character: char,
    encoding: Encoding,
}

/// Decodes UTF-8, UTF-16 or a legacy encoding. `None` means that the bytes are not text.
pub fn decode(bytes: &[u8]) -> Option<TextFile> {
    let (charset, body) = match bytes {
        [0xef, 0xbb, 0xbf, body @ ..] => (Charset::Utf8, body),
        [0xff, 0xfe, body @ ..] => (Charset::Utf16 { big_endian: false }, body),
        [0xfe, 0xff, body @ ..] => (Charset::Utf16 { big_endian: true }, body),
        _ => (unmarked_utf16(bytes).unwrap_or_default(), bytes),
    };
    let has_mark = body.len() < bytes.len();
    let (text, charset) = match charset {
        Charset::Utf16 { big_endian } => (decode_utf16(body, big_endian)?, charset),
        _ if is_binary(&body[..body.len().min(SAMPLE_BYTES)], body) => return None,
        _ => match std::str::from_utf8(body) {
            Ok(text) => (text.to_owned(), Charset::Utf8),
            Err(_) if has_mark || is_mostly_utf8(body) => decode_with_strays(body)?,
            Err(_) => decode_legacy(body)?,
        },
    };
    Some(TextFile { text, encoding: Encoding { charset, has_mark } })
}

impl Encoding {
    /// The bytes of a file that holds `text`.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Unencodable> {
        let mark = if self.has_mark { "\u{feff}" } else { "" };
        Ok(match self.charset {
            Charset::Utf8 => [mark, text].concat().into_bytes(),
            Charset::Utf8WithStrays => {
                let mut bytes = mark.as_bytes().to_vec();
                for character in text.chars() {
                    match stray_byte(character) {
                        Some(byte) => bytes.push(byte),
                        None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                    }
                }
                bytes
            }
            Charset::Utf16 { big_endian } => {
                let to_bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                mark.encode_utf16().chain(text.encode_utf16()).flat_map(to_bytes).collect()
            }
            Charset::Legacy(charset) => {
                let (bytes, _, failed) = charset.encode(text);
                let is_missing = |c: &char| charset.encode(c.encode_utf8(&mut [0; 4])).2;
                if let Some(character) = failed.then(|| text.chars().find(is_missing)).flatten() {
                    return Err(Unencodable { character, encoding: self });
                }
                bytes.into_owned()
            }
        })
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.charset {
            Charset::Utf8 | Charset::Utf8WithStrays => "UTF-8",
            Charset::Utf16 { big_endian: true } => "UTF-16BE",
            Charset::Utf16 { big_endian: false } => "UTF-16LE",
            Charset::Legacy(charset) => charset.name(),
        })
    }
}

/// Source code in UTF-16 is mostly ASCII, so nearly every other byte is zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<Charset> {
    let sample = &bytes[..bytes.len().min(512)];
    memchr::memchr(0, sample)?;
    let is_ascii = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    [false, true].into_iter().find_map(|big_endian| {
        let low = usize::from(big_endian);
        let ascii = sample.chunks_exact(2).filter(|pair| is_ascii(pair[low]) && pair[1 - low] == 0);
        (ascii.count() * 2 > sample.len() * 3 / 4).then_some(Charset::Utf16 { big_endian })
    })
}

fn decode_utf16(body: &[u8], big_endian: bool) -> Option<String> {
    let (pairs, []) = body.as_chunks::<2>() else { return None };
    let from_bytes = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    let text: Result<String, _> =
        char::decode_utf16(pairs.iter().copied().map(from_bytes)).collect();
    text.ok().filter(|text| !text.contains('\0'))
}

fn is_mostly_utf8(body: &[u8]) -> bool {
    let mut valid = 0;
    let mut stray = 0;
    for chunk in body.utf8_chunks() {
        valid += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        stray += chunk.invalid().len();
    }
    valid >= stray
}

fn stray_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STRAY_BYTES)?).ok()
}

fn decode_with_strays(body: &[u8]) -> Option<(String, Charset)> {
    let mut text = String::with_capacity(body.len());
    for chunk in body.utf8_chunks() {
        if chunk.valid().chars().any(|character| stray_byte(character).is_some()) {
            return None;
        }
        text.push_str(chunk.valid());
        let strays = chunk.invalid().iter();
        text.extend(strays.filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte))));
    }
    Some((text, Charset::Utf8WithStrays))
}

fn decode_legacy(body: &[u8]) -> Option<(String, Charset)> {
    let start = body.iter().position(|byte| !byte.is_ascii())?.saturating_sub(16);
    let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
    let end = body.len().min(start + 8 * SAMPLE_BYTES);
    detector.feed(&body[start..end], end == body.len());
    // A byte or two say too little for a guess to beat the most common encoding.
    let has_evidence = body.iter().filter(|byte| !byte.is_ascii()).nth(2).is_some();
    let guess = has_evidence.then(|| detector.guess(None, chardetng::Utf8Detection::Deny));
    // Windows-1252 gives every byte a character, so it always survives the round trip.
    guess.into_iter().chain([encoding_rs::WINDOWS_1252]).find_map(|charset| {
        let text = charset.decode_without_bom_handling_and_without_replacement(body)?;
        let is_lossless = *charset.encode(&text).0 == *body;
        is_lossless.then(|| (text.into_owned(), Charset::Legacy(charset)))
    })
}

/// Source code can have a NUL in a string. Binary data has them in runs, or among bytes that no text has.
fn is_binary(sample: &[u8], whole: &[u8]) -> bool {
    let nuls = memchr::memchr_iter(0, sample).count();
    let is_control = |byte: &u8| matches!(byte, 1..=8 | 14..=26 | 28..=31);
    nuls > 0
        && (nuls * 32 > sample.len()
            || sample.iter().any(is_control)
            || std::str::from_utf8(whole).is_err())
}
