//! A check sees the workspace's files and never the checkout's, and what works in the checkout works there.

use crate::support::*;

/// The first worker breaks `file`, and the second mends it.
fn break_and_mend(project: &Project, file: &str, broken: &str) {
    project.on(
        "work",
        &format!("if [ -e A.txt ]; then git checkout HEAD -- {file}; else touch A.txt; {broken}; fi"),
    );
}

#[test]
fn the_checkouts_programs_on_the_path_are_the_workspaces() {
    for broken in ["echo 'exit 1' > bin/tool", "rm bin/tool"] {
        under_each_backend(|project| {
            project.sh(
                "mkdir bin; echo 'exit 0' > bin/tool; chmod +x bin/tool; git add bin; git commit -qm Tool",
            );
            break_and_mend(project, "bin", broken);
            project.once_with(&[("PATH", "$TEST/my project/bin:$TEST/bin")], &["--verify", "tool"]).code(0);
            assert_eq!(project.roles_called(), "plan work work review", "{broken}");
        });
    }
}

#[test]
fn a_link_a_variable_or_a_full_path_leads_to_the_workspace_on_a_node_too() {
    for check in ["tool", "sh \"$PROJECT\"/tool", "sh 'ROOT/tool'"] {
        for runner in ["local", "env"] {
            under_each_backend(|project| {
                project.sh(r#"echo 'exit 0' > tool; chmod +x tool; git add tool; git commit -qm Tool; ln -s "$PROJECT/tool" $TEST/bin/tool"#);
                break_and_mend(project, "tool", "echo 'exit 1' > tool");
                project
                    .once(&["--verify", &check.replace("ROOT", project.path()), "--runner", runner])
                    .code(0);
                assert_eq!(project.roles_called(), "plan work work review", "{check} {runner}");
            });
        }
    }
}

#[test]
fn a_package_that_is_installed_from_the_checkout_is_the_workspaces() {
    let editable = r#"echo "$PROJECT/src" > $SITE/product.pth"#;
    let copied = r#"cp -r src/product $SITE; mkdir $SITE/product-1.dist-info; cd $SITE/product-1.dist-info
        echo product/__init__.py,, > RECORD; echo "{\"url\": \"file://${PROJECT// /%20}\", \"dir_info\": {}}" > direct_url.json"#;
    for (install, broken) in
        [(editable, "echo 'works = False' > src/product/__init__.py"), (copied, "rm -r src/product")]
    {
        under_each_backend(|project| {
            project.link_python();
            project.write("src/product/__init__.py", "works = True\n");
            project.sh(&format!(
                r#"printf '.venv\n__pycache__\n' > .gitignore; git add src .gitignore; git commit -qm Product
                python3 -m venv --without-pip .venv; SITE=$PROJECT/$(echo .venv/lib/*/site-packages); ln -s "$SITE" $TEST/site; SITE=$TEST/site
                printf '#!/bin/sh\n"exec" "%s" "$0"\nfrom product import works\nassert works\n' "$PROJECT/.venv/bin/python" > .venv/bin/runner
                chmod +x .venv/bin/runner; {install}"#
            ));
            let before = project.sh("find .venv");
            break_and_mend(project, "src", broken);
            let variables =
                [("PATH", "$TEST/my project/.venv/bin:$TEST/bin"), ("VIRTUAL_ENV", "$TEST/my project/.venv")];
            let setup = r#"python -c 'import site; open(site.getsitepackages()[0] + "/added.py", "w")'"#;
            project
                .once_with(&variables, &["--setup", setup, "--verify", "runner; python -c 'import added'"])
                .code(0);
            assert_eq!(project.roles_called(), "plan work work review", "{broken}");
            assert_eq!(project.sh("find .venv"), before);
        });
    }
}

#[test]
fn remotes_and_folders_beside_the_checkout_are_there_to_read() {
    under_each_backend(|project| {
        project.write("Makefile", "include ../sibling/rules.mk\n");
        project.sh(r#"mkdir ../sibling ../other; echo all: | tee ../sibling/rules.mk > ../other/file; git add Makefile; git commit -qm Make
            git clone -q --bare . $TEST/out/origin; git remote add origin $TEST/out/origin; git fetch -q; git remote set-head origin main; git branch -qu origin/main"#);
        project
            .on("work", "rm ../sibling/rules.mk; git push origin HEAD:pushed; cp ../sibling/rules.mk A.txt");
        let check = r#"mkdir -p ../build; git diff --check origin/HEAD @{u}; test "$(git remote get-url origin)" = $TEST/out/origin
            cat $(sed 's/include //' Makefile) ../other/file; test "$MISE_TRUSTED_CONFIG_PATHS" = "$PWD""#;
        project.once(&["--verify", check]).code(0);
        assert_eq!(
            (project.read("A.txt"), project.sh("git -C $TEST/out/origin branch")),
            ("all:\n".into(), "* main".into())
        );
    });
}

#[test]
fn nothing_opens_an_editor_or_a_prompt() {
    let project = Project::with_tasks(&["A"]);
    project.install("opener", "touch $TEST/opened");
    project.sh("git config --global core.editor opener; git config --global core.askpass opener; echo 'export GIT_EDITOR=opener; PATH=$TEST/bin' > ~/.bash_profile");
    let script = "git commit --allow-empty >&2 || true; echo url=https://forge.invalid | git credential fill >&2 || true";
    project.on("work", &format!("{script}; $EDITOR; touch A.txt; finish"));
    let mut looper = project.looper(&["--once", "--login-shell", "on", "--verify", script]);
    Running::start(looper.envs(["EDITOR", "VISUAL", "GIT_ASKPASS"].map(|name| (name, "opener"))))
        .wait()
        .code(0);
    assert!(!project.has_mark("opened"));
}
