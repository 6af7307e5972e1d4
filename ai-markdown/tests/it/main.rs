//! Tests of ai-markdown through its public interface.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use ai_markdown::{Block, BlockKind, Container, Markdown};

/// A line for each whole block: its containers, its kind and its text.
fn outline(blocks: &[Block]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for block in blocks {
        let container = |container: &Container| match container {
            Container::Item { number: Some(number), is_new: true, .. } => format!("{number}. "),
            Container::Item { is_new: true, .. } => "- ".to_owned(),
            Container::Item { .. } => "  ".to_owned(),
            _ => "> ".to_owned(),
        };
        let kind = match &block.kind {
            BlockKind::Heading { level, .. } => format!("h{level}:"),
            BlockKind::Code { language, .. } => format!("code {language}:"),
            BlockKind::Table { .. } => "table:".to_owned(),
            BlockKind::Rule => "rule".to_owned(),
            _ => String::new(),
        };
        if !block.continues {
            lines.push(block.containers.iter().map(container).collect::<String>() + &kind);
        }
        lines.last_mut().unwrap().push_str(&block.text());
    }
    lines
}

fn streamed(text: &str, mut next_size: impl FnMut() -> usize) -> Vec<Block> {
    let (mut markdown, mut blocks, mut rest) = (Markdown::default(), Vec::new(), text);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(next_size()));
        blocks.extend(markdown.push(piece));
    }
    blocks.extend(markdown.finish());
    blocks
}

#[test]
fn blocks_keep_their_nesting_and_numbers() {
    let text = "Title\n=====\n\n1. one\n1. two\n   ```\n   a\n\n     b\n   ```\n   after\n   - deep\n\n1. three\n\n\
                > quoted\n> ~~~\n> x\n\n---\n| a | b |\n|---|--:|\n| 1 | 2<br>3 |\n\n- [x] done\n-\n\n````\n```\n````\nend";
    let expected = [
        "h1:Title",
        "1. one",
        "2. two",
        "  code :a\n\n  b\n",
        "  after",
        "  - deep",
        "3. three",
        "> quoted",
        "> code :x\n",
        "rule",
        "table:a\tb\t1\t2\n3\t",
        "- ☑ done",
        "- ",
        "code :```\n",
        "end",
    ];
    assert_eq!(outline(&Markdown::parse(text)), expected);
    assert_eq!(outline(&streamed(&text.replace('\n', "\r\n"), || 1)), expected);
}

#[test]
fn markup_stays_text_and_only_safe_addresses_are_links() {
    let text = "<script>alert(1)</script>\n\n[a](javascript:x) <b>c</b> [d](HTTPS://e.test) ![f](http://g.test/h.png) \
                [src/i.rs](src/i.rs)\n\n[1]: https://j.test\n";
    let blocks = Markdown::parse(text);
    assert_eq!(
        outline(&blocks),
        [
            "<script>alert(1)</script>",
            "a (javascript:x) <b>c</b> d image: f src/i.rs",
            "[1]: https://j.test"
        ]
    );
    let BlockKind::Paragraph { spans, .. } = &blocks[1].kind else { panic!("{blocks:?}") };
    let links: Vec<_> = spans.iter().filter_map(|span| span.link.as_deref()).collect();
    assert_eq!(links, ["HTTPS://e.test", "http://g.test/h.png"]);
}

#[test]
fn code_settles_by_the_line_and_a_closing_fence_is_never_shown() {
    let mut markdown = Markdown::default();
    assert_eq!(outline(&markdown.push("- Do:\n  ```\n  one\n  tw")), ["- Do:", "  code :one\n"]);
    assert_eq!(markdown.tail()[0].text(), "tw\n");
    assert_eq!(markdown.push("o\n  ``")[0].text(), "two\n");
    assert_eq!(markdown.tail(), []);
    assert_eq!(markdown.push("`"), []);
    assert_eq!(markdown.finish(), []);
}

#[cfg(feature = "highlight")]
#[test]
fn highlighting_carries_over_from_line_to_line() {
    use ai_markdown::TokenKind::{Comment, Constant, Keyword};
    let blocks = streamed("```rust,ignore\n/* a\nlet b */ let c = 1;\n```", || 3);
    let tokens = blocks.iter().flat_map(|block| match &block.kind {
        BlockKind::Code { tokens, .. } => tokens.clone(),
        _ => panic!("{block:?}"),
    });
    let kinds: Vec<_> = tokens.filter_map(|token| Some((token.kind?, token.text))).collect();
    let expected = [(Comment, "/* a\n"), (Comment, "let b */"), (Keyword, "let"), (Constant, "1")];
    assert_eq!(kinds, expected.map(|(kind, text)| (kind, text.to_owned())));
}

#[test]
fn no_cut_changes_the_blocks_and_no_word_is_lost() {
    const STARTS: &[&str] =
        &["", "", "- ", "1. ", "> ", "  ", "   ", "    ", "# ", "| ", "  - ", "\t", "> > ", "<p>"];
    const WHOLE: &[&str] = &["", "", "```", "~~~", "  ```", "> ```", "---", "|-|", "-", "===", ">"];
    for seed in 0..3000 {
        let (mut random, mut text, mut words) = (fastrand::Rng::with_seed(seed), String::new(), 0);
        for _ in 0..random.usize(1..14) {
            if random.bool() {
                text += random.choice(WHOLE).unwrap();
            } else {
                words += 1;
                let (start, mark) = (random.choice(STARTS), random.choice(["", "*", "`", "é"]));
                text += &format!("{}{}w{words}w", start.unwrap(), mark.unwrap());
            }
            text.push('\n');
        }
        let whole = outline(&Markdown::parse(&text));
        assert_eq!(outline(&streamed(&text, || random.usize(1..9))), whole, "{text:?}");
        for word in (1..=words).map(|number| format!("w{number}w")) {
            assert_eq!(whole.concat().matches(&word).count(), 1, "{word} of {text:?}: {whole:?}");
        }
    }
}

#[test]
fn the_tail_stays_short_whatever_the_shape_of_a_long_answer() {
    let shapes = [
        ("", "N ", true),
        ("", "N", true),
        ("", "N\n", true),
        ("```\n", "N\n", true),
        ("```\n", "N", true),
        ("| a |\n|---|\n", "| N |\n", true),
        ("", "- N\n", false),
        ("- a\n", "  - N\n", false),
        ("", "> N\n", false),
    ];
    for (start, each, is_one_block) in shapes {
        let mut markdown = Markdown::default();
        let mut blocks = markdown.push(start);
        for number in 0..8000 {
            blocks.extend(markdown.push(&each.replace('N', &format!("w{number}é"))));
            if number % 1000 == 999 {
                let tail: usize = markdown.tail().iter().map(|block| block.text().len()).sum();
                assert!(tail <= 17 << 10, "{each:?}: {tail}");
            }
        }
        blocks.extend(markdown.finish());
        let outline = outline(&blocks);
        assert_eq!(outline.len() == 1, is_one_block, "{each:?}");
        assert_eq!(outline.concat().matches('é').count(), 8000, "{each:?}");
        if each == "N " {
            assert_eq!(outline[0].split(' ').count(), 8000);
        }
    }
}

#[test]
fn deep_nesting_is_flattened() {
    let blocks = Markdown::parse(&format!("{}deep", ">".repeat(5000)));
    assert_eq!((blocks[0].containers.len(), &*blocks[0].text()), (16, "deep"));
}
