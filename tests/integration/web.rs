//! The web dashboard's server. `tests/web` has its page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Project, Running, assert_has, wait_until};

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

    /// The first line of a stream that starts so.
    fn first(&self, path: &str, last_id: &str, start: &str) -> String {
        let stream = self.connect(&format!(
            "GET {}api/{path} HTTP/1.1\r\n{}\r\nLast-Event-ID: {last_id}\r\n\r\n",
            self.home,
            self.headers()
        ));
        BufReader::new(stream).lines().map(Result::unwrap).find(|line| line.starts_with(start)).unwrap()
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
    let client = Client::of(&Running::start(start.env("LOOPER_WEB_UI", "opensesame")).wait().code(0).stdout);
    project.run(&["wait"]).code(0);
    assert_eq!(
        (client.secret.as_str(), client.order(json!({"kind": "stop", "now": false})).0),
        ("opensesame", 200)
    );
    project.run(&["wait"]).code(0);
    assert!(
        !(project.all_in_git() + &project.sh("cat ../log ~/.cache/looper/*/controller.log"))
            .contains("opensesame")
    );
    project.run(&["--web-ui", "to-do.json"]).code(1).says("put --web-ui last");
}

#[test]
fn streams_resume_from_the_last_id_and_orders_name_the_task_as_it_was_shown() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"[ $CALL = 2 ] || { echo one; echo two; await_mark never; }; touch A.txt; echo '{"status": "blocked", "blockers": ["Why?"]}'"#);
    let looper = project.start(&["--web-ui"]);
    let client = Client::served_by(&looper);
    let running = || client.get("overview")["status"]["observation"]["operations"][0].clone();
    wait_until("its output", || running()["kind"] == "work" && running()["progress"] == "recent_output");
    let log = format!("operation={}&name=stdout.log", running()["id"].as_str().unwrap());
    assert_eq!(client.first("events?after=1", "3", "id:"), "id: 4");
    let page = client.first(&format!("follow?{log}"), "4", "data: {");
    assert!(page.contains("two") && !page.contains("one"), "{page}");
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
