//! `srun` takes options from its environment, and Slurm describes a job to its processes in those very variables.
//!
//! So inside an allocation, `srun` would start a step of that job: it would ignore the partition, wait for the resources
//! that the controller holds, and ask for the job's nodes, memory and binding of processors.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::text::constant_regex;
use crate::process::Launch;

fn pattern(names: &str) -> Regex {
    constant_regex(&format!("^({names})$"))
}

/// The plugins' options start with an underscore.
static SLURMS_OWN: LazyLock<Regex> = LazyLock::new(|| pattern("_?(SLURM|SLURMD|SRUN)_.*"));
static JOB_ID: LazyLock<Regex> = LazyLock::new(|| pattern("SLURM_JOB_?ID"));
/// How the cluster is reached, and defaults that a user or a site sets for every job. A job is described under other names.
static FOR_EVERY_JOB: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "SLURM_(CONF|CONF_SERVER|JWT|SACK_.*|CLUSTERS|ACCOUNT|PARTITION|QOS|RESERVATION|CONSTRAINT|TIMELIMIT|WCKEY)",
    )
});
/// These would label the lines of the pipe, or send them elsewhere.
static CHANGING_THE_PIPE: LazyLock<Regex> =
    LazyLock::new(|| pattern("SLURM_(LABELIO|STD(IN|OUT|ERR)MODE)|SRUN_(INPUT|OUTPUT|ERROR)"));

/// Leaves `srun` the variables that it would have outside any job.
pub fn remove_unwanted_options(launch: &mut Launch) {
    let is_in_a_job = launch.environment.iter().any(|(name, _)| JOB_ID.is_match(name.as_encoded_bytes()));
    launch.environment.retain(|(name, _)| {
        let name = name.as_encoded_bytes();
        let describes_the_job = is_in_a_job && SLURMS_OWN.is_match(name) && !FOR_EVERY_JOB.is_match(name);
        !describes_the_job && !CHANGING_THE_PIPE.is_match(name)
    });
}
