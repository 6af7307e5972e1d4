use super::support::{in_memory, place};

/// `name` is defined in exactly these lines of `text`, under this label.
async fn check(file: &'static str, text: &str, name: &str, expected: &str) {
    let (index, cx) = in_memory([(file, text)]);
    let hits = index.definitions(name, 5, &cx).await.unwrap();
    let shown = |hit: &ai_index::Hit| {
        format!("{}-{} {}", hit.start_line, hit.end_line, hit.symbol.as_ref().unwrap())
    };
    assert_eq!(hits.iter().map(shown).collect::<Vec<_>>().join(", "), expected, "{file}: {name}");
}

#[tokio::test]
async fn each_language_has_its_definitions_found_with_their_comments() {
    let rust = "use a::b;\n\n/// Doc.\n#[derive(Debug)]\npub struct Pool<T>(T);\nimpl<T> Pool<T> {\n    fn take(&self) {}\n}\ncfg_rt! {\n    pub fn spawn() {}\n}\nconst MOST: u8 = 1; // why\nfn last() {}\n";
    check("a.rs", rust, "Pool", "3-5 Pool").await;
    check("a.rs", rust, "take", "7-7 Pool::take").await;
    check("a.rs", rust, "spawn", "10-10 spawn").await;
    check("a.rs", rust, "last", "13-13 last").await;

    let python = "LIMIT = 3\nclass Pool:\n    # Why.\n    @cached\n    def take(self):\n        def inner(): pass\nif X:\n    def late(): pass\n";
    check("a.py", python, "LIMIT", "1-1 LIMIT").await;
    check("a.py", python, "late", "8-8 late").await;
    check("a.py", python, "inner", "").await;
    check("a.py", python, "Pool", "2-6 Pool").await;

    let script = "const fs = require('fs');\n/** Doc. */\nexport const take = () => {\n};\nclass Pool {\n  give() {}\n}\nPool.prototype.old = function () {};\n";
    for file in ["a.js", "a.ts", "a.tsx"] {
        check(file, script, "take", "2-4 take").await;
        check(file, script, "give", "6-6 Pool.give").await;
        check(file, script, "old", "8-8 old").await;
        check(file, script, "fs", "").await;
    }
    check(
        "a.ts",
        "export interface Pool {\n  size: number\n}\nexport type Id = string;\n",
        "Id",
        "4-4 Id",
    )
    .await;

    let go = "package a\n\n// Pool holds.\ntype Pool struct {\n}\n\nfunc (p *Pool) Take() {}\n";
    check("a.go", go, "Pool", "3-5 Pool").await;
    check("a.go", go, "Take", "7-7 Pool.Take").await;

    let java =
        "class Pool {\n  Pool() {}\n  /** Doc. */\n  @Override\n  int take() { return 1; }\n}\n";
    check("A.java", java, "Pool", "1-6 Pool").await;
    check("A.java", java, "take", "3-5 Pool.take").await;

    let c = "int *take(void);\n#ifdef X\n/* Doc. */\nstatic int *take(void)\n{\n}\n#endif\ntypedef struct pool { int a; } pool_t;\n#define MOST 3\n";
    check("a.c", c, "take", "3-6 take").await;
    check("a.c", c, "pool_t", "8-8 pool_t").await;
    check("a.c", c, "MOST", "9-9 MOST").await;

    let cpp = "namespace a {\nLIB_NAMESPACE_BEGIN\ntemplate <class T>\nclass LIB_EXPORT Pool {\n  T& take();\n};\nvoid Other::give() {}\n}\n";
    check("a.h", cpp, "Pool", "3-6 Pool").await;
    check("a.h", cpp, "take", "5-5 Pool::take").await;
    check("a.cc", cpp, "give", "7-7 Other::give").await;
}

#[tokio::test]
async fn other_languages_are_read_by_their_keywords() {
    check(
        "a.rb",
        "# Doc.\nclass Pool < Base\n  def self.take\n  end\nend\n",
        "take",
        "3-5 self.take",
    )
    .await;
    check("a.kt", "import a\ndata class Pool(val a: Int)\nfun take() {}\n", "Pool", "2-2 Pool")
        .await;
    check("a.sh", "take() {\n  :\n}\n", "take", "1-3 take").await;
    check("a.md", "# Setup\ntext\n```\n# Usage\n```\n# Usage\nmore\n", "Usage", "6-7 Usage").await;
}

#[tokio::test]
async fn an_owner_or_an_exact_spelling_narrows_a_name() {
    let text = "impl A {\n    fn new() {}\n}\nimpl B {\n    fn new() {}\n}\nfn max_size() {}\nconst MAX_SIZE: u8 = 1;\n";
    check("a.rs", text, "new", "2-2 A::new, 5-5 B::new").await;
    check("a.rs", text, "B::new", "5-5 B::new").await;
    check("a.rs", text, "MAX_SIZE", "8-8 MAX_SIZE").await;
    check("a.rs", text, "maxSize", "7-7 max_size, 8-8 MAX_SIZE").await;
}

#[tokio::test]
async fn a_large_class_is_cut_at_its_methods_and_plain_text_into_windows() {
    let body = "        step_forward_by_one(self)\n".repeat(30);
    let method = |name: &str| format!("    def {name}(self):\n{body}\n");
    let class = format!("class Robot:\n{}{}{}", method("walk"), method("juggle"), method("rest"));
    let notes = format!("{}needle\n{}", "some words on a line\n".repeat(500), "more\n".repeat(900));
    let (index, cx) = in_memory([("robot.py", class), ("notes.txt", notes)]);

    let hit = &index.search("juggle", &cx).await.unwrap().hits[0];
    assert_eq!(
        (place(hit).as_str(), hit.symbol.as_deref()),
        ("robot.py:34-64", Some("Robot.juggle"))
    );
    let hit = &index.search("needle", &cx).await.unwrap().hits[0];
    assert!((hit.start_line..=hit.end_line).contains(&501) && hit.text.len() <= 2400, "{hit:?}");
    let excerpt = hit.excerpt(1, 100);
    assert_eq!(
        (excerpt.start_line, excerpt.text.as_str(), excerpt.matches().len()),
        (501, "needle", 1)
    );
}

#[tokio::test]
async fn files_are_found_however_they_were_saved() {
    let text = "# caf\u{e9}\n\ndef brew_coffee():\n    pass";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<_> = text.chars().map(|c| c as u8).collect();
    let saved = [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        utf16,
        latin,
    ];
    for bytes in saved {
        let (index, cx) = in_memory([("my files/é.py", bytes)]);
        assert_eq!(index.search("café", &cx).await.unwrap().hits[0].text, text);
        assert_eq!(
            place(&index.definitions("brew_coffee", 1, &cx).await.unwrap()[0]),
            "my files/é.py:3-4"
        );
    }
}

#[tokio::test]
async fn whatever_a_file_holds_each_hit_is_its_very_lines() {
    let pieces = [
        "fn ",
        "class ",
        "def ",
        "struct A_B ",
        "{",
        "}",
        "(",
        ")",
        "\n",
        "\n\n",
        "\r\n",
        "    ",
        "/*",
        "*/",
        "# ",
        "\"",
        "10μs",
        "İx",
        "検索する",
        "URLs",
        "ǅa",
        "_",
        "word",
        "Word",
        "x! {",
        "🦀",
        ":",
        ";",
        "=",
        "A_B\n",
        "```",
    ];
    let names = ["a.rs", "a.py", "a.ts", "a.go", "a.java", "a.c", "a.h", "a.rb", "a.md"];
    let mut random = fastrand::Rng::with_seed(4);
    let mut found = 0;
    for _ in 0..12 {
        let mut some = |most| {
            (0..random.usize(1..most)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
        };
        let (text, query) = (some(1500), some(12) + " word");
        let (index, cx) = in_memory(names.map(|name| (name, &text)));
        let lines: Vec<_> = text.lines().collect();
        for hit in index.search(&query, &cx).await.unwrap().hits {
            for hit in [hit.excerpt(3, 80), hit] {
                assert_eq!(hit.text, lines[hit.start_line - 1..hit.end_line].join("\n"), "{hit:?}");
                let matches = hit.matches();
                assert!(matches.iter().all(|found| hit.text.get(found.clone()).is_some()));
                assert!(matches.windows(2).all(|pair| pair[0].end <= pair[1].start));
            }
            found += 1;
        }
        assert!(index.outline(200, &cx).await.unwrap().len() <= 600);
    }
    assert!(found > 60);
}
