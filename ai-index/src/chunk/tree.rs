//! Finds definitions in a syntax tree.
//!
//! It walks the outer levels by the kinds of their nodes. The grammars' tag queries would visit every
//! node, and take longer to compile than a small project takes to index.

use tree_sitter::Node;

use super::{Definition, Role, simpler_c};
use crate::language::Language;

const DEEPEST: usize = 24;
/// The body of a Rust macro is parsed again for each macro around it.
const DEEPEST_MACRO: usize = 3;
const LONGEST_NAME: usize = 120;

/// `None` if the text takes too long to parse.
pub(super) fn definitions(language: Language, text: &str) -> Option<Vec<Definition>> {
    let is_c = matches!(language, Language::C | Language::Cpp);
    let plain = is_c.then(|| simpler_c::without_markers(&simpler_c::without_bodies(text)));
    let text = plain.as_deref().unwrap_or(text);
    let mut found = Vec::new();
    let tree = language.parse(text)?;
    let mut walker = Walker { language, text, first_line: 0, macros: 0, found: &mut found };
    walker.children(tree.root_node(), "", 0);
    Some(found)
}

struct Walker<'a> {
    language: Language,
    text: &'a str,
    /// The line of the file at which `text` starts.
    first_line: usize,
    macros: usize,
    found: &'a mut Vec<Definition>,
}

impl<'a> Walker<'a> {
    fn children(&mut self, parent: Node<'_>, owner: &str, depth: usize) {
        // The first and last line of the comments and attributes above the next node.
        let mut preface = None::<(usize, usize)>;
        let mut last_code = None;
        for node in parent.named_children(&mut parent.walk()) {
            let start = node.start_position().row;
            let end = last_line(node);
            let above = preface.take().filter(|(_, last)| last + 1 >= start).map(|it| it.0);
            if node.kind().ends_with("comment") || matches!(node.kind(), "attribute_item") {
                preface = (last_code != Some(start)).then_some((above.unwrap_or(start), end));
            } else {
                self.node(node, above.unwrap_or(start), owner, depth + 1);
                last_code = Some(end);
            }
        }
    }

    /// `start` is the first line of what belongs to `node`.
    fn node(&mut self, node: Node<'_>, start: usize, owner: &str, depth: usize) {
        let field = |name| node.child_by_field_name(name);
        let item = if owner.is_empty() { Role::Item } else { Role::Member };
        let (name, role) = match node.kind() {
            _ if depth > DEEPEST => return,
            "export_statement"
            | "decorated_definition"
            | "template_declaration"
            | "ambient_declaration"
            | "lexical_declaration"
            | "variable_declaration"
            | "type_declaration"
            | "const_declaration"
            | "var_declaration"
            | "var_spec_list"
            | "expression_statement" => {
                for inner in node.named_children(&mut node.walk()) {
                    let is_first = inner.start_position().row <= node.start_position().row
                        || !node.kind().ends_with("_declaration")
                        || node.kind() == "template_declaration";
                    let start = if is_first { start } else { inner.start_position().row };
                    self.node(inner, start, owner, depth + 1);
                }
                return;
            }
            "mod_item"
            | "foreign_mod_item"
            | "namespace_definition"
            | "internal_module"
            | "module"
            | "linkage_specification" => {
                if let Some(body) = field("body") {
                    self.children(body, owner, depth);
                }
                return;
            }
            "ERROR"
            | "preproc_if"
            | "preproc_ifdef"
            | "preproc_else"
            | "preproc_elif"
            | "if_statement"
            | "else_clause"
            | "try_statement"
            | "except_clause"
            | "block"
            | "statement_block"
            | "enum_body_declarations" => {
                return self.children(node, owner, depth);
            }
            "macro_invocation" => return self.macro_body(node, owner, depth),
            // How JavaScript wraps a whole module in a function.
            "call_expression"
            | "parenthesized_expression"
            | "unary_expression"
            | "arguments"
            | "function_expression"
            | "arrow_function" => {
                let is_long = last_line(node) > node.start_position().row + 100;
                return if is_long {
                    self.children(node, owner, depth)
                };
            }
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                (field("name").filter(|_| field("body").is_some()), Role::Type)
            }
            "struct_item"
            | "enum_item"
            | "union_item"
            | "trait_item"
            | "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration"
            | "type_spec"
            | "concept_definition" => (field("name"), Role::Type),
            "impl_item" => (field("type"), Role::Mention),
            "function_definition" => (field("name").or(field("declarator")), item),
            "function_item"
            | "function_signature_item"
            | "const_item"
            | "static_item"
            | "type_item"
            | "macro_definition"
            | "function_declaration"
            | "method_definition"
            | "generator_function_declaration"
            | "method_declaration"
            | "method_signature"
            | "abstract_method_signature"
            | "type_alias_declaration"
            | "alias_declaration"
            | "variable_declarator"
            | "const_spec"
            | "var_spec"
            | "type_alias"
            | "preproc_def"
            | "preproc_function_def"
            | "public_field_definition" => (field("name"), item),
            "function_signature" | "constructor_declaration" => (field("name"), Role::Mention),
            "assignment" if owner.is_empty() => (field("left"), item),
            "assignment_expression" => {
                let is_code = |it: Node<'_>| it.child_by_field_name("body").is_some();
                (field("left").filter(|_| field("right").is_some_and(is_code)), item)
            }
            "type_definition" | "declaration" | "field_declaration" => {
                if let Some(it) = field("type") {
                    self.node(it, start, owner, depth + 1);
                }
                match declared_role(node, item) {
                    Some(role) => (field("declarator"), role),
                    None => return,
                }
            }
            _ => return,
        };
        let Some(name) = name.and_then(|name| self.define(node, name, role, start, owner)) else {
            return;
        };
        if let Some(body) =
            field("body").filter(|_| role == Role::Type || node.kind() == "impl_item")
        {
            self.children(body, name, depth);
        }
    }

    fn define(
        &mut self,
        node: Node<'_>,
        name: Node<'_>,
        mut role: Role,
        start: usize,
        owner: &str,
    ) -> Option<&'a str> {
        let (name, scope) = identifier(name)?;
        let text = |node: Node<'_>| self.text.get(node.byte_range());
        let written = text(name).filter(|it| (1..=LONGEST_NAME).contains(&it.len()))?;
        let receiver = node.child_by_field_name("receiver").and_then(|it| it.named_child(0));
        let scope = scope.or(receiver.and_then(|it| it.child_by_field_name("type")));
        let scope = scope.and_then(identifier).and_then(|it| text(it.0));
        if scope.is_some() && role == Role::Item {
            role = Role::Member;
        }
        if self.is_import(node) {
            return None;
        }
        let separator =
            if matches!(self.language, Language::Rust | Language::Cpp) { "::" } else { "." };
        let label = match scope.unwrap_or(owner) {
            "" => written.to_owned(),
            owner => format!("{owner}{separator}{written}"),
        };
        self.found.push(Definition {
            name: written.to_owned(),
            label,
            role,
            line: self.first_line + name.start_position().row,
            lines: self.first_line + start..self.first_line + last_line(node) + 1,
        });
        Some(written)
    }

    /// `const x = require("x")` defines nothing.
    fn is_import(&self, node: Node<'_>) -> bool {
        let value = node.child_by_field_name("value").and_then(|it| self.text.get(it.byte_range()));
        value.is_some_and(|value| value.starts_with("require("))
    }

    /// Macros such as `cfg_if!` hold whole items, which the grammar leaves as tokens.
    fn macro_body(&mut self, node: Node<'_>, owner: &str, depth: usize) {
        let Some(body) = node.children(&mut node.walk()).find(|it| it.kind() == "token_tree")
        else {
            return;
        };
        let text = self.text.get(body.byte_range()).and_then(|it| it.strip_prefix('{'));
        let has_item =
            |text: &&str| ["fn ", "struct ", "enum ", "trait "].iter().any(|it| text.contains(it));
        let text = text.and_then(|it| it.strip_suffix('}')).filter(has_item);
        if let Some(text) = text.filter(|_| self.macros < DEEPEST_MACRO)
            && let Some(tree) = self.language.parse(text)
        {
            let first_line = self.first_line + body.start_position().row;
            let macros = self.macros + 1;
            let mut inner =
                Walker { language: self.language, text, first_line, macros, found: self.found };
            inner.children(tree.root_node(), owner, depth);
        }
    }
}

/// What a C or Java declaration is. A plain field is not worth a name.
fn declared_role(node: Node<'_>, item: Role) -> Option<Role> {
    let first = node.child_by_field_name("declarator");
    let mut chain = std::iter::successors(first, |it| inner_declarator(*it)).take(DEEPEST);
    match node.kind() {
        "type_definition" => Some(item),
        _ if chain.clone().any(|it| it.kind() == "function_declarator") => Some(Role::Mention),
        _ => chain.any(|it| it.child_by_field_name("value").is_some()).then_some(item),
    }
}

fn inner_declarator(node: Node<'_>) -> Option<Node<'_>> {
    let is_bare = matches!(node.kind(), "reference_declarator" | "parenthesized_declarator");
    node.child_by_field_name("declarator").or_else(|| node.named_child(0).filter(|_| is_bare))
}

/// The identifier inside a declarator, a generic type or a path, and what qualifies it.
fn identifier(mut node: Node<'_>) -> Option<(Node<'_>, Option<Node<'_>>)> {
    let mut scope = None;
    for _ in 0..DEEPEST {
        if node.named_child_count() == 0 || node.kind() == "destructor_name" {
            return Some((node, scope));
        }
        scope = node.child_by_field_name("scope").or(scope);
        let inner =
            ["name", "property", "type"].into_iter().find_map(|it| node.child_by_field_name(it));
        let pointee = || node.named_child(0).filter(|_| node.kind() == "pointer_type");
        node = inner_declarator(node).or(inner).or_else(pointee)?;
    }
    None
}

/// Some nodes take in the line break after them.
fn last_line(node: Node<'_>) -> usize {
    let end = node.end_position();
    end.row - usize::from(end.column == 0 && end.row > node.start_position().row)
}
