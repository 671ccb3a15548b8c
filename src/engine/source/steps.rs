//! The points at which the pipeline asks a run's source.

use crate::engine::context::run_context::RunContext;
use crate::model::Attention;

pub trait SourceSteps {
    /// Whether the run may still cost something, so that its budget applies.
    fn may_spend(&self, cx: &RunContext) -> bool;

    /// Whether there can be anything for the pipeline to do.
    fn has_work(&self, _cx: &RunContext) -> bool {
        true
    }

    /// Why nothing can go on until the user acts.
    fn hold(&self, _cx: &RunContext) -> Option<Attention> {
        None
    }

    /// Comes first in each step of a run that the controller works on.
    fn before_work(&self, _cx: &mut RunContext) {}

    /// Calls `work`, which is the pipeline from the merge queue to the workers, as often as the source needs it.
    fn drive(&self, cx: &mut RunContext, work: &dyn Fn(&mut RunContext)) {
        work(cx);
    }

    /// Makes tasks ready for workers.
    fn plan(&self, _cx: &mut RunContext) {}

    /// Judges the work as a whole, once the workers have what they can take.
    fn review(&self, _cx: &mut RunContext) {}

    /// Comes last in each step, even while the run is held.
    fn after_work(&self, _cx: &mut RunContext) {}
}
