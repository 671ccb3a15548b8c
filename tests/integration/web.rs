//! The web dashboard's server. `tests/web` has its page.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Project, Running, assert_has, task, task_with, wait_until};

struct Client {
    host: String,
    secret: String,
    home: String,
    cookie: String,
}

impl Client {
    fn of(printed: &str) -> Self {
        let address = printed.split_once("http://").unwrap().1.split_whitespace().next().unwrap();
        let (host, secret) = address.split_once("/?secret=").unwrap();
        let mut client =
            Self { host: host.into(), secret: secret.into(), home: String::new(), cookie: String::new() };
        let (_, welcome) = client.raw(&format!("GET /?secret={secret}"), &format!("Host: {host}"), "");
        let header =
            |name: &str| welcome.lines().find_map(|line| line.strip_prefix(name)).unwrap().to_owned();
        let (home, cookie) = (header("location: "), header("set-cookie: "));
        assert!(cookie.contains(&format!("Path={home}; HttpOnly")) && !welcome.contains(secret), "{welcome}");
        (client.home, client.cookie) = (home, cookie.split(';').next().unwrap().into());
        client
    }

    fn served_by(looper: &Running) -> Self {
        wait_until("the address", || looper.printed().contains("secret="));
        Self::of(&looper.printed())
    }

    fn connect(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
        let _ = stream.write_all(request.as_bytes());
        stream
    }

    fn raw(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let mut reply = String::new();
        let request = format!(
            "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let _ = self.connect(&request).read_to_string(&mut reply);
        (reply.split(' ').nth(1).unwrap_or("0").parse().unwrap(), reply)
    }

    fn headers(&self) -> String {
        format!(
            "Host: {0}\r\nOrigin: http://{0}\r\nCookie: {1}\r\nContent-Type: application/json",
            self.host, self.cookie
        )
    }

    fn get(&self, path: &str) -> Value {
        let (_, reply) = self.raw(&format!("GET {}api/{path}", self.home), &self.headers(), "");
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).expect(&reply)
    }

    fn order(&self, order: Value) -> (u16, String) {
        self.raw(&format!("POST {}api/order", self.home), &self.headers(), &order.to_string())
    }

    /// The files that a change has, each with its added and removed lines.
    fn files(&self, range: &Value) -> Vec<String> {
        let given = range
            .as_object()
            .unwrap()
            .iter()
            .filter_map(|(name, id)| Some(format!("{name}={}", id.as_str()?)));
        let files = self.get(&format!("files?{}", given.collect::<Vec<_>>().join("&")));
        let describe = |file: &Value| {
            format!("{} +{} -{}", file["path"].as_str().unwrap(), file["added"], file["removed"])
        };
        files.as_array().unwrap().iter().map(describe).collect()
    }
}

#[test]
fn without_the_secret_there_is_nothing_and_with_it_only_this_site_is_served() {
    let project = Project::with_tasks(&["A"]);
    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let (headers, order, pause) =
        (client.headers(), format!("POST {}api/order", client.home), r#"{"kind": "pause"}"#);
    for line in [
        "GET /",
        "GET /?secret=",
        "GET /?secret=wrong",
        &format!("GET {}", client.home),
        &format!("GET {}api/order", client.home),
        &order,
    ] {
        let (code, reply) = client.raw(line, &headers.replace(&client.cookie, "looper=0"), pause);
        assert!(code == 404 && reply.ends_with("\r\n\r\n") && !reply.contains("allow"), "{line}: {reply}");
    }
    let port = client.host.split_once(':').unwrap().1;
    for (changed, code) in [
        (headers.replace("127.0.0.1", "127.0.0.1.example"), 403),
        (headers.replace(&format!("http://127.0.0.1:{port}"), "http://127.0.0.1:1"), 403),
        (headers.replace(&format!("http://127.0.0.1:{port}"), "null"), 403),
        (headers.replace("application/json", "text/plain"), 415),
    ] {
        assert_eq!(client.raw(&order, &changed, pause).0, code, "{changed}");
    }
    assert_eq!(client.raw(&order.replace("POST", "GET"), &headers, pause).0, 405);
    assert_eq!(client.order(json!({"kind": "note", "text": "x".repeat(263_000)})).0, 413);
    assert_eq!(client.order(json!({"kind": "do", "text": "x"})).0, 422);
    assert_eq!(project.sh("git for-each-ref refs/looper"), "");

    let (code, page) =
        client.raw(&format!("GET {}", client.home), &headers.replace(&client.host, "localhost:9"), "");
    assert!(code == 200 && page.contains("content-security-policy: default-src 'none'; script-src 'self'"));
    assert_eq!(client.order(json!({"kind": "add", "title": "More", "details": "", "priority": 1})).0, 200);
    assert_eq!(project.statuses().len(), 2);
    looper.end_with(nix::sys::signal::Signal::SIGINT).code(130);
}

#[test]
fn a_slow_client_is_dropped_and_read_only_takes_no_order() {
    let project = Project::with_tasks(&["A"]);
    let looper = project.start(&["web", "--read-only"]);
    let client = Client::served_by(&looper);
    let mut slow = client.connect("GET / HTTP/1.1\r\nHo");
    assert_eq!(client.order(json!({"kind": "pause"})).0, 403);
    slow.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(client.get("overview")["read_only"], true);
}

#[test]
fn a_detached_run_tells_its_secret_to_nobody_but_its_starter() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "env; env > A.txt; finish");
    let mut start = project.looper(&["start", "--verbose", "--log", "../log"]);
    let client = Client::of(
        &Running::start(start.env("LOOPER_WEB_UI", "opensesameifyouplease")).wait().code(0).stdout,
    );
    project.run(&["wait"]).code(0);
    assert_eq!(
        (client.secret.as_str(), client.order(json!({"kind": "stop", "now": false})).0),
        ("opensesameifyouplease", 200)
    );
    project.run(&["wait"]).code(0);
    assert!(
        !(project.all_in_git() + &project.sh("cat ../log ~/.cache/looper/*/controller.log"))
            .contains("opensesame")
    );
    project.run(&["--web-ui", "to-do.json"]).code(1).says("put --web-ui last");
}

#[test]
fn a_log_is_read_from_any_offset_and_orders_name_the_task_as_it_was_shown() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"[ $CALL = 2 ] || { echo one; echo two; await_mark never; }; touch A.txt; echo '{"status": "blocked", "blockers": ["Why?"]}'"#);
    let looper = project.start(&["--web-ui"]);
    let client = Client::served_by(&looper);
    let running = || client.get("overview")["status"]["observation"]["operations"][0].clone();
    wait_until("its output", || running()["kind"] == "work" && running()["progress"] == "recent_output");
    let log = format!("operation={}&name=stdout.log", running()["id"].as_str().unwrap());
    let page = || client.get(&format!("page?{log}&from=4")).to_string();
    wait_until("its second line", || page().contains("two"));
    assert!(!page().contains("one"), "{}", page());
    assert_has(
        &client.get(&format!("page?{}", log.replace("stdout.log", "../script.sh")))["cause"].to_string(),
        "no log",
    );

    assert_eq!(client.order(json!({"kind": "skip", "task": {"id": "A"}})).0, 200);
    project.await_state("blocked");
    assert_eq!(client.get("overview")["needs"][0]["offers"], json!(["answer", "requeue", "cancel"]));
    assert_eq!(client.get(&format!("page?{log}&before=4"))["lines"][0]["passages"][0]["text"], "one");
    let spans = client.get("timeline?hours=1")["lanes"][0]["spans"].clone();
    assert_eq!([&spans[0]["ending"], &spans[1]["ending"]], ["interrupted", "failed"]);
    assert_has(
        &client.order(json!({"kind": "cancel", "task": {"id": "A", "revision": "old"}})).1,
        "since you looked",
    );
    assert_eq!(client.order(json!({"kind": "cancel", "task": {"id": "A"}})).0, 200);
}

#[test]
fn a_short_secret_is_refused_and_guesses_are_limited_without_locking_an_open_page_out() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["web", "--secret", "opensesame"]).code(1).says("has 10 characters, and needs at least 16");
    project.run(&["--once", "--web-ui", "opensesame"]).code(1).says("needs at least 16");
    assert!(project.calls().is_empty());

    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let (host, page) = (format!("Host: {}", client.host), format!("GET {}", client.home));
    let (_, reply) = client.raw(&page, &client.headers(), "");
    let session = reply.lines().find_map(|line| line.strip_prefix("set-cookie: looper-session=")).unwrap();
    for guess in 0..20 {
        let image = format!("{host}\r\nSec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: image");
        assert_eq!(client.raw(&format!("GET /?secret=i{guess}"), &image, "").0, 403);
    }
    for guess in 0..5 {
        assert_eq!(client.raw(&format!("GET /?secret={guess}"), &host, "").0, 404);
        assert_eq!(client.raw(&page, &format!("{host}\r\nCookie: looper=c{guess}"), "").0, 404);
    }
    assert_eq!(client.raw(&format!("GET /?secret={}", client.secret), &host, "").0, 429);
    assert_eq!(client.raw(&page, &client.headers(), "").0, 429);
    assert_eq!(client.raw(&page, &format!("{host}\r\nCookie: looper-session={session}"), "").0, 200);
}

#[test]
fn a_repair_on_newer_work_shows_only_its_own_change() {
    let project = Project::with_tasks(&["A", "B"]);
    project.sh("echo start > shared.txt; git add .; git commit -qm Shared");
    project.on(
        "work",
        r#"case $TASK$CALL in
            A1) await_mark b; echo a > shared.txt; touch only-a.txt ;;
            B1) mark b; await_event 'A: the task is done'; echo b > shared.txt; echo 1 > only-b.txt ;;
            B2) printf 'a\nb\n' > shared.txt; echo 2 > later.txt ;;
        esac; finish"#,
    );
    project.once(&["--jobs", "2"]).code(0);
    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let calls = client.get("task?id=B")["calls"].clone();
    assert_eq!(client.files(&calls[0]["diff"]), ["only-b.txt +1 -0", "shared.txt +1 -1"]);
    assert_eq!(calls[1]["cause"]["message"], "merge conflict in shared.txt");
    assert_eq!(client.files(&calls[1]["diff"]), ["shared.txt +1 -0", "later.txt +1 -0"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a file name that is not UTF-8")]
fn a_diff_says_what_its_lines_cannot_show() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r"seq 50 > old.txt; printf 'a\nb\n' > ends.txt; touch run.sh; echo '*.txt -diff' > .gitattributes; git add .; git commit -qm Files");
    project.on("work", r#"mv old.txt $'new\t\xff.txt'; printf 'a\r\nb' > ends.txt; chmod +x run.sh; printf '\0' > z.bin; finish"#);
    project.once(&[]).code(0);
    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let range = &client.get("task?id=A")["changes"][0]["range"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let files = client.get(&format!("files?base={}&commit={}", text(&range["base"]), text(&range["commit"])));
    let patches = files.as_array().unwrap().iter().map(|file| {
        let sides = ["old", "new"]
            .map(|side| file[side].as_str().map(|own| format!("&{side}={own}")).unwrap_or_default());
        let patch = client.get(&format!("patch?from=0{}", sides.concat()));
        json!([file["path"], file["old_path"], patch["all_lines"], patch["remarks"]])
    });
    assert_eq!(
        patches.collect::<Value>(),
        json!([
            [
                "ends.txt",
                null,
                4,
                ["Its line endings differ.", "Only one of the two versions ends in a line break."]
            ],
            ["new\t\u{fffd}.txt", "old.txt", 0, []],
            ["run.sh", null, 0, ["It is an executable file now."]],
            ["z.bin", null, 0, ["It is binary, or too large to show. It had 0 B, and has 1 B."]],
        ])
    );
}

#[test]
fn a_search_finds_what_a_log_shows_and_nothing_that_is_masked() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"printf 'Gr\033[1mößE\n'; cat "$TEST/token"; mark printed; await_mark never"#);
    let token = format!("ghp_{}", "Ab3dE6".repeat(6));
    project.sh(&format!(r#"echo {token} > "$TEST/token""#));
    let looper = project.start(&["--web-ui"]);
    let client = Client::served_by(&looper);
    project.await_mark("printed");
    let running = || client.get("overview")["status"]["observation"]["operations"][0].clone();
    wait_until("its output", || running()["progress"] == "recent_output");
    let log = format!("page?operation={}&name=stdout.log", running()["id"].as_str().unwrap());
    let found = |words: &str| client.get(&format!("{log}{words}"))["lines"].as_array().unwrap().len();
    wait_until("both lines", || found("") == 2);
    assert_eq!((found("&find=GR%C3%96%C3%9Fe"), found("&find=Ab3dE6")), (1, 0));
}

#[test]
fn only_a_task_that_is_left_to_the_user_is_marked_as_done_and_its_dependant_then_runs() {
    let project = Project::new();
    project.set_tasks([
        task_with("A", json!({"title": "Operator: sign"})),
        task_with("B", json!({"depends_on": ["A"]})),
        task("C"),
    ]);
    let looper = project.start(&["--web-ui"]);
    let client = Client::served_by(&looper);
    project.await_state("blocked");
    assert_has(&client.order(json!({"kind": "mark_done", "task": {"id": "B"}})).1, "B is not left to you");
    assert_has(&client.order(json!({"kind": "mark_done", "task": {"id": "A"}})).1, "Marked A as done");
    project.await_state("complete");
    assert_eq!(project.count("work B"), 1);
}

#[test]
fn a_checklists_manual_task_is_ticked_with_the_boxes_under_it() {
    let project = Project::new();
    project.write("plan.md", "# Plan\n\n- [ ] Operator: sign the lease\n  - [ ] Find a pen\n- [ ] Move in\n");
    project.once(&["plan.md"]).code(2);
    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let id = &client.get("overview")["needs"][0]["item"]["task"];
    assert_eq!(client.order(json!({"kind": "mark_done", "task": {"id": id}})).0, 200);
    project.once(&["plan.md"]).code(0);
    assert_eq!(project.read("plan.md").matches("[x]").count(), 3, "{}", project.read("plan.md"));
}

#[test]
fn a_title_past_the_limit_goes_to_the_details_on_the_command_line() {
    let project = Project::with_tasks(&["A"]);
    let title = "Do this and that. ".repeat(20);
    project.run(&["add", &title, "--details", "Soon."]).code(0);
    let added = &project.task_file()["tasks"][1];
    assert!(added["title"].as_str().unwrap().len() < 80, "{added}");
    assert_eq!(added["details"], format!("{}\n\nSoon.", title.trim()));
}

#[test]
fn an_undo_or_a_landing_that_is_sent_again_touches_no_newer_work() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    let looper = project.start(&["web"]);
    let client = Client::served_by(&looper);
    let task = &client.get("task?id=A")["inspection"];
    let line = format!("POST {}api/order?run={}", client.home, task["run"].as_str().unwrap());
    let send = |request: &Value| client.raw(&line, &client.headers(), &request.to_string()).1;
    let preview: Value =
        serde_json::from_str(send(&json!({"kind": "preview_land"})).split_once("\r\n\r\n").unwrap().1)
            .unwrap();
    let undo = json!({"kind": "undo", "task": {"id": "A", "revision": task["revision"]}});
    assert_has(&send(&undo), "Undid A");
    assert_has(&send(&undo), "A is undone.");
    project.run(&["requeue", "A"]).code(0);
    project.run(&["add", "More"]).code(0);
    project.once(&[]).code(0);
    assert_has(&send(&undo), "since you looked");
    let head = project.sh("git rev-parse HEAD");
    assert_has(
        &send(&json!({"kind": "land", "squash": false, "message": "", "preview": preview})),
        "since you looked",
    );
    assert!(project.has("A.txt") && project.sh("git rev-parse HEAD") == head);
}
