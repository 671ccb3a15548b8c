//! Puts together two blocks of lines that were added at one place, if they are separate items.

use super::syntax::{Language, Lines, filled, is_blank};

/// Both blocks as one, or `None` unless they are separate items. `line_before` is the one that they were added after.
pub fn join(
    language: Language,
    line_before: Option<&[u8]>,
    accepted: &Lines,
    task: &Lines,
) -> Option<Vec<Vec<u8>>> {
    if let Some(heading) = shared_heading(language, accepted, task) {
        let [accepted_end, task_end] = [accepted, task].map(|block| {
            block.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1).max(heading)
        });
        let items = join(language, None, &accepted[heading..accepted_end], &task[heading..task_end])?;
        return Some([&accepted[..heading], &items, &accepted[accepted_end..]].concat());
    }
    if ![accepted, task].iter().all(|block| language.has_whole_items(block, line_before)) {
        return None;
    }
    let mut task = task.to_vec();
    if language.are_imports(accepted) && language.are_imports(&task) {
        task.retain(|line| !accepted.contains(line));
    }
    if !language.names(accepted).is_disjoint(&language.names(&task)) {
        return None;
    }
    let keeps_list_sorted = language.may_be_sorted(accepted)
        && language.may_be_sorted(&task)
        && task.first().is_some_and(|first| line_before < Some(first) && Some(first) < accepted.first());
    let mut orders = [[accepted, &task], [&task, accepted]];
    if keeps_list_sorted {
        orders.reverse();
    }
    orders.into_iter().find(|[first, second]| may_follow(language, first, second)).map(|order| order.concat())
}

/// The number of lines with which both open the same section, such as `## Unreleased` in a changelog.
fn shared_heading(language: Language, accepted: &Lines, task: &Lines) -> Option<usize> {
    let is_shared =
        |(one, other): &(&Vec<u8>, &Vec<u8>)| one == other && (language.is_heading(one) || is_blank(one));
    let lines = accepted.iter().zip(task).take_while(is_shared).count();
    (language == Language::Prose && filled(&accepted[..lines]).next().is_some()).then_some(lines)
}

fn may_follow(language: Language, first: &Lines, second: &Lines) -> bool {
    let (Some(end), Some(start)) = (first.last(), filled(second).next()) else { return true };
    // A block that goes on with what is above it cannot follow one that begins a new class or section.
    let keeps_its_place = filled(first).all(|line| language.depth(line) >= language.depth(start));
    let lacks_blank_line = language == Language::Prose && language.is_heading(&second[0]) && !is_blank(end);
    keeps_its_place && !lacks_blank_line
}
