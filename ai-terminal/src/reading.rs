//! Which command lines only read, and which only add to or commit in git.
//!
//! Where there is a sandbox, that holds a line to it, so the lists here only have to tell what is meant.
//! Where there is none, the lists are all there is.

use ai_core::ShellCommand;

type Word = Option<String>;

#[rustfmt::skip]
const READERS: &[&str] = &[
    "[", "basename", "cat", "cd", "cksum", "cmp", "column", "comm", "cut", "date", "diff", "dirname", "du", "echo",
    "egrep", "false", "fgrep", "file", "find", "fold", "grep", "head", "hexdump", "jq", "ls", "md5sum", "nl", "od",
    "paste", "printf", "pwd", "readlink", "realpath", "rev", "rg", "sed", "seq", "sha1sum", "sha256sum", "sleep",
    "sort", "stat", "tac", "tail", "test", "tr", "tree", "true", "uname", "uniq", "wc", "which",
];
#[rustfmt::skip]
const GIT_READERS: &[&str] = &[
    "blame", "check-ignore", "describe", "diff", "grep", "log", "ls-files", "ls-tree", "merge-base", "rev-list",
    "rev-parse", "shortlog", "show", "show-ref", "status",
];
const GIT_HISTORY: &[&str] = &[
    "annotate",
    "archive",
    "blame",
    "cat-file",
    "diff",
    "grep",
    "log",
    "rev-parse",
    "show",
    "unpack-file",
];
/// People compare with this to see a whole commit.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// With these, `git branch` and `git tag` only list.
const GIT_LISTING: &[&str] =
    &["-a", "-r", "-v", "-vv", "-l", "--all", "--list", "--remotes", "--show-current"];
/// These have no way to write a file or start a program, so they may stand beside a commit.
const HARMLESS: &[&str] = &["cat", "cd", "echo", "grep", "head", "ls", "pwd", "tail", "true", "wc"];
const STRICT_READERS: &[&str] = &["cat", "head", "ls", "pwd", "tail", "wc"];
#[rustfmt::skip]
const STRICT_GIT_OPTIONS: &[&str] = &[
    "--all", "--branch", "--decorate", "--graph", "--name-only", "--oneline", "--porcelain", "--short", "--stat",
    "-b", "-n", "-s", "-sb",
];

/// Whether the line is meant only to read.
pub(crate) fn only_reads(command: &ShellCommand) -> bool {
    is_plain(command) && command.commands.iter().all(|words| reads(words))
}

/// Whether the line does nothing to the repository but `git add` and `git commit`.
pub(crate) fn only_commits(command: &ShellCommand) -> bool {
    let commits = |words: &Vec<Word>| {
        let is_amending = has(words, |word| word.starts_with("--am"));
        matches!(git_verb(&known(words)), Some("add" | "commit")) && !is_amending
    };
    let is_harmless = |words: &Vec<Word>| match known(words)[..] {
        ["git", ..] => reads(words),
        [program, ..] => HARMLESS.contains(&program),
        [] => false,
    };
    is_plain(command)
        && command.commands.iter().any(commits)
        && command.commands.iter().all(|words| commits(words) || is_harmless(words))
}

/// If the line can do nothing but read even without a sandbox, the paths that it would read.
pub(crate) fn strictly_read(command: &ShellCommand, allows_git: bool) -> Option<Vec<&str>> {
    // A redirect's file is not among the words.
    if !is_plain(command) || command.line.contains('<') {
        return None;
    }
    let is_number = |word: &str| word.trim_start_matches('-').parse::<u32>().is_ok();
    let is_short_option = |word: &str| {
        word.strip_prefix('-').is_some_and(|it| it.bytes().all(|b| b.is_ascii_alphanumeric()))
    };
    let mut paths = Vec::new();
    for words in &command.commands {
        let words: Vec<_> = words.iter().map(Option::as_deref).collect::<Option<_>>()?;
        match words[..] {
            ["git", "status" | "log", ref rest @ ..] if allows_git => {
                rest.iter()
                    .all(|word| STRICT_GIT_OPTIONS.contains(word) || is_number(word))
                    .then_some(())?;
            }
            [program, ref rest @ ..] if STRICT_READERS.contains(&program) => {
                for word in rest.iter().filter(|word| !is_short_option(word)) {
                    (!word.starts_with(['-', '~']) && !word.contains("..")).then_some(())?;
                    paths.push(*word);
                }
            }
            _ => return None,
        }
    }
    Some(paths)
}

/// The paths that git is asked for, which it can take from its history where no sandbox hides them.
pub(crate) fn asked_of_git(command: &ShellCommand) -> Vec<&str> {
    words_for_history(command)
        .filter_map(|word| word.rsplit(':').next())
        .filter(|path| !path.is_empty() && !path.starts_with('-'))
        .collect()
}

/// The words with which git may be asked for an object by its id.
pub(crate) fn object_ids(command: &ShellCommand) -> Vec<String> {
    let is_id = |id: &&str| {
        // A short number is an option's value, as in `git log -n 1000`.
        let shortest = if id.bytes().all(|it| it.is_ascii_digit()) { 7 } else { 4 };
        (shortest..=64).contains(&id.len())
            && id.bytes().all(|it| it.is_ascii_hexdigit())
            && !EMPTY_TREE.starts_with(id)
    };
    let sides = words_for_history(command).flat_map(|word| word.split(".."));
    let starts = sides.filter_map(|side| side.trim_start_matches('.').split([':', '^']).next());
    starts.filter(is_id).map(str::to_owned).collect()
}

/// The words of the git commands that can show what a file once held, or give the id under which that is stored.
fn words_for_history(command: &ShellCommand) -> impl Iterator<Item = &str> {
    let reads_history = |words: &&Vec<Word>| {
        let words = known(words);
        words.first() == Some(&"git") && words.iter().any(|it| GIT_HISTORY.contains(it))
    };
    let all = command.commands.iter().chain(&command.wrapped);
    all.filter(reads_history).flatten().flatten().map(String::as_str)
}

/// Whether the line may read files deep in a folder of dependencies or build output without naming them.
pub(crate) fn may_read_deep(command: &ShellCommand) -> bool {
    // A redirect's file is not among the words.
    command.line.contains('<')
        || command.commands.iter().any(|words| match known(words)[..] {
            ["grep" | "egrep" | "fgrep" | "diff", ..] if has(words, is_recursive) => true,
            ["rg" | "xargs", ..] => true,
            ["git", ..] => {
                has(words, |word| matches!(word, "--no-index" | "--no-exclude-standard"))
            }
            ["cd" | "du" | "echo" | "find" | "ls" | "stat" | "test" | "tree" | "wc", ..] => false,
            _ => words.contains(&None),
        })
}

fn is_recursive(word: &str) -> bool {
    let is_short = word.starts_with('-') && !word.starts_with("--");
    is_short && word.contains(['r', 'R']) || word.contains("recurs")
}

/// What git is told to do, unless an option before that could change what runs.
fn git_verb<'a>(words: &[&'a str]) -> Option<&'a str> {
    let mut rest = words.strip_prefix(&["git"])?;
    loop {
        rest = match rest {
            ["--no-pager", rest @ ..] | ["-C", _, rest @ ..] => rest,
            ["-c", setting, rest @ ..] if setting.starts_with("user.") => rest,
            _ => return rest.first().copied(),
        };
    }
}

/// Paths that the line spells with a variable or a wildcard, as far as they are known before it runs.
pub(crate) fn partly_known_paths(line: &str) -> Vec<String> {
    let known_start = |word: &str| {
        let word = word.replace(['"', '{', '}'], "");
        if let Some(rest) = word.strip_prefix('$') {
            let (name, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let value =
                std::env::var(name).ok().filter(|it| name != "PWD" && it.starts_with('/'))?;
            return Some(if below.starts_with("/..") { value + below } else { value });
        }
        let (start, _) = word.split_once(['*', '?'])?;
        let folder = &start[..start.rfind('/')?];
        folder.starts_with(['/', '~', '.']).then(|| folder.to_owned())
    };
    line.split([' ', '\t', '\n', ';', '|', '&', '(', ')', '<']).filter_map(known_start).collect()
}

fn is_plain(command: &ShellCommand) -> bool {
    command.parsed && command.concern.is_none() && !command.commands.is_empty()
}

/// The words, with an empty one for each that is known only at run time.
fn known(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.as_deref().unwrap_or_default()).collect()
}

fn has(words: &[Word], test: impl Fn(&str) -> bool) -> bool {
    words.iter().flatten().any(|word| test(word))
}

fn reads(words: &[Word]) -> bool {
    let has_option = |letter: char, long: &str| {
        let is_short =
            |word: &str| !word.starts_with("--") && word.starts_with('-') && word.contains(letter);
        has(words, |word| is_short(word) || word.starts_with(long))
    };
    match known(words)[..] {
        ["git", "--no-pager", ..] => reads(&[&words[..1], &words[2..]].concat()),
        ["git", "-C", _, ..] => reads(&[&words[..1], &words[3..]].concat()),
        ["git", "branch" | "tag", ref rest @ ..] => {
            rest.iter().all(|word| GIT_LISTING.contains(word))
        }
        ["git", "stash" | "worktree", "list"] => true,
        // It could be handed the id of a file's contents, and then knows of no name to hide them by.
        ["git", "show" | "grep", ..] if words.contains(&None) => false,
        // As text, it would show a secret that was once committed.
        ["git", verb, ..] => {
            GIT_READERS.contains(&verb)
                && !has(words, |word| {
                    word.starts_with("--output")
                        || ["--text", "--binary", "--stdin"].contains(&word)
                })
                && !has_option('a', "--text")
        }
        ["find", ..] => !has(words, |word| {
            ["-delete", "-exec", "-ok", "-fprint", "-fls"].iter().any(|it| word.starts_with(it))
        }),
        ["sed", ..] => !has_option('i', "--in-place"),
        ["sort" | "tree", ..] => !has_option('o', "--output"),
        ["uniq", ref rest @ ..] => rest.iter().filter(|word| !word.starts_with('-')).count() <= 1,
        ["xargs", ref rest @ ..] => rest
            .iter()
            .position(|word| !word.starts_with('-'))
            .is_some_and(|at| rest[at] != "git" && reads(&words[at + 1..])),
        [program, ..] => READERS.contains(&program),
        [] => false,
    }
}
