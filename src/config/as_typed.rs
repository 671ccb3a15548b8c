//! A settings file as people paste it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::text::constant_regex;
use crate::model::{Result, text};

/// The TOML in it, on the same lines: with no Markdown fence around it, and no no-break space before a value.
pub fn toml_text(name: &str, bytes: &[u8]) -> Result<String> {
    static FENCED: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?s)\A(\s*)```\w*(.*)```\s*\z"));
    static BEFORE_A_VALUE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?m)^[\w\t \u{a0}]+=[\t \u{a0}]*"));
    let text = text::decode(name, bytes)?;
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
    let text = FENCED.replace(&text, "$1$2");
    Ok(BEFORE_A_VALUE.replace_all(&text, |found: &Captures| found[0].replace('\u{a0}', " ")).into_owned())
}

#[test]
fn a_pasted_file_reads_like_a_clean_one() {
    let clean = "jobs = 2\nverify = \"a\u{a0}b\"\n";
    for pasted in
        [format!("```toml\n{clean}```\n"), clean.replace(" = ", "\u{a0}=\u{a0}"), clean.replace('\n', "\r")]
    {
        assert_eq!(toml_text("", pasted.as_bytes()).unwrap().trim_start(), clean);
    }
}
