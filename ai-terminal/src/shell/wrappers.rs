//! Commands that start other commands, so that a deny rule is not dodged with `env` or `sh -c`.

use ai_core::ShellCommand;

use super::walk::Walk;

const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chroot", "command", "doas", "env", "exec", "find", "flock", "ionice",
    "nice", "nohup", "parallel", "setsid", "stdbuf", "strace", "sudo", "taskset", "time",
    "timeout", "watch", "xargs",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "su"];
const MAX_WRAPPED_WORDS: usize = 64;

fn program(word: &Option<String>) -> &str {
    word.as_deref().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
}

impl Walk<'_> {
    pub(super) fn unwrap_command(&mut self, words: &[Option<String>]) {
        if !words.first().is_some_and(|first| WRAPPERS.contains(&program(first))) {
            return self.inner_line(words);
        }
        // Each wrapper has its own options, so any later word may be the program.
        let is_find = program(&words[0]) == "find";
        let after_exec = |at: &usize| {
            words[at - 1]
                .as_ref()
                .is_some_and(|it| it.starts_with("-exec") || it.starts_with("-ok"))
        };
        for start in
            (1..words.len()).filter(|at| !is_find || after_exec(at)).take(MAX_WRAPPED_WORDS)
        {
            self.found
                .wrapped
                .push(words[start..].iter().take(MAX_WRAPPED_WORDS).cloned().collect());
            self.inner_line(&words[start..]);
        }
    }

    /// Looks into the line that a shell or `eval` is given.
    fn inner_line(&mut self, words: &[Option<String>]) {
        let Some((first, arguments)) = words.split_first() else { return };
        let is_option =
            |word: &Option<String>| word.as_ref().is_some_and(|word| word.starts_with('-'));
        let takes_line = |word: &Option<String>| {
            is_option(word)
                && word.as_ref().is_some_and(|it| it.contains('c') && !it.starts_with("--"))
        };
        let line = match program(first) {
            "eval" => {
                arguments.iter().cloned().collect::<Option<Vec<_>>>().map(|words| words.join(" "))
            }
            shell if SHELLS.contains(&shell) => match arguments.iter().position(takes_line) {
                Some(at) => arguments[at..].iter().find(|word| !is_option(word)).cloned().flatten(),
                // It reads its commands from a pipe.
                None if arguments.iter().all(is_option) => None,
                None => return,
            },
            _ => return,
        };
        let mut inner = ShellCommand::unparsed("");
        if let Some(line) = line {
            inner.parsed = true;
            Walk { depth: self.depth, ..Walk::new(&mut inner) }.line(&line);
        }
        let unknown = (!inner.parsed).then(|| vec![None]);
        self.found.wrapped.extend(inner.commands.into_iter().chain(inner.wrapped).chain(unknown));
    }
}
