//! The key under which each field of the state is stored. A key never changes within a format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::macros::{record, stored_as};
use crate::model::{
    Acceptance, Answers, Attempt, Attention, Block, BlockedDiagnosis, Branch, Candidate, CommitId, Conflicts,
    Description, Destination, Drafting, EditCheck, Evidence, Exit, Failure, Finish, FinishStage, Health,
    Import, Integration, Listing, Messages, Note, ObjectiveSource, Outage, Pass, Planning, Probe,
    ProofProgress, ProofState, Provenance, Publication, PullRequest, QueueEntry, QueueState, RecordedFailure,
    Red, RedCause, Redo, Rejections, Retries, Reviews, Run, Running, Schedule, ScheduleStatus, Scope,
    Serials, Session, Source, Stage, State, Task, TaskFileSource, TaskId, TaskTotals, Times, Totals, Turn,
    UncommittedFile, Unmeasured, WorkingDirectory,
};

// state.json
record!(State { "last_event": last_event, "serials": serials, "operations": operations }
    optional { "last_event_at": last_event_at, "run": current, "session": session, "pause": pause, "notified": notified, "consents": consents,
        "labelled": labelled }
    elsewhere { runs, schedules });
record!(Serials { "runs": runs, "attempts": attempts, "operations": operations } optional { "schedules": schedules });
record!(Session { "id": id, "home": home, "exit": exit, "idle": idle, "holds": holds }
    optional { "started": started, "stopping": stopping, "errand": is_one_off });
record!(Exit { "reason": reason, "error": error });
record!(Running { "label": label, "abandoned": abandoned }
    optional { "started": started, "queued": queued, "node": node, "subject": subject });

// runs/RUN/run.json
record!(Run {
    "id": id, "started": started, "terms": terms, "source": source, "destination": destination, "task_file": task_file,
    "line": line, "purpose": purpose, "queue": queue, "publication": publication, "finish": finish, "totals": totals,
} optional {
    "folder": folder, "planning": planning, "health": health, "cache_epoch": cache_epoch, "reviews": reviews,
    "retries": retries, "blocked_diagnosis": blocked_diagnosis, "follows": follows, "messages": messages, "notes": notes,
} elsewhere { tasks });
record!(TaskFileSource {}
    optional { "hashes": hashes, "read_in": read_in, "statuses_left": statuses_left, "has_schedules": has_schedules,
        "is_side_run": is_side_run, "is_superseded": is_superseded }
    elsewhere { text });
record!(ObjectiveSource { "task": task, "allow_green": allow_green, "budget_grants": budget_grants } optional { "issue": issue });
record!(PullRequest { "head": branch, "link": link } optional {
    "opened": opened, "end": end, "shown": shown, "is_ready": is_ready, "seen": seen, "feedback": feedback, "posted": posted,
    "rounds": rounds, "ci_rounds": ci_rounds, "ci_task": ci_task, "base_merge": base_merge, "declined_base": declined_base,
});
record!(WorkingDirectory { "branch": branch, "checkouts": checkouts });
record!(Planning {} optional {
    "tasks": tasks, "drafting": drafting, "imports": imports, "chosen_sources": chosen_sources, "not_requirements": not_requirements,
    "unwritten_purpose": unwritten_purpose, "is_shown": is_shown, "uncommitted": uncommitted,
    "corrections": corrections, "correction": correction, "is_correction_due": is_correction_due,
});
record!(UncommittedFile { "path": path, "digest": digest } elsewhere { text });
record!(Import { "name": name, "digest": digest, "planned": planned } optional { "failure": failure } elsewhere { text });
record!(QueueEntry { "task": task, "state": state } optional { "displaced": deferrals, "excused": machine_faults });
record!(Publication { "checkout": checkout, "from": from, "to": to, "results": results });
record!(Health { "commands": commands }
    optional { "green": green, "green_cold": green_cold, "red": red, "failed_probes": failed_probes });
record!(Red { "commit": commit, "failure": failure, "evidence": evidence, "cause": cause });
record!(Probe { "commit": commit, "checks": checks, "cold": cold, "passed_before": passed_before });
record!(Reviews {} optional { "unseen": unseen, "requested": requested, "rounds": rounds, "shown_tasks": shown_tasks, "shown_leads": shown_leads, "commit": commit });
record!(Finish { "stage": stage } optional {
    "checked_with": checked_with, "rounds": rounds, "outdated_reviews": outdated_reviews, "leads": leads, "criteria": criteria,
    "judgement": verdict, "edits": edits, "opened_findings": opened_findings,
});
record!(Retries {} optional { "plan": plan, "review": review, "outages": outages, "losses": losses, "unmeasured": unmeasured });
record!(Unmeasured { "cost": cost, "tokens": tokens });
record!(Rejections { "count": count, "reason": reason });
record!(Outage { "reason": reason, "until": until, "failures": failures, "message": message });
record!(BlockedDiagnosis {}
    optional { "evidence": evidence, "fixes": fixes, "reopened": reopened, "awaits_dispatch": awaits_dispatch });
record!(Note { "text": text }
    optional { "task": task, "is_feedback": is_feedback, "is_read": is_read, "is_withdrawn": is_withdrawn });
record!(Messages {} optional { "notices": notices, "dismissed": dismissed, "withheld": withheld });
record!(Totals { "counts": counts, "usage": usage } optional {
    "landings": landings, "shares": shares, "active_seconds": runtime_seconds, "times": times,
    "controller_seconds": controller_seconds, "unknown_sessions": unknown_sessions, "days": days, "workers": workers,
});
record!(Times {} optional {
    "first": first, "last": last, "worker_seconds": worker_seconds, "check_seconds": check_seconds, "other_seconds": other_seconds,
    "active_seconds": active_seconds, "unknown_ends": unknown_ends, "overlaps": overlaps,
});

// runs/RUN/tasks/X/TASK.json
record!(Task { "spec": spec, "contract_hash": contract_hash, "listing": listing, "status": status, "integrations": integrations } optional {
    "block": block, "scope": scope, "attempt": attempt, "landings": landings,
    "provenance": provenance, "reopenings": reopenings, "worded_for_operator": worded_for_operator, "agent": agent,
    "redo": redo, "history": history, "effort": totals, "occurrence": scheduled,
});
record!(Block { "reason": reason, "obstacle": obstacle });
record!(Scope {} optional { "writes": writes, "resources": resources, "verify": verify, "cold": cold, "only_after": only_after });
record!(Attempt { "id": id, "stage": stage, "repairs": repairs } optional {
    "code": code, "undoes": undoes, "command_fixes": command_fixes, "setback": last_failure, "answers_to": broken_checks_of,
    "went_idle": went_idle, "follow_ups": follow_ups, "approvals": approvals, "tries": tries, "summary": summary,
    "agent": agent, "usage": usage, "approved_deletions": approved_deletions, "proof": proof, "acceptance": acceptance, "was_flaky": was_flaky, "approved_head": approved_head,
    "unusable_reviews": unusable_reviews, "description": description, "formatted": formatted,
    "escalations": escalations, "repairs_before_escalation": repairs_before_escalation, "workers": workers,
    "conflicts": conflicts,
});
record!(Conflicts {} optional {
    "turn": turn, "resolutions": resolutions, "needs_lock_files": needs_lock_files, "is_joined": is_joined,
    "was_join_excused": was_join_excused,
});
record!(Turn { "number": number, "paths": paths } optional { "after": after });
record!(ProofProgress { "subject": subject, "candidate": candidate, "state": state });
record!(Acceptance { "head": head, "summary": summary });
record!(Integration { "commit": commit, "time": time, "contract_hash": contract_hash, "receipt": receipt }
    optional { "lost": lost, "requeued": requeued, "description": description, "summary": summary });
record!(Description {} optional { "commit_message": commit_message, "decisions": decisions });
record!(Redo { "feedback": feedback, "is_landed": is_landed });
record!(TaskTotals {} optional {
    "attempts": attempts, "worker_calls": worker_calls, "repairs": repairs, "times": times, "first_queued": first_queued, "usage": usage,
});

// schedules/ID.json
record!(Schedule { "id": id, "name": name, "routine": definition, "added": added, "standing": status } optional {
    "due_at": due_at, "is_forced": is_forced, "serial": serial, "runs": runs, "failures": failures,
    "failures_in_a_row": failures_in_a_row, "fruitless_in_a_row": unchanged_in_a_row, "starts": starts, "current": current,
    "last": last, "items": items, "seen": seen, "poll_error": poll_error, "watched": watched, "memory": context,
});

stored_as! {
    Source: SourceRecord,
    Destination: DestinationRecord,
    Drafting: DraftingRecord,
    QueueState: QueueStateRecord,
    RedCause: RedCauseRecord,
    FinishStage: FinishStageRecord,
    EditCheck: EditCheckRecord,
    Listing: ListingRecord,
    Provenance: ProvenanceRecord,
    Stage: StageRecord,
    ProofState: ProofStateRecord,
    ScheduleStatus: ScheduleStatusRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Source", tag = "kind", rename_all = "snake_case")]
enum SourceRecord {
    TaskFile(TaskFileSource),
    Objective(ObjectiveSource),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Destination", tag = "kind", rename_all = "snake_case")]
enum DestinationRecord {
    WorkingDirectory(WorkingDirectory),
    Branch(Branch),
    PullRequest(Box<PullRequest>),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Drafting", rename_all = "snake_case")]
enum DraftingRecord {
    Backlog,
    Import(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "QueueState", tag = "kind", rename_all = "snake_case")]
enum QueueStateRecord {
    Waiting,
    Merging {
        base: CommitId,
    },
    Merged {
        candidate: Candidate,
    },
    Checking {
        candidate: Candidate,
        commands: String,
        #[serde(default, rename = "riders")]
        batched: Vec<TaskId>,
    },
    Passed {
        candidate: Candidate,
        commands: String,
        pass: Pass,
        evidence: Option<Evidence>,
        #[serde(default, rename = "riders")]
        batched: Vec<TaskId>,
    },
    Suspect {
        candidate: Candidate,
        failure: Failure,
        evidence: Option<Evidence>,
    },
    Failed {
        base: CommitId,
        failure: Failure,
        evidence: Option<Evidence>,
        #[serde(default)]
        confirmed: bool,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RedCause", tag = "kind", rename_all = "snake_case")]
enum RedCauseRecord {
    Unknown { probe: Probe },
    Base { blocked: Vec<TaskId>, asked: bool },
    UsersEdit,
    Machine { probe: Probe, retry_at: Timestamp },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FinishStage", tag = "kind", rename_all = "snake_case")]
enum FinishStageRecord {
    Unreviewed,
    Disputed { attention: Attention },
    Complete { summary: String },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Listing", rename_all = "snake_case")]
enum ListingRecord {
    Unwritten,
    Listed,
    Removed,
    Scheduled,
    OfPullRequest,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Provenance", rename_all = "snake_case")]
enum ProvenanceRecord {
    Backlog,
    Request,
    Finding,
    Schedule,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stage", rename_all = "snake_case")]
enum StageRecord {
    Work,
    Report(Box<RecordedFailure>),
    Diagnose,
    Queued,
    DeliveredWith(TaskId),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ProofState", tag = "kind", rename_all = "snake_case")]
enum ProofStateRecord {
    Due,
    ChecksFailed,
    Answered { answers: Box<Answers>, evidence: Option<Evidence> },
    Migrated,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ScheduleStatus", tag = "kind", rename_all = "snake_case")]
enum ScheduleStatusRecord {
    Active,
    Paused,
    Halted { why: String, has_failed: bool },
    Ended { why: String },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "EditCheck", tag = "state", rename_all = "snake_case")]
enum EditCheckRecord {
    Passed,
    Due,
    Failed { attention: Attention },
}
