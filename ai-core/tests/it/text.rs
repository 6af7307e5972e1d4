use ai_core::text::{decode, keep_ends, without_escapes};
use ai_support::Ends;

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn files_decode_as_people_save_them() {
    let russian = "// Привет, это комментарий на русском языке\n";
    for (bytes, text) in [
        (b"\xef\xbb\xbfcaf\xc3\xa9\r\n".to_vec(), "café\r\n"),
        (utf16("\u{feff}Łódź 🦀", u16::to_le_bytes), "Łódź 🦀"),
        (utf16("\u{feff}Łódź", u16::to_be_bytes), "Łódź"),
        (utf16("no mark here", u16::to_le_bytes), "no mark here"),
        (b"\xa3 5".to_vec(), "£ 5"),
        (b"Caf\xe9 cr\xe8me \x80 5".to_vec(), "Café crème € 5"),
        (encoding_rs::WINDOWS_1251.encode(russian).0.to_vec(), russian),
    ] {
        let file = decode(&bytes).unwrap();
        assert_eq!(file.text, text);
        assert_eq!(file.encoding.encode(text).unwrap(), bytes);
    }
    assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0"), None);
}

#[test]
fn one_stray_byte_does_not_turn_utf8_into_mojibake() {
    assert!(decode(b"\xc3\xa9\xc3\xa8 \xff").unwrap().text.starts_with("éè "));
}

#[test]
fn a_character_that_the_encoding_lacks_is_an_error() {
    let error = decode(b"Caf\xe9 cr\xe8me").unwrap().encoding.encode("世").unwrap_err().to_string();
    assert!(error.contains('世') && error.contains("windows-1252"), "{error}");
}

#[test]
fn whatever_decodes_encodes_to_the_same_bytes() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces: [&[u8]; 9] = [
        b"a",
        b"\r\n",
        b"\xc3\xa9",
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\x81",
        b"a\0",
        b"\xe4\xb8",
        b"\xf4\x8f\xb8\x80",
    ];
    let mut decoded = 0;
    for _ in 0..3000 {
        let bytes: Vec<u8> =
            (0..random.usize(..10)).flat_map(|_| pieces[random.usize(..9)]).copied().collect();
        if let Some(file) = decode(&bytes) {
            assert_eq!(file.encoding.encode(&file.text).unwrap(), bytes);
            decoded += 1;
        }
    }
    assert!(decoded > 1000);
}

#[test]
fn both_ends_are_kept_however_the_text_arrives() {
    let text: String = (0..1000).map(|n| format!("línea {n}\n")).collect();
    let kept = keep_ends(&text, 100);
    let (head, rest) = kept.split_once("\n[… ").unwrap();
    let (missing, tail) = rest.split_once(" bytes left out …]\n").unwrap();
    assert!(text.starts_with(head) && text.ends_with(tail) && tail.starts_with("línea"));
    assert_eq!(head.len() + missing.parse::<usize>().unwrap() + tail.len(), text.len());

    let mut ends = Ends::new(100);
    text.split_inclusive(' ').for_each(|piece| ends.push(piece));
    assert_eq!(ends.text(), kept);
}

#[test]
fn terminal_sequences_are_taken_out() {
    assert_eq!(without_escapes("\x1b[1;31mred\x1b[0m \x1b]0;title\x07é\x1b(B!\x1b"), "red é!");
    assert_eq!(without_escapes("\x1b]0;no end\nnext\r\n"), "\nnext\r\n");
}
