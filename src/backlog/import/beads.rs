//! Beads' `issues.jsonl`.

use std::collections::HashMap;

use serde_json::Value;

use super::input::Input;
use super::list::List;
use super::record::Record;
use crate::backlog::status_words::Progress;

/// Beads keeps these among its issues, and never offers them as work.
const NOT_WORK: [&str; 9] =
    ["merge-request", "molecule", "message", "agent", "role", "rig", "convoy", "event", "milestone"];
/// What says what is asked for. The rest of an issue is Beads' own records.
const DESCRIBING: [&str; 6] =
    ["design", "acceptance_criteria", "notes", "issue_type", "labels", "external_ref"];

pub fn read(input: &Input) -> Option<Result<List, String>> {
    input.has_extension(&["jsonl"]).then(|| convert(&input.text))
}

fn convert(text: &str) -> Result<List, String> {
    let (mut list, mut parents) = (List::of("Beads' issues"), Vec::new());
    for mut issue in issues(text)? {
        let (id, title) = (issue.word(&["id"]), issue.word(&["title"]));
        let (status, kind) =
            (issue.word(&["status"]), issue.clone().word(&["issue_type", "type"]).unwrap_or_default());
        if matches!(status.as_deref(), Some("tombstone" | "pinned"))
            || NOT_WORK.contains(&kind.as_str())
            || ["ephemeral", "pinned", "is_template"].iter().any(|name| issue.flag(&[name]) == Some(true))
        {
            list.reading.not_work += 1;
            list.reading.remark("Deleted, pinned, or Beads' own records", id.unwrap_or_default());
            continue;
        }
        let described = DESCRIBING.iter().filter_map(|name| Some((name.to_string(), issue.take(&[name])?)));
        let details = Record(described.collect()).into_text(issue.word(&["description"]));
        let index = list.add(id, title, details)?;
        // Beads counts from 0, and leaves a 0 out.
        let priority = issue.word(&["priority"]).map_or(Ok(0), |word| word.parse::<u8>());
        list.spec(index).priority = priority.map_or(3, |priority| priority.min(4) + 1);

        let links =
            issue.take(&["dependencies"]).and_then(|links| links.as_array().cloned()).unwrap_or_default();
        let linked = |kinds: &[&str]| {
            let links =
                links.iter().filter(|link| kinds.contains(&link["type"].as_str().unwrap_or("blocks")));
            links.filter_map(|link| link["depends_on_id"].as_str().map(String::from)).collect::<Vec<_>>()
        };
        list.set_dependencies(index, linked(&["blocks", "waits-for"]));
        parents.push(linked(&["parent-child"]).into_iter().next());
        let until = issue.word(&["defer_until"]).and_then(|time| time.parse::<jiff::Timestamp>().ok());
        match status.as_deref() {
            Some("closed") => list.set_status(index, status),
            _ if kind == "gate" => list.set_progress(index, Progress::Blocked, "a gate"),
            _ if !linked(&["conditional-blocks"]).is_empty() => {
                list.set_progress(index, Progress::Blocked, "only wanted if another task fails,")
            }
            _ if until.is_some_and(|until| until > jiff::Timestamp::now()) => {
                list.set_progress(index, Progress::Deferred, "deferred")
            }
            _ => list.set_status(index, status),
        }
    }
    list.set_parents(parents);
    Ok(list)
}

/// A merge may leave two lines for one issue, and then the newer counts. A line with no id and no title is no issue.
fn issues(text: &str) -> Result<Vec<Record>, String> {
    let (mut issues, mut places) = (Vec::<Value>::new(), HashMap::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let issue: Value =
            serde_json::from_str(line).map_err(|_| format!("line {number} is not one JSON object"))?;
        let Some(id) = issue.get("id").or(issue.get("title")).map(Value::to_string) else { continue };
        match *places.entry(id).or_insert(issues.len()) {
            new if new == issues.len() => issues.push(issue),
            known if issues[known]["updated_at"].as_str() <= issue["updated_at"].as_str() => {
                issues[known] = issue
            }
            _ => {}
        }
    }
    issues.iter().map(|issue| Record::of(issue, String::new)).collect()
}
