//! Which headings are tasks.

use std::collections::{HashMap, HashSet};

use super::sections::{Section, Unit, UnitKind};
use crate::backlog::checklist::wording::{self, Topic};

#[derive(Clone, Copy, PartialEq)]
pub enum HeadingRole {
    /// The boxes up to `end` are its steps, and say whether it is done.
    TaskWithSteps { end: usize },
    /// All its section is one task, and its own marks say whether that is done.
    WholeTask,
    /// It is named like a task, but only tells of work that is listed elsewhere.
    Prose,
}

/// Where the boxes are that nothing sets aside, each list in order.
pub struct BoxPlaces {
    /// With criteria and what is left to the operator.
    pub steps: Vec<usize>,
    /// Those that would be an agent's task by themselves.
    pub work: Vec<usize>,
}

pub fn any_within(places: &[usize], start: usize, end: usize) -> bool {
    places.get(places.partition_point(|place| *place < start)).is_some_and(|place| *place < end)
}

/// In the order of `sections`, by their indices. A heading that only holds other tasks has no role.
pub fn choose(sections: &[Section], boxes: &BoxPlaces) -> Vec<(usize, HeadingRole)> {
    let (mut roles, mut taken_until) = (Vec::new(), 0);
    let neighbours = Neighbours::of(sections, boxes);
    for (index, section) in sections.iter().enumerate() {
        let Some(unit) = unit_of_work(section).filter(|_| section.heading.start >= taken_until) else {
            continue;
        };
        let (start, end) = (section.heading.start, section.end);
        let inside = sections[index + 1..].iter().take_while(|next| next.heading.start < end);
        let mut inner_units = inside.filter_map(|next| Some((next, next.unit.as_ref()?.kind)));
        let first_inner_task = inner_units.clone().find(|(_, kind)| *kind != UnitKind::Phase);
        let own_end = first_inner_task.map_or(end, |(next, _)| next.heading.start);
        let holds_tasks = inner_units.any(|(_, kind)| match unit.kind {
            UnitKind::Phase => true,
            UnitKind::Task | UnitKind::Iteration => kind == UnitKind::Task,
            UnitKind::Step => false,
        });
        let role = if unit.kind != UnitKind::Phase && any_within(&boxes.steps, start, own_end) {
            taken_until = own_end;
            HeadingRole::TaskWithSteps { end: own_end }
        } else if holds_tasks || any_within(&boxes.work, start, end) {
            continue;
        } else if neighbours.make_it_a_task(index, unit) {
            taken_until = end;
            HeadingRole::WholeTask
        } else {
            HeadingRole::Prose
        };
        roles.push((index, role));
    }
    roles
}

fn unit_of_work(section: &Section) -> Option<&Unit> {
    section.unit.as_ref().filter(|_| section.topic == Topic::Work)
}

/// What the other headings say about one that has no boxes.
struct Neighbours<'a> {
    sections: &'a [Section],
    has_boxes: bool,
    count: usize,
    /// The headings of one kind under one parent, if any of them has boxes or says how far it is.
    tracked: HashSet<(Option<usize>, UnitKind)>,
    /// For each name such as "Phase 2", the heading that is meant by it: one with boxes, or else the first.
    owners: HashMap<(Option<usize>, &'a Unit), usize>,
}

impl<'a> Neighbours<'a> {
    fn of(sections: &'a [Section], boxes: &BoxPlaces) -> Self {
        let (mut tracked, mut owners, mut count) = (HashSet::new(), HashMap::new(), 0);
        let has_boxes = |section: &Section| any_within(&boxes.steps, section.heading.start, section.end);
        for (index, section) in sections.iter().enumerate() {
            let Some(unit) = unit_of_work(section) else { continue };
            count += 1;
            let has_status =
                !section.marks.is_empty() || section.status_line.is_some() || section.own_box.is_some();
            if has_status || has_boxes(section) {
                tracked.insert((section.parent, unit.kind));
            }
            let owner = owners.entry((enclosing_unit(sections, index), unit)).or_insert(index);
            if has_boxes(section) && !has_boxes(&sections[*owner]) {
                *owner = index;
            }
        }
        Self { sections, has_boxes: !boxes.work.is_empty(), count, tracked, owners }
    }

    fn make_it_a_task(&self, index: usize, unit: &Unit) -> bool {
        let parent = self.sections[index].parent;
        // An overview or a log may name the same phases once more.
        let owner = self.owners.get(&(enclosing_unit(self.sections, index), unit));
        let is_repeated = owner.is_some_and(|owner| self.sections[*owner].parent != parent);
        // Steps under "User flow" tell what the product does.
        let describes_the_product = unit.kind == UnitKind::Step
            && parent.map(|parent| &self.sections[parent]).is_some_and(|parent| {
                !parent.path.is_empty() && parent.unit.is_none() && !wording::names_a_plan(&parent.title)
            });
        !is_repeated
            && (unit.kind == UnitKind::Task
                || self.tracked.contains(&(parent, unit.kind))
                || (!self.has_boxes && self.count > 1 && !describes_the_product))
    }
}

fn enclosing_unit(sections: &[Section], index: usize) -> Option<usize> {
    std::iter::successors(sections[index].parent, |above| sections[*above].parent)
        .find(|above| sections[*above].unit.is_some())
}
