//! The tests inside Rust source files, found with a parser.

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Item, Meta, Token};

use super::text_file::{FileChange, Read, read_text};
use super::{declared_tests, doc_tests, names};
use crate::git::Objects;
use crate::model::{Result, TreeId};

/// The parser recurses once for each level of nesting, and one byte can be a level. Unused stack costs nothing.
const STACK_FOR_A_BYTE: usize = 4 << 10;
const SMALLEST_STACK: usize = 8 << 20;

/// What matters here of one source file.
#[derive(Default)]
struct Outline {
    tests: Vec<TestItem>,
    /// Each module that is written out in the file, with the place where its last item ends.
    modules: Vec<(Vec<String>, usize)>,
}

/// An item that is compiled only for tests.
struct TestItem {
    module: Vec<String>,
    name: Option<String>,
    /// With the blank lines and comments before it.
    range: Range<usize>,
    /// It is a `mod NAME;`, with its content in another file.
    is_declaration: bool,
}

/// The new code with the old tests, and the old code with the new tests.
pub fn split(file: &FileChange, changes: &[FileChange]) -> [Option<String>; 2] {
    let moved = counterpart(file, changes);
    let old = file.old.as_deref().or(moved.and_then(|other| other.old.as_deref()));
    let new = file.new.as_deref().or(moved.and_then(|other| other.new.as_deref()));
    let with_tests_of = |code: &str, tests: Option<&str>| match tests {
        Some(tests) => combine(&doc_tests::combine_rust(code, tests), tests),
        None => combine(code, ""),
    };
    let old_code = match &file.old {
        Some(old) if new.is_some() => Some(with_tests_of(old, new)),
        Some(old) => Some(old.clone()),
        // The tests of a new module are tried without its code.
        None => new
            .filter(|_| moved.is_none())
            .map(|new| format!("{}\n", combine("", new).trim()))
            .filter(|tests| tests != "\n"),
    };
    [file.new.as_deref().map(|new| with_tests_of(new, old)), old_code]
}

/// For a file that is added or deleted, the one that it was moved from or to.
fn counterpart<'a>(file: &FileChange, changes: &'a [FileChange]) -> Option<&'a FileChange> {
    let tests =
        |file: &FileChange| declared_tests::names_in(&file.path, file.old.as_deref().or(file.new.as_deref()));
    let own: BTreeSet<_> = (file.old.is_some() != file.new.is_some()).then(|| tests(file))?;
    let opposite = changes.iter().filter(|other| {
        other.path.ends_with(".rs")
            && other.old.is_some() == file.new.is_some()
            && other.new.is_some() == file.old.is_some()
    });
    let shared = opposite.map(|other| (tests(other).intersection(&own).count(), other));
    shared.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, other)| other)
}

/// `code` with the test items of `tests` in the place of its own. A text that is not Rust has none.
fn combine(code: &str, tests: &str) -> String {
    let may_have_tests = code.contains("test") || tests.contains("test");
    let Some((ours, theirs)) = may_have_tests.then(|| outline(code).zip(outline(tests))).flatten() else {
        return code.to_owned();
    };
    let text_of = |item: &TestItem| tests.get(item.range.clone()).unwrap_or_default();
    let mut left: Vec<_> = theirs.tests.iter().collect();
    let mut edits = Vec::new();
    for own in &ours.tests {
        let same = left.iter().position(|other| (&other.module, &other.name) == (&own.module, &own.name));
        edits.push((own.range.clone(), same.map_or("", |index| text_of(left.remove(index)))));
    }
    for item in left {
        let end = ours.modules.iter().find(|(module, _)| *module == item.module);
        edits.extend(end.map(|(_, end)| (*end..*end, text_of(item))));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut combined, mut done) = (String::new(), 0);
    for (range, text) in edits {
        combined.extend([code.get(done..range.start).unwrap_or_default(), text]);
        done = range.end;
    }
    combined + code.get(done..).unwrap_or_default()
}

fn outline(text: &str) -> Option<Outline> {
    let parse = || {
        // Not `parse_file`, which would drop a byte-order mark and so move every position.
        let marked = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let tokens: TokenStream = format!("{}{}", " ".repeat(marked), &text[marked..]).parse().ok()?;
        let file: syn::File = syn::parse2(tokens).ok()?;
        let mut outline = Outline::default();
        outline.add(&file.items, &[], file.attrs.last().map_or(marked, |last| last.span().byte_range().end));
        Some(outline)
    };
    let stack = SMALLEST_STACK + STACK_FOR_A_BYTE * text.len();
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, parse).ok()?.join().ok()?
    })
}

impl Outline {
    /// `start` is where the module's items begin.
    fn add(&mut self, items: &[Item], module: &[String], mut start: usize) {
        for item in items {
            let (attributes, name) = head_of(item);
            let end = item.span().byte_range().end;
            let content = if let Item::Mod(inner) = item { Some(&inner.content) } else { None };
            let is_named_for_tests = content.is_some() && name.as_deref() == Some("tests");
            if is_named_for_tests || attributes.iter().any(marks_a_test) {
                let is_declaration = content.is_some_and(Option::is_none);
                self.tests.push(TestItem {
                    module: module.to_vec(),
                    name,
                    range: start..end,
                    is_declaration,
                });
            } else if let Some(Some((braces, items))) = content {
                let inner = [module, name.as_slice()].concat();
                let inner_attributes = attributes.last().map_or(0, |last| last.span().byte_range().end);
                self.add(items, &inner, braces.span.open().byte_range().end.max(inner_attributes));
            }
            start = end;
        }
        self.modules.push((module.to_vec(), start));
    }
}

fn head_of(item: &Item) -> (&[Attribute], Option<String>) {
    let (attributes, name) = match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Mod(item) => (&item.attrs, Some(&item.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::ExternCrate(item) => (&item.attrs, None),
        Item::Impl(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => return (&[], None),
    };
    (attributes, name.map(ToString::to_string))
}

fn marks_a_test(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    match name.as_str() {
        "cfg" => attribute.parse_args().is_ok_and(|condition| holds_only_in_tests(&condition)),
        name => ["test", "rstest", "test_case", "proptest", "quickcheck"].contains(&name),
    }
}

fn holds_only_in_tests(condition: &Meta) -> bool {
    match condition {
        Meta::Path(name) => name.is_ident("test") || name.is_ident("doctest"),
        Meta::List(all) if all.path.is_ident("all") => all
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|parts| parts.iter().any(holds_only_in_tests)),
        _ => false,
    }
}

/// The name of the module in this file, and the files that could declare it.
fn declarers(path: &str) -> (&str, Vec<String>) {
    let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or(path);
    let folder = names::folder_of(module);
    let files = ["/mod.rs", ".rs", "/lib.rs", "/main.rs"].map(|end| format!("{folder}{end}"));
    (names::file_name(module), files.into_iter().filter(|file| file != path && !folder.is_empty()).collect())
}

/// Whether the whole file is a module that is compiled only for tests.
pub fn is_test_module(path: &str, read: Read) -> bool {
    let (name, files) = declarers(path);
    let mut parents = files.iter().filter_map(|file| Some((file, read(file)?)));
    parents.find(|(_, text)| text.contains(&format!("mod {name};"))).is_some_and(|(file, text)| {
        let declares_it = |item: &TestItem| item.is_declaration && item.name.as_deref() == Some(name);
        let is_higher = file.matches('/').count() < path.matches('/').count()
            || path != *file && file.ends_with("/mod.rs");
        outline(&text).is_some_and(|outline| outline.tests.iter().any(declares_it))
            || (is_higher && is_test_module(file, read))
    })
}

/// The old code declares no new module, so the compiler would not find the tests that [`split`] has left of one.
pub fn declare_new_modules(
    objects: &Objects,
    mut old_code: TreeId,
    changes: &[FileChange],
) -> Result<TreeId> {
    for file in changes.iter().filter(|file| file.old_entry.is_none() && file.path.ends_with(".rs")) {
        let (name, parents) = declarers(&file.path);
        let declaration = format!("mod {name};");
        let parent = changes.iter().find(|other| parents.contains(&other.path) && other.has(&declaration));
        let has_tests = objects.entry(&old_code, &file.raw_path)?.is_some();
        let text = parent.and_then(|parent| read_text(objects, &old_code, &parent.path));
        if let Some((parent, text)) =
            parent.zip(text).filter(|(_, text)| has_tests && !text.contains(&declaration))
        {
            let declared =
                objects.write_file(format!("{}\n\n#[cfg(test)]\n{declaration}\n", text.trim_end()))?;
            old_code = objects.write_tree(Some(&old_code), [(parent.raw_path.clone(), Some(declared))])?;
        }
    }
    Ok(old_code)
}
