//! Visits every command in a syntax tree.

use ai_core::ShellCommand;
use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
    SimpleCommand, Word,
};
use brush_parser::{Parser, ParserOptions};

const MAX_DEPTH: usize = 8;
/// Variables that change how a program talks, but not what runs.
const HARMLESS_VARIABLES: &[&str] = &[
    "CARGO_TERM_COLOR",
    "CI",
    "COLUMNS",
    "DEBUG",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TZ",
];
const NOT_FILES: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];

pub(super) struct Walk<'a> {
    pub(super) found: &'a mut ShellCommand,
    pub(super) options: ParserOptions,
    /// How many substitutions and inner shells this lies in.
    pub(super) depth: usize,
}

impl<'a> Walk<'a> {
    pub(super) fn new(found: &'a mut ShellCommand) -> Self {
        // `bash -c` has them off, and with them on `!(x)` would read as a pattern.
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        Self { found, options, depth: 0 }
    }

    pub(super) fn line(&mut self, line: &str) {
        self.depth += 1;
        match Parser::new(line.as_bytes(), &self.options).parse_program() {
            Ok(program) if self.depth <= MAX_DEPTH => {
                program.complete_commands.iter().for_each(|list| self.list(list))
            }
            _ => self.found.parsed = false,
        }
        self.depth -= 1;
    }

    pub(super) fn concern(&mut self, concern: &str) {
        self.found.concern.get_or_insert_with(|| concern.to_owned());
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            let later = item
                .0
                .additional
                .iter()
                .map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            for pipeline in std::iter::once(&item.0.first).chain(later) {
                pipeline.seq.iter().for_each(|command| self.command(command));
            }
        }
    }

    fn command(&mut self, command: &Command) {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            Command::Function(function) => {
                self.concern("it defines a function, which can change what a name runs");
                self.compound(&function.body.0);
                &function.body.1
            }
            Command::ExtendedTest(test, redirects) => {
                self.concern("a [[ test ]] can evaluate its operands");
                self.test(&test.expr);
                redirects
            }
        };
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                if clause.variable_name.contains(|c: char| c.is_uppercase() || c == '_') {
                    self.assignment(&clause.variable_name);
                }
                clause.values.iter().flatten().for_each(|word| _ = self.word(word));
                self.list(&clause.body.list);
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|word| _ = self.word(word));
                    if let Some(list) = &case.cmd {
                        self.list(list);
                    }
                }
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|it| it.condition.iter().chain([&it.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::Coprocess(_) => {
                self.found.parsed = false;
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(a, b) | ExtendedTestExpr::Or(a, b) => {
                [a, b].into_iter().for_each(|it| self.test(it))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, word) => _ = self.word(word),
            ExtendedTestExpr::BinaryTest(_, a, b) => _ = [self.word(a), self.word(b)],
        }
    }

    fn simple(&mut self, simple: &SimpleCommand) {
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            if let Item::AssignmentWord(assignment, word) = item {
                self.assignment(&assignment.name.to_string());
                self.word(word);
            } else {
                self.item(item, &mut words);
            }
        }
        words.extend(simple.word_or_name.iter().map(|word| self.word(word)));
        simple
            .suffix
            .iter()
            .flat_map(|suffix| &suffix.0)
            .for_each(|item| self.item(item, &mut words));
        if !words.is_empty() {
            self.unwrap_command(&words);
            self.found.commands.push(words);
        }
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Option<String>>) {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(word)),
            Item::IoRedirect(redirect) => self.redirect(redirect),
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                words.push(None);
            }
        }
    }

    fn assignment(&mut self, name: &str) {
        if !HARMLESS_VARIABLES.contains(&name) {
            self.concern(&format!("it sets {name}, which can change what runs"));
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        match redirect {
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                self.list(&subshell.list)
            }
            IoRedirect::File(_, Kind::Read, Target::Filename(word)) => {
                // Bash opens a connection for `/dev/tcp/…`.
                if self
                    .word(word)
                    .is_none_or(|name| name.starts_with("/dev/") && !NOT_FILES.contains(&&*name))
                {
                    self.concern(
                        "it reads from a device, or from a file that is named only as it runs",
                    );
                }
            }
            IoRedirect::File(_, _, Target::Duplicate(word))
                if word.value.bytes().all(|it| it.is_ascii_digit() || it == b'-') => {}
            IoRedirect::File(_, _, Target::Filename(word) | Target::Duplicate(word))
            | IoRedirect::OutputAndError(word, _) => self.write_to(word),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                self.here_document(&document.doc)
            }
            IoRedirect::HereDocument(..) => {}
            IoRedirect::HereString(_, word) => _ = self.word(word),
        }
    }

    fn write_to(&mut self, target: &Word) {
        if self.word(target).is_none_or(|name| !NOT_FILES.contains(&name.as_str())) {
            self.concern("it redirects output to a file");
        }
    }
}
