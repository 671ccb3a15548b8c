//! The rules by which a later command changes the values of a run's terms.

use crate::model::secrets::Masker;
use crate::model::*;

use Layer::{Environment, Flag, ProjectFile, UserFile};

const SECRET: &str = "hunter2-secret";

/// What a command in the repository `at` offers. Values are given from the weakest layer to the strongest.
fn offer(at: &str, values: &[(Layer, &str, &str)]) -> Offer {
    let masker = Masker::new([("API_TOKEN".to_owned(), SECRET.to_owned())]).unwrap();
    let mut offer = Offer {
        strongest_layer: Flag,
        place: at.into(),
        ..Offer::empty(CheckoutId::from_fingerprint(at.as_bytes()))
    };
    for (layer, name, value) in values {
        offer.values.entry((*name).into()).or_default().push(Term::new((*value).into(), *layer, &masker));
    }
    offer
}

fn opened(values: &[(Layer, &str, &str)]) -> Terms {
    Terms::offered(&offer("home", values))
}

/// The terms after a restart, which knows only what the journal has stored.
fn restarted(terms: &Terms, offer: &Offer) -> Terms {
    serde_json::from_str::<Terms>(&serde_json::to_string(terms).unwrap()).unwrap().amended(offer, |_| true)
}

fn verify_after(first: &[(Layer, &str, &str)], second: &[(Layer, &str, &str)]) -> Option<String> {
    restarted(&opened(first), &offer("home", second)).settings().verify.clone()
}

#[test]
fn only_a_new_value_changes_a_term() {
    let [flag, variable, file, edited, own] = [
        (Flag, "flag"),
        (Environment, "variable"),
        (ProjectFile, "file"),
        (ProjectFile, "edited"),
        (UserFile, "own"),
    ]
    .map(|(layer, value)| (layer, "verify", value));
    for (first, second, expected) in [
        (&[flag][..], &[][..], Some("flag")),
        (&[variable], &[], Some("variable")),
        (&[file, flag], &[file], Some("flag")),
        (&[variable, flag], &[variable], Some("flag")),
        (&[file, flag], &[], Some("flag")),
        (&[flag], &[own], Some("flag")),
        (&[file, flag], &[edited], Some("edited")),
        (&[flag], &[variable], Some("variable")),
        (&[file], &[file, flag], Some("flag")),
        (&[file, variable], &[edited, variable], Some("variable")),
        (&[], &[own], Some("own")),
        (&[own, file], &[own], Some("own")),
        (&[file], &[], None),
    ] {
        assert_eq!(verify_after(first, second).as_deref(), expected, "{first:?}, then {second:?}");
    }
}

#[test]
fn a_change_says_what_was_there_and_where_the_new_value_came_from() {
    let first = opened(&[(Flag, "max_cost", "5"), (ProjectFile, "protect", "a")]);
    let second = restarted(&first, &offer("home", &[(Flag, "max_cost", "9")]));
    let changes: Vec<_> =
        second.values().changes_since(first.values()).iter().map(ToString::to_string).collect();
    assert_eq!(
        changes,
        ["protect is back to its default (it was `a`)", "max_cost is now `9`, from a flag (it was `5`)"]
    );
}

#[test]
fn a_new_agent_replaces_a_command_and_its_model() {
    let first = opened(&[(Flag, "agent_cmd", "mine"), (Flag, "model", "small")]);
    let second = restarted(&first, &offer("home", &[(Flag, "agent", "claude")]));
    assert_eq!(Agents::of(&second, &[]).worker.to_string(), "claude");

    let in_file = (ProjectFile, "agent_cmd", "mine");
    let overruled = restarted(&opened(&[in_file, (Flag, "agent", "claude")]), &offer("home", &[in_file]));
    assert_eq!(Agents::of(&overruled, &[]).worker.to_string(), "claude");
}

#[test]
fn a_secret_is_never_stored_and_has_to_be_given_again() {
    let (command, weaker) = (format!("check --token {SECRET}"), (ProjectFile, "verify", "true"));
    let first = opened(&[weaker, (Flag, "verify", &command)]);
    assert_eq!(first.settings().verify.as_ref(), Some(&command));
    assert!(!serde_json::to_string(&first).unwrap().contains(SECRET));

    let refusal = restarted(&first, &offer("home", &[weaker])).require_complete(|_| true).unwrap_err();
    assert!(
        refusal.cause.contains("check --token [masked]") && refusal.remedy.contains("--verify"),
        "{refusal:?}"
    );

    // This process does not know that the new token is a secret, and it still stays out of the journal.
    let again = restarted(&first, &offer("home", &[weaker, (Flag, "verify", "check --token rotated")]));
    assert_eq!(
        (again.require_complete(|_| true), again.settings().verify.as_deref()),
        (Ok(()), Some("check --token rotated"))
    );
    assert!(!serde_json::to_string(&again).unwrap().contains("rotated"));
    assert_eq!(again.values().changes_since(first.values()), []);
}

#[test]
fn a_clone_s_older_or_missing_file_is_no_edit_but_a_change_to_it_is() {
    let first = opened(&[(ProjectFile, "verify", "uncommitted")]);
    let in_clone = |on_disk: &[(Layer, &str, &str)]| Offer {
        shared: [("verify".into(), Term::flag("committed"))].into(),
        ..offer("clone", on_disk)
    };
    let moved = restarted(&first, &in_clone(&[(ProjectFile, "verify", "committed")]));
    assert_eq!(moved.settings().verify.as_deref(), Some("uncommitted"));
    assert_eq!(
        restarted(&moved, &in_clone(&[(ProjectFile, "verify", "committed")])).settings().verify.as_deref(),
        Some("uncommitted")
    );
    assert_eq!(restarted(&first, &offer("clone", &[])).settings().verify.as_deref(), Some("uncommitted"));
    assert_eq!(
        restarted(&first, &in_clone(&[(ProjectFile, "verify", "edited")])).settings().verify.as_deref(),
        Some("edited")
    );
}

#[test]
fn a_fetched_run_never_loosens_this_machines_isolation() {
    let loose = opened(&[
        (Flag, "sandbox", "off"),
        (Flag, "sandbox_writable", "/"),
        (Flag, "keep_env", "AWS_*"),
        (Flag, "hide_env", "A"),
    ]);
    let strict =
        [(UserFile, "sandbox", "on"), (UserFile, "check_network", "off"), (UserFile, "hide_env", "B")];
    let here = restarted(&loose, &offer("clone", &strict));
    let settings = here.settings();
    assert!(
        settings.sandbox.is_on()
            && !settings.check_network
            && settings.sandbox_writable.is_empty()
            && settings.keep_env.is_empty()
    );
    assert_eq!(settings.hide_env, ["A", "B"]);

    let unconfined = opened(&[(Flag, "sandbox", "off"), (Flag, "sandbox_readable", "/keys")]);
    let by_default = restarted(&unconfined, &offer("clone", &[]));
    assert!(by_default.settings().sandbox.is_on() && by_default.settings().sandbox_readable.is_empty());

    // The run's own isolation comes along, unless a flag here says otherwise.
    let confined = opened(&[(Flag, "sandbox", "on")]);
    assert!(
        restarted(&confined, &offer("clone", &[(UserFile, "sandbox", "off")])).settings().sandbox.is_on()
    );
    assert!(!restarted(&confined, &offer("clone", &[(Flag, "sandbox", "off")])).settings().sandbox.is_on());
}

#[test]
fn a_variable_that_both_machines_have_still_confines_a_fetched_run() {
    let variable = (Environment, "sandbox", "on");
    assert!(
        restarted(&opened(&[variable, (Flag, "sandbox", "off")]), &offer("clone", &[variable]))
            .settings()
            .sandbox
            .is_on()
    );
}

#[test]
fn an_objective_takes_the_controllers_agent_and_isolation_but_keeps_its_own_budget() {
    let controller = opened(&[
        (Flag, "agent_cmd", "mine"),
        (Flag, "sandbox", "on"),
        (Flag, "protect", "a"),
        (Flag, "max_cost", "5"),
    ]);
    let objective =
        opened(&[(ProjectFile, "agent", "codex"), (Flag, "sandbox", "off"), (Flag, "protect", "b")])
            .inheriting(&controller);
    assert_eq!(Agents::of(&objective, &[]).worker.to_string(), "`mine`");
    assert!(objective.settings().sandbox.is_on() && objective.settings().max_cost.is_none());
    assert_eq!(objective.protected(), ["b", "a"]);
    assert_eq!(objective.inheriting(&controller).values().changes_since(objective.values()), []);

    let own_agent = opened(&[(Flag, "agent", "claude")]).inheriting(&controller);
    assert_eq!(Agents::of(&own_agent, &[]).worker.to_string(), "claude");
}

#[test]
fn a_settings_file_that_a_fetched_run_may_have_brought_loosens_nothing() {
    let brought = [(ProjectFile, "keep_env", "API_KEY"), (ProjectFile, "sandbox", "off")];
    let in_clone = offer("clone", &[(UserFile, "sandbox", "on"), brought[0], brought[1]]);
    let mut terms = opened(&brought);
    for _ in 0..2 {
        terms = restarted(&terms, &in_clone);
        assert!(terms.settings().sandbox.is_on() && terms.settings().keep_env.is_empty());
    }
    let committed = [("keep_env".into(), in_clone.strongest("keep_env").unwrap().clone())].into();
    assert_eq!(restarted(&terms, &Offer { committed, ..in_clone }).settings().keep_env.len(), 1);
}

#[test]
fn a_list_differs_from_a_text_that_is_split_at_the_same_comma() {
    let mut corrected = offer("home", &[(ProjectFile, "protect", "")]);
    corrected.values.get_mut("protect").unwrap()[0].value = RawValue::List(vec!["a,b.csv".into()]);
    let terms = restarted(&opened(&[(ProjectFile, "protect", "a,b.csv")]), &corrected);
    assert_eq!(terms.settings().protect.len(), 1);
}

#[test]
fn another_agent_gets_the_model_of_this_start_and_not_the_last_agents() {
    let in_file = (ProjectFile, "model", "from-file");
    let first = opened(&[in_file, (Flag, "model", "old"), (Flag, "agent", "codex")]);
    let terms = restarted(&first, &offer("home", &[in_file, (Flag, "agent", "claude")]));
    assert_eq!(terms.settings().model.as_deref(), Some("from-file"));
}
