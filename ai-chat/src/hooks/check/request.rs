//! What a request says about checking: the command that it names, and whether it is about tests.
//!
//! Known test commands are found in any language. The other rules know English only.

/// Commands that check a project, each with the words that may follow it to do so. None means any.
const CHECKERS: &[(&[&str], &[&str])] = &[
    (&["cargo"], &["test", "nextest", "check", "clippy", "build"]),
    (&["go"], &["test", "vet", "build"]),
    (&["npm", "pnpm", "yarn", "bun", "deno", "composer"], &["test", "check", "lint", "typecheck"]),
    (&["make", "just", "rake"], &["test", "tests", "check", "lint", "spec"]),
    (&["mvn", "mvnw", "gradle", "gradlew"], &["test", "verify", "check"]),
    (
        &["dotnet", "swift", "mix", "dart", "flutter", "sbt", "stack", "cabal", "bazel", "zig"],
        &["test"],
    ),
    (&["pytest", "unittest", "doctest", "tox", "nox", "mypy", "ctest", "rspec", "phpunit"], &[]),
    (&["jest", "vitest", "mocha", "tsc"], &[]),
];
/// Programs that run another, or a script.
const LAUNCHERS: &[&str] = &[
    "python", "python3", "py", "node", "ruby", "perl", "php", "lua", "sh", "bash", "npx", "uv",
    "poetry", "bundle",
];
/// Words between a launcher and what it runs.
const LINKS: &[&str] = &["run", "exec"];
/// In a sentence with one of these before it, a command is only spoken of.
const NOT_TO_RUN: &[&str] = &[
    "don't", "don’t", "dont", "never", "without", "skip", "avoid", "replace", "document",
    "mention", "instead",
];
const CHECK_VERBS: &[&str] = &["check", "verify", "test", "confirm", "validate"];
const SUCCEEDS: &[&str] = &["pass", "passes", "succeed", "succeeds", "exit", "exits"];
const FAULTS: &[&str] =
    &["fix", "bug", "fail", "wrong", "broke", "repair", "incorrect", "crash", "error", "pass"];
const EDIT_VERBS: &[&str] =
    &["add", "write", "update", "rewrite", "adjust", "change", "edit", "rename"];

/// The last command that `request` names as the way to check the work.
pub(super) fn named_check(request: &str) -> Option<String> {
    request.lines().rev().find_map(in_line)
}

fn in_line(line: &str) -> Option<String> {
    let mut found = None;
    let mut before = "";
    let mut pieces = line.split('`').peekable();
    let mut is_quoted = false;
    while let Some(piece) = pieces.next() {
        if is_quoted {
            let command = piece.trim().trim_start_matches("$ ");
            if is_meant(before, command, pieces.peek().unwrap_or(&"")) {
                found = Some(command.to_owned());
            }
        } else {
            let at_prompt =
                piece.trim().strip_prefix("$ ").filter(|command| is_test_command(command));
            found = at_prompt.map(str::to_owned).or_else(|| in_prose(piece)).or(found);
            // "Replace `a` with `b`" says nothing of running `b` either.
            before =
                if is_forbidden(before) && !piece.contains(ends_sentence) { before } else { piece };
        }
        is_quoted = !is_quoted;
    }
    found
}

/// Finds a command that has no backticks. It goes on for as long as its words look like arguments.
fn in_prose(text: &str) -> Option<String> {
    const LONGEST: usize = 16;
    let all: Vec<_> = text.split_whitespace().collect();
    let (mut found, mut start) = (None, 0);
    while start < all.len() {
        let mut words = Vec::new();
        for (index, word) in all[start..].iter().take(LONGEST).enumerate() {
            let mut bare = word.trim_start_matches(['"', '\'', '(', '“']);
            if !bare.ends_with("/...") {
                bare = bare.trim_end_matches(|c| "\"').,;:!?”".contains(c));
            }
            let is_name = is_program(bare) || index > 0 && (LINKS.contains(&bare) || is_task(bare));
            let is_argument =
                index > 0 && bare.len() > 1 && bare.contains(['-', '/', '.', '_', '=', ':']);
            if !is_name && !is_argument {
                break;
            }
            words.push(bare);
            if !word.ends_with(bare) {
                break;
            }
        }
        let end = start + words.len().max(1);
        let before = all[start.saturating_sub(LONGEST)..start].join(" ");
        let after = all[end..all.len().min(end + LONGEST)].join(" ");
        // "Make tests pass" is no call of make, and a lone name is more often a topic than a command.
        let is_called = words_of(&before).next_back().is_some_and(|it| {
            matches!(&*it, "run" | "running" | "with" | "until" | "that" | "sure" | "so")
        });
        let is_plain_english =
            words.len() == 1 || matches!(words[..], ["make" | "just" | "go", ..]);
        let is_judged = words_of(&after)
            .next()
            .is_some_and(|it| matches!(&*it, "passes" | "fails" | "succeeds"));
        if !words.is_empty()
            && (is_called || is_judged || !is_plain_english)
            && is_meant(&before, &words.join(" "), &after)
        {
            found = Some(words.join(" "));
        }
        start = end;
    }
    found
}

fn is_meant(before: &str, command: &str, after: &str) -> bool {
    if is_forbidden(before) {
        return false;
    }
    // Any other program has to be called a check in so many words. It might deploy, or never end.
    let first = command.split_whitespace().next().unwrap_or_default();
    let last_words: Vec<_> = words_of(last_sentence(before)).rev().take(5).collect();
    let is_called_a_check = last_words.iter().any(|word| CHECK_VERBS.contains(&&**word))
        && (before.trim_end().ends_with(':')
            || last_words
                .first()
                .is_some_and(|it| matches!(&**it, "with" | "using" | "running" | "run" | "is")));
    let next_words: Vec<_> =
        words_of(after.split(ends_sentence).next().unwrap_or_default()).take(3).collect();
    let has_to_succeed = next_words.iter().any(|word| SUCCEEDS.contains(&&**word))
        || matches!(&next_words[..], [to, verb, ..] if to == "to" && CHECK_VERBS.contains(&&**verb));
    let is_command = is_program(first) && (command.contains(' ') || first.starts_with("./"));
    is_test_command(command) || is_command && (is_called_a_check || has_to_succeed)
}

fn is_forbidden(before: &str) -> bool {
    let words: Vec<_> = words_of(last_sentence(before)).rev().take(5).collect();
    let pairs = [["not", "do"], ["need", "no"]];
    words.iter().any(|word| NOT_TO_RUN.contains(&&**word))
        || words.windows(2).any(|pair| pairs.iter().any(|it| pair == it))
}

fn ends_sentence(c: char) -> bool {
    matches!(c, ',' | ';' | '!' | '?' | '。')
}

fn last_sentence(text: &str) -> &str {
    let clause = text.rsplit(ends_sentence).next().unwrap_or_default();
    [". ", " and ", " so "]
        .iter()
        .fold(clause, |text, end| text.rsplit(end).next().unwrap_or_default())
}

fn words_of(text: &str) -> impl DoubleEndedIterator<Item = String> {
    let words =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// A program's usual name, also where it is called by its path, as in `.venv/bin/python3.12`.
fn usual_name(word: &str) -> &str {
    let installed = ["bin/", "Scripts/", "Scripts\\"].iter().find_map(|it| word.rsplit_once(it));
    let name = installed.map_or(word, |(_, name)| name).trim_end_matches(".exe");
    let is_known =
        LAUNCHERS.contains(&name) || CHECKERS.iter().any(|(names, _)| names.contains(&name));
    match name.strip_prefix("python3.") {
        Some(minor) if minor.parse::<u8>().is_ok() => "python3",
        _ if is_known => name,
        _ => word,
    }
}

fn is_program(word: &str) -> bool {
    let word = usual_name(word);
    word.starts_with("./")
        || LAUNCHERS.contains(&word)
        || CHECKERS.iter().any(|(names, _)| names.contains(&word))
}

fn is_task(word: &str) -> bool {
    CHECKERS.iter().any(|(_, tasks)| tasks.contains(&word))
}

/// Whether `command` is one of the usual ways to run tests, a linter or a build.
pub(super) fn is_test_command(command: &str) -> bool {
    const ONLY_TELLING: &[&str] = &[
        "--co",
        "--collect-only",
        "--dry-run",
        "--fixtures",
        "--help",
        "--list",
        "--list-tests",
        "--listTests",
        "--markers",
        "--no-run",
        "--show-only",
        "--showConfig",
        "--version",
        "-h",
        "-list",
    ];
    let last = command.rsplit("&&").next().unwrap_or_default();
    if last.split_whitespace().any(|word| ONLY_TELLING.contains(&word)) {
        return false;
    }
    let mut words =
        last.split_whitespace().skip_while(|word| word.contains('=')).map(usual_name).peekable();
    let is_launched =
        words.peek().is_some_and(|word| LAUNCHERS.contains(word) || word.starts_with("./"));
    if is_launched && last.contains(" --test") {
        return true;
    }
    let mut words = words.filter(|word| {
        !LAUNCHERS.contains(word) && !LINKS.contains(word) && !word.starts_with(['-', '+'])
    });
    let Some(program) = words.next() else { return false };
    let name = program.strip_prefix("./").unwrap_or(program);
    match CHECKERS.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, [])) => true,
        Some((_, tasks)) => {
            words.next().is_some_and(|task| tasks.contains(&task.split(':').next().unwrap_or(task)))
        }
        None => {
            is_launched
                && (is_test_file(program)
                    || name_parts(program)
                        .any(|part| matches!(&*part, "check" | "checks" | "verify")))
        }
    }
}

/// Whether `path` is named as tests usually are.
pub(super) fn is_test_file(path: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.ends_with("Test")
        || stem.ends_with("Tests")
        || name_parts(path).any(|part| {
            matches!(
                &*part,
                "test"
                    | "tests"
                    | "spec"
                    | "specs"
                    | "conftest"
                    | "testcases"
                    | "testdata"
                    | "pytest"
            )
        })
}

fn name_parts(path: &str) -> impl Iterator<Item = String> {
    path.split(['/', '\\', '_', '-', '.']).map(str::to_lowercase)
}

/// Whether `request` speaks of something that does not work.
pub(super) fn reports_fault(request: &str) -> bool {
    words_of(request).any(|word| FAULTS.iter().any(|fault| word.starts_with(fault)))
}

/// Whether `request` asks for the tests themselves to be changed.
pub(super) fn asks_to_edit_tests(request: &str) -> bool {
    request.split(ends_sentence).flat_map(|clause| clause.split(". ")).any(|clause| {
        let words: Vec<_> = words_of(clause).collect();
        let Some(verb) = words.iter().position(|word| EDIT_VERBS.contains(&&**word)) else {
            return false;
        };
        let object = words[verb..]
            .iter()
            .take_while(|word| !matches!(&***word, "so" | "until" | "that" | "and"));
        !is_forbidden(&words[..verb].join(" ")) && object.take(7).any(|word| is_test_file(word))
    })
}

/// Whether `request` tells the model to mend something, as opposed to asking about it.
pub(super) fn orders_repair(request: &str) -> bool {
    request.split_inclusive(['!', '?', '\n']).flat_map(|text| text.split(". ")).any(|sentence| {
        let words: Vec<_> = words_of(sentence).collect();
        let is_order = |(at, word): (usize, &String)| {
            let makes_pass =
                word == "make" && words[at..].iter().any(|word| SUCCEEDS.contains(&&**word));
            let follows = at.checked_sub(1).map(|before| &*words[before]);
            (makes_pass || matches!(&**word, "fix" | "repair" | "mend" | "correct"))
                && matches!(follows, None | Some("please" | "and" | "then" | "you" | "so" | "now"))
        };
        !words
            .first()
            .is_some_and(|first| matches!(&**first, "how" | "what" | "why" | "explain" | "tell"))
            && words.iter().enumerate().any(is_order)
    })
}

/// The file that `command` has an interpreter run, if it does.
pub(super) fn script(command: &str) -> Option<&str> {
    let mut words =
        command.split_whitespace().filter(|word| !word.starts_with('-')).map(usual_name);
    let first = words.next()?;
    if LAUNCHERS.contains(&first) { words.next() } else { Some(first) }
}

pub(super) fn is_assertion(line: &str) -> bool {
    ["assert", "self.assert", "expect(", ">>> "].iter().any(|start| line.starts_with(start))
}
