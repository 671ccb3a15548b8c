//! What Looper itself costs, where that can be counted. `scripts/bench` has the times.

use serde_json::json;

use crate::support::*;

/// A task's share of the processes, of the journal's flushes and of all syncs, when tasks run one after another and each is reviewed.
#[test]
#[cfg(target_os = "linux")]
fn a_task_takes_few_git_processes_and_flushes() {
    let count = |tasks: usize| {
        let project = Project::new().with_program("strace");
        project.set_tasks((0..tasks).map(|n| {
            task_with(
                &n.to_string(),
                json!({"depends_on": Vec::from_iter(n.checked_sub(1).map(|n| n.to_string()))}),
            )
        }));
        project.on("work", "echo $TASK >> notes.txt; finish");
        project.sh("touch notes.txt; git add .; git commit -qm Notes");
        let mut traced = project.command(project.test.join("bin/strace"));
        traced
            .args(["-f", "--seccomp-bpf", "-y", "-e", "trace=execve,fsync", "-o"])
            .arg(project.test.join("trace"));
        let looper = project.looper(&["--once", "--review-every", "0"]);
        traced
            .arg(looper.get_program())
            .args(looper.get_args())
            .envs(looper.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Running::start(&mut traced).wait().code(0);
        let trace = project.note("trace");
        // These answers are cached for a short time, so their number depends on the machine's speed.
        let is_cached = |line: &&str| {
            ["\"--show-origin\"", "\"symbolic-ref\"", "--format=%(if)"].iter().any(|part| line.contains(part))
        };
        let lines_with = |parts: [&str; 2]| {
            trace
                .lines()
                .filter(|line| !is_cached(line))
                .filter(|line| parts.iter().all(|part| line.contains(part)))
                .count()
        };
        [["execve(", "/git\", "], ["fsync(", "looper/journal.lock"], ["fsync(", ""]].map(lines_with)
    };
    let (few, many) = (count(2), count(6));
    let [processes, flushes, syncs] = [0, 1, 2].map(|kind| many[kind].saturating_sub(few[kind]).div_ceil(4));
    assert!((1..=15).contains(&processes), "{processes} git processes a task");
    assert!((1..=5).contains(&flushes), "{flushes} flushes a task");
    assert!((flushes * 4..=49).contains(&syncs), "{syncs} syncs a task");
    println!("{processes} git processes, {flushes} flushes and {syncs} syncs a task");
}

#[test]
fn packs_are_rolled_up_across_starts_and_crashes_and_the_users_own_are_left() {
    let project = Project::with_tasks(&["A", "B", "C", "D"]);
    project.sh("git repack -adq");
    let users = project.sh("ls .git/objects/pack/*.pack");
    project.sh("git multi-pack-index write");
    project.once(&[]).code(0);
    for number in 0..10 {
        project.run(&["note", &format!("Note {number}")]).code(0);
        let looper = project.start(&[]);
        wait_until("its start", || project.json(&["status"])["observation"]["snapshot"] == "current");
        (0..4).for_each(|_| drop(project.run(&["note", "While it runs"]).code(0)));
        looper.end_with(nix::sys::signal::Signal::SIGKILL);
    }
    let packs = project.sh("ls .git/objects/pack/*.pack");
    assert!(packs.lines().count() < 35 && packs.contains(&users), "{packs}");
    project.sh("git fsck --strict; git multi-pack-index verify; git verify-pack .git/objects/pack/*.idx");
}

#[test]
fn a_large_result_and_a_long_backlog_are_stored_whole() {
    let project = Project::new();
    let done = (0..450).map(|n| task_with(&format!("D{n}"), json!({"status": "done"})));
    project.set_tasks(done.chain([task("A"), task("B")]));
    project.on("work", "mkdir $TASK; case $TASK in A) for n in {1..400}; do echo $n > A/$n; done;; B) yes | head -c 3000000 > B/large;; esac; finish");
    project.once(&[]).code(0);
    project.sh("rm -r ~/.cache/looper; git fsck --strict");
    assert_eq!(project.sh("git ls-tree -r refs/looper/accepted A B | grep -c ."), "401");
    assert_eq!(project.json(&["status"])["tasks"].as_array().unwrap().len(), 452);
    assert!(project.statuses().iter().all(|status| status == "done"));
}
