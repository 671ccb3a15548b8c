//! Ids for tasks whose plan gives them none.

use crate::model::text;

/// The first words of a title, in any script.
pub fn slug(title: &str) -> String {
    const ENOUGH: usize = 32;
    const LONGEST: usize = 48;
    let (lower, mut slug) = (title.to_lowercase(), String::new());
    for word in lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.chars().count() < ENOUGH {
            slug = format!("{slug}{word}-");
        }
    }
    slug.strip_suffix('-').unwrap_or("task").chars().take(LONGEST).collect()
}

/// Two long titles that begin alike still get different ones, whichever comes first.
pub fn distinct_slug(title: &str) -> String {
    let (slug, words) =
        (slug(title), title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    let is_cut = words.count() > slug.split('-').count();
    if is_cut { format!("{slug}.{:.4}", text::digest(title.as_bytes())) } else { slug }
}
