//! `looper schedule`.

use std::sync::Arc;

use crate::engine::core::{Core, next};
use crate::model::{
    Problem, Result, Routine, Schedule, ScheduleId, ScheduleRequest, ScheduleVerb, Standing, Trigger,
    seconds_after, text,
};

const ALL: &str = "all";
const MOST_JOBS: usize = 200;

impl Core {
    pub fn serve_schedule(&mut self, request: ScheduleRequest) -> Result<String> {
        let answer = match request {
            ScheduleRequest::Add { name, routine, now, watched } => {
                self.add_schedule(name, *routine, now, watched)?
            }
            ScheduleRequest::Steer { which, verb } => {
                let answers: Vec<_> = self
                    .find_schedules(&which)?
                    .into_iter()
                    .filter_map(|id| self.steer_schedule(id, verb))
                    .collect();
                if answers.is_empty() { "There is no job.".into() } else { answers.join(" ") }
            }
        };
        let is_stranded =
            self.policy.errand && self.state.schedules.values().any(|job| job.is_active() || job.is_forced);
        Ok(if is_stranded {
            answer + " Jobs run once you start Looper, as with `looper start`."
        } else {
            answer
        })
    }

    fn add_schedule(
        &mut self,
        name: Option<String>,
        routine: Routine,
        now: bool,
        watched: Option<String>,
    ) -> Result<String> {
        let earlier = self.schedules().into_iter().find(|job| Some(&job.name) == name.as_ref());
        let is_an_id =
            |name: &str| name.strip_prefix(['S', 's']).is_some_and(|digits| digits.parse::<u64>().is_ok());
        if let Some(name) = name.as_ref().filter(|name| earlier.is_none() && (*name == ALL || is_an_id(name)))
        {
            return Err(Problem::new(
                format!("the name {name} would be taken for a job's id, or for all jobs"),
                "Choose another.",
            ));
        }
        if earlier.is_none() && self.state.schedules.len() >= MOST_JOBS {
            return Err(Problem::new(
                format!("there are {MOST_JOBS} jobs already"),
                "Drop some with `looper schedule remove`.",
            ));
        }
        let id = earlier
            .as_ref()
            .map_or_else(|| ScheduleId(next(&mut self.state.serials.schedules)), |job| job.id);
        let mut job =
            Schedule { watched, ..Schedule::new(id, name.unwrap_or(id.to_string()), routine, self.now) };
        if let Some(earlier) = &earlier {
            (job.serial, job.current, job.last) =
                (earlier.serial, earlier.current.clone(), earlier.last.clone());
            (job.seen, job.starts) = (earlier.seen.clone(), earlier.starts.clone());
            if earlier.standing == Standing::Paused {
                job.standing = Standing::Paused;
            }
            if std::mem::discriminant(&earlier.routine.trigger)
                == std::mem::discriminant(&job.routine.trigger)
            {
                job.items.clone_from(&earlier.items);
            }
        }
        job.due_at = match job.routine.trigger {
            _ if now || !job.items.is_empty() => Some(self.now),
            Trigger::Idle => Some(self.now),
            Trigger::Every { seconds } | Trigger::After { seconds } => Some(seconds_after(self.now, seconds)),
            Trigger::Watch { .. } | Trigger::When { .. } => None,
        };
        let verb = if earlier.is_some() { "Updated" } else { "Added" };
        let named = if job.name == id.to_string() {
            String::new()
        } else {
            format!(" ({})", text::one_line(&job.name))
        };
        let paused = if job.is_active() { "" } else { " It stays paused." };
        let answer = format!("{verb} {id}{named}, which runs {}.{paused}", job.routine.trigger);
        self.agenda.next_polls.remove(&id);
        self.state.schedules.insert(id, Arc::new(job));
        Ok(answer)
    }

    fn find_schedules(&self, which: &str) -> Result<Vec<ScheduleId>> {
        let is_meant = |job: &&Arc<Schedule>| {
            which == ALL || job.name == which || job.id.to_string().eq_ignore_ascii_case(which)
        };
        let found: Vec<_> = self.state.schedules.values().filter(is_meant).map(|job| job.id).collect();
        if found.is_empty() && which != ALL {
            let meant = text::nearest(which, self.state.schedules.values().map(|job| job.name.as_str()));
            let meant = meant.map(|name| format!("Did you mean {name:?}? ")).unwrap_or_default();
            return Err(Problem::new(
                format!("there is no job {which:?}"),
                format!("{meant}`looper schedule list` shows them."),
            ));
        }
        Ok(found)
    }

    fn steer_schedule(&mut self, id: ScheduleId, verb: ScheduleVerb) -> Option<String> {
        let now = self.now;
        self.agenda.next_polls.remove(&id);
        let job = self.schedule_mut(id)?;
        let name = text::one_line(&job.name);
        Some(match (verb, &job.standing) {
            (ScheduleVerb::Remove, _) => {
                self.state.schedules.remove(&id);
                format!("Removed {name}.")
            }
            (ScheduleVerb::Now, _) if job.current.is_some() => format!("{name} is running already."),
            (ScheduleVerb::Now, _)
                if matches!(job.routine.trigger, Trigger::When { .. }) && job.items.is_empty() =>
            {
                format!(
                    "{name} has no item to work on{}.",
                    if job.is_active() { ", and polls for one now" } else { "" }
                )
            }
            (ScheduleVerb::Now, _) => {
                (job.is_forced, job.due_at) = (true, Some(now));
                format!("{name} is due now.")
            }
            (_, Standing::Ended { why }) => {
                format!("{name} has ended: {why}. Add it again to start it anew.")
            }
            (ScheduleVerb::Pause, _) => {
                (job.standing, job.is_forced) = (Standing::Paused, false);
                format!(
                    "Paused {name}{}.",
                    if job.current.is_some() { ", after the run that has begun" } else { "" }
                )
            }
            (ScheduleVerb::Resume, _) => {
                (job.standing, job.failures_in_a_row, job.fruitless_in_a_row) = (Standing::Active, 0, 0);
                format!("Resumed {name}.")
            }
        })
    }
}
