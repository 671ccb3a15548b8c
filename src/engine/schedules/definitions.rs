//! `looper schedule`: adds, pauses, resumes and removes schedules.

use std::sync::Arc;

use crate::engine::context::shared::{Shared, next_serial};
use crate::engine::interface::Mode;
use crate::model::{
    Problem, Result, Schedule, ScheduleDefinition, ScheduleId, ScheduleRequest, ScheduleStatus, ScheduleVerb,
    State, Trigger, seconds_after, text,
};

const ALL: &str = "all";
const MOST_SCHEDULES: usize = 200;

pub fn serve(shared: &mut Shared, request: ScheduleRequest) -> Result<String> {
    let mut answer = match request {
        ScheduleRequest::Add { name, definition, now, watched } => {
            add(shared, name, *definition, now, watched)?
        }
        ScheduleRequest::Steer { which, verb } => {
            let answers: Vec<_> =
                find(&shared.state, &which)?.into_iter().filter_map(|id| steer(shared, id, verb)).collect();
            if answers.is_empty() { "There is no schedule.".into() } else { answers.join(" ") }
        }
    };
    let any_wants_to_run =
        shared.state.schedules.values().any(|schedule| schedule.is_active() || schedule.is_forced);
    if any_wants_to_run && shared.options.mode != Mode::AllRuns {
        answer += " Schedules run once you start Looper, as with `looper start`.";
    }
    Ok(answer)
}

/// A name that is taken redefines that schedule.
fn add(
    shared: &mut Shared,
    name: Option<String>,
    definition: ScheduleDefinition,
    now: bool,
    watched: Option<String>,
) -> Result<String> {
    let earlier = shared.all_schedules().into_iter().find(|schedule| Some(&schedule.name) == name.as_ref());
    let is_an_id =
        |name: &str| name.strip_prefix(['S', 's']).is_some_and(|digits| digits.parse::<u64>().is_ok());
    if let Some(name) = name.as_ref().filter(|name| earlier.is_none() && (*name == ALL || is_an_id(name))) {
        return Err(Problem::new(
            format!("the name {name} would be taken for a schedule's id, or for all schedules"),
            "Choose another.",
        ));
    }
    if earlier.is_none() && shared.state.schedules.len() >= MOST_SCHEDULES {
        return Err(Problem::new(
            format!("there are {MOST_SCHEDULES} schedules already"),
            "Drop some with `looper schedule remove`.",
        ));
    }
    let id = earlier
        .as_ref()
        .map_or_else(|| ScheduleId(next_serial(&mut shared.state.serials.schedules)), |earlier| earlier.id);
    let mut schedule =
        Schedule { watched, ..Schedule::new(id, name.unwrap_or(id.to_string()), definition, shared.now) };
    if let Some(earlier) = &earlier {
        (schedule.serial, schedule.current, schedule.last) =
            (earlier.serial, earlier.current.clone(), earlier.last.clone());
        (schedule.seen, schedule.starts) = (earlier.seen.clone(), earlier.starts.clone());
        if earlier.status == ScheduleStatus::Paused {
            schedule.status = ScheduleStatus::Paused;
        }
        if std::mem::discriminant(&earlier.definition.trigger)
            == std::mem::discriminant(&schedule.definition.trigger)
        {
            schedule.items.clone_from(&earlier.items);
        }
    }
    schedule.due_at = match schedule.definition.trigger {
        _ if now || !schedule.items.is_empty() => Some(shared.now),
        Trigger::Idle => Some(shared.now),
        Trigger::Every { seconds } | Trigger::After { seconds } => Some(seconds_after(shared.now, seconds)),
        Trigger::Watch { .. } | Trigger::When { .. } => None,
    };
    let verb = if earlier.is_some() { "Updated" } else { "Added" };
    let named = if schedule.name == id.to_string() {
        String::new()
    } else {
        format!(" ({})", text::one_line(&schedule.name))
    };
    let paused = if schedule.is_active() { "" } else { " It stays paused." };
    let answer = format!("{verb} {id}{named}, which runs {}.{paused}", schedule.definition.trigger);
    shared.schedules.next_polls.remove(&id);
    shared.state.schedules.insert(id, Arc::new(schedule));
    Ok(answer)
}

fn find(state: &State, which: &str) -> Result<Vec<ScheduleId>> {
    let is_meant = |schedule: &&Arc<Schedule>| {
        which == ALL || schedule.name == which || schedule.id.to_string().eq_ignore_ascii_case(which)
    };
    let found: Vec<_> = state.schedules.values().filter(is_meant).map(|schedule| schedule.id).collect();
    if found.is_empty() && which != ALL {
        let meant = text::nearest(which, state.schedules.values().map(|schedule| schedule.name.as_str()));
        let meant = meant.map(|name| format!("Did you mean {name:?}? ")).unwrap_or_default();
        return Err(Problem::new(
            format!("there is no schedule {which:?}"),
            format!("{meant}`looper schedule list` shows them."),
        ));
    }
    Ok(found)
}

fn steer(shared: &mut Shared, id: ScheduleId, verb: ScheduleVerb) -> Option<String> {
    let now = shared.now;
    shared.schedules.next_polls.remove(&id);
    let schedule = shared.schedule_mut(id)?;
    let name = text::one_line(&schedule.name);
    Some(match (verb, &schedule.status) {
        (ScheduleVerb::Remove, _) => {
            shared.state.schedules.remove(&id);
            format!("Removed {name}.")
        }
        (ScheduleVerb::Now, _) if schedule.current.is_some() => format!("{name} is running already."),
        (ScheduleVerb::Now, _)
            if matches!(schedule.definition.trigger, Trigger::When { .. }) && schedule.items.is_empty() =>
        {
            format!(
                "{name} has no item to work on{}.",
                if schedule.is_active() { ", and polls for one now" } else { "" }
            )
        }
        (ScheduleVerb::Now, _) => {
            (schedule.is_forced, schedule.due_at) = (true, Some(now));
            format!("{name} is due now.")
        }
        (_, ScheduleStatus::Ended { why }) => {
            format!("{name} has ended: {why}. Add it again to start it anew.")
        }
        (ScheduleVerb::Pause, _) => {
            (schedule.status, schedule.is_forced) = (ScheduleStatus::Paused, false);
            format!(
                "Paused {name}{}.",
                if schedule.current.is_some() { ", after the run that has begun" } else { "" }
            )
        }
        (ScheduleVerb::Resume, _) => {
            (schedule.status, schedule.failures_in_a_row, schedule.unchanged_in_a_row) =
                (ScheduleStatus::Active, 0, 0);
            format!("Resumed {name}.")
        }
    })
}
