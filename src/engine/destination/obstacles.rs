//! A task whose files cannot be written to the working directory waits for that alone, while the others go on.

use crate::engine::attempt::{block, undo};
use crate::engine::context::run_context::RunContext;
use crate::model::{Attention, BlockReason, Detail, Obstacle, Run, Status, Task, TaskChange, TaskId};

pub fn set_aside(cx: &mut RunContext, id: &TaskId, attention: Attention) {
    cx.halt(id);
    if cx.run.task(id).is_some_and(Task::is_being_undone) {
        return undo::give_up(cx, id, attention.to_problem());
    }
    let obstacle = Obstacle { blockers: vec![attention.message], unblock_when: attention.action };
    block::block(cx, id, BlockReason::PathInTheWay, obstacle);
}

/// The finished work of the tasks that wait so.
pub fn waiting_changes(run: &Run) -> Vec<TaskChange> {
    let waiting = run
        .tasks()
        .filter(|task| task.is_required() && task.block_reason() == Some(BlockReason::PathInTheWay));
    let change = |task: &Task| {
        let code = task.attempt.as_ref()?.code.as_ref()?;
        Some(TaskChange { task: task.spec.id.clone(), from: code.base.clone(), to: code.head.clone() })
    };
    waiting.filter_map(change).collect()
}

/// Their work goes back to the merge queue, with no further agent call.
pub fn reopen(cx: &mut RunContext, cleared: &[TaskId]) {
    for id in cleared {
        if let Some(task) =
            cx.run.task_mut(id).filter(|task| task.block_reason() == Some(BlockReason::PathInTheWay))
        {
            task.reopen();
            cx.emit(
                Some(id),
                "the task is open again, since its files can be written now",
                Detail::TaskStatus { status: Status::Todo },
            );
        }
    }
}
