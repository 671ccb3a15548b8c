//! GitHub and GitHub Enterprise.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::api::{Access, CombinedStatus, Forge, IssueEvent, JobFailure, NewPull, access_by_permission};
use super::client::{Answer, Client, encoded, if_visible};
use super::records::{CommentRecord, IssueRecord, Named, PullRecord, User, or_default};
use super::token::{Token, is_run_by_github};
use crate::model::{Comment, CommentId, CommitId, ForgeError, IssueNumber, Problem, RepositoryName, text};

const HEADERS: &[(&str, &str)] =
    &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")];

pub struct GitHub {
    client: Client,
    graphql_url: String,
}

#[derive(Deserialize)]
struct Event {
    id: Option<u64>,
    event: String,
    #[serde(default, deserialize_with = "or_default")]
    actor: User,
    created_at: Option<Timestamp>,
    label: Option<Named>,
}

#[derive(Deserialize)]
struct Review {
    state: String,
    #[serde(flatten)]
    summary: CommentRecord,
}

#[derive(Deserialize)]
struct LineComment {
    line: Option<u64>,
    original_line: Option<u64>,
    in_reply_to_id: Option<u64>,
    pull_request_review_id: Option<u64>,
    #[serde(flatten)]
    record: CommentRecord,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    app: Value,
}

impl GitHub {
    pub fn new(server: &Url, repository: RepositoryName, token: Token) -> Self {
        let (root, graphql_url) = api_urls(server);
        Self { client: Client::new(root, repository, Some(token), HEADERS), graphql_url }
    }

    /// `path` ends in `?` or `&`.
    fn pages<T: DeserializeOwned>(&self, path: String) -> Answer<Vec<T>> {
        self.client.pages(&self.client.url(format_args!("{path}per_page=100")))
    }

    fn list<T: DeserializeOwned>(&self, path: String) -> Answer<Vec<T>> {
        Ok(self.pages::<Vec<T>>(path)?.into_iter().flatten().collect())
    }

    /// GraphQL reports its errors with the status 200.
    fn graphql(&self, query: &str, variables: Value) -> Answer<Value> {
        let mut reply: Value =
            self.client.post(&self.graphql_url, json!({"query": query, "variables": variables}))?;
        let error = &reply["errors"][0];
        let cause =
            format!("GitHub answers: {}", text::headline(error["message"].as_str().unwrap_or_default()));
        match error["type"].as_str() {
            _ if error.is_null() => Ok(reply.get_mut("data").map(Value::take).unwrap_or_default()),
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES" | "NOT_FOUND") => Err(ForgeError::Refused {
                problem: Problem::new(
                    cause,
                    "The token has to be allowed to write contents and pull requests.",
                ),
                status: Some(403),
            }),
            _ => Err(ForgeError::outage(cause)),
        }
    }
}

/// The root of the REST API, and GraphQL's endpoint.
fn api_urls(server: &Url) -> (String, String) {
    match server.host_str().filter(|_| is_run_by_github(server)) {
        Some(host) => (format!("https://api.{host}"), format!("https://api.{host}/graphql")),
        None => {
            let base = server.as_str().trim_end_matches('/');
            (format!("{base}/api/v3"), format!("{base}/api/graphql"))
        }
    }
}

impl Forge for GitHub {
    fn client(&self) -> &Client {
        &self.client
    }

    fn access_of(&self, login: &str) -> Answer<Access> {
        access_by_permission(&self.client, login)
    }

    fn issues_with(&self, label: &str) -> Answer<Vec<IssueRecord>> {
        self.list(format!("issues?labels={}&state=open&", encoded(label)))
    }

    fn events_of(&self, issue: IssueNumber, label: &str) -> Answer<Vec<IssueEvent>> {
        let event = |event: Event| match event.event.as_str() {
            "labeled" if event.label?.is(label) => {
                Some(IssueEvent::Labelled { id: event.id?, by: event.actor.login, at: event.created_at? })
            }
            "renamed" => Some(IssueEvent::Renamed),
            _ => None,
        };
        Ok(self.list(format!("issues/{}/events?", issue.0))?.into_iter().filter_map(event).collect())
    }

    fn was_edited_since(&self, issue: IssueNumber, time: Timestamp) -> Answer<Option<bool>> {
        const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
                             repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }";
        let (owner, name) = self.client.repository.as_ref().split_once('/').unwrap_or_default();
        let found = if_visible(self.graphql(QUERY, json!({"owner": owner, "name": name, "number": issue})))?;
        let edited = found.as_ref().and_then(|data| data.pointer("/repository/issue/lastEditedAt"));
        let edited = edited.and_then(|edited| Option::<Timestamp>::deserialize(edited).ok());
        Ok(edited.map(|edited| edited.is_some_and(|edited| edited >= time)))
    }

    fn comment_records(&self, number: IssueNumber) -> Answer<Vec<CommentRecord>> {
        self.list(format!("issues/{}/comments?", number.0))
    }

    fn pulls_from(&self, repository: &RepositoryName, branch: &str) -> Answer<Vec<PullRecord>> {
        self.list(format!("pulls?head={}&state=all&", encoded(&format!("{}:{branch}", repository.owner()))))
    }

    fn open_pull(&self, pull: &NewPull) -> Answer<PullRecord> {
        let NewPull { base, title, body, is_draft, .. } = pull;
        let head = pull.head(&self.client);
        let open = |is_draft: bool| {
            let fields = json!({"head": head, "base": base, "title": title, "body": body, "draft": is_draft});
            self.client.post(&self.client.url("pulls"), fields)
        };
        match open(*is_draft) {
            // Not every plan has drafts in private repositories. The body still says what is left.
            Err(error) if *is_draft && error.status() == Some(422) => open(false),
            opened => opened,
        }
    }

    fn mark_ready(&self, pull: &PullRecord) -> Answer<()> {
        const QUERY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";
        if pull.draft { self.graphql(QUERY, json!({"id": pull.node_id})).map(drop) } else { Ok(()) }
    }

    fn review_comments(&self, pull: IssueNumber) -> Answer<Vec<Comment>> {
        // The comments come first, so that the review of each is in the second list.
        let on_lines: Vec<LineComment> = self.list(format!("pulls/{}/comments?", pull.0))?;
        let reviews: Vec<Review> = self.list(format!("pulls/{}/reviews?", pull.0))?;
        let is_pending =
            |id| reviews.iter().any(|review| Some(review.summary.id) == id && review.state == "PENDING");
        let on_lines = on_lines.into_iter().filter(|comment| !is_pending(comment.pull_request_review_id));
        let mut comments = Vec::from_iter(on_lines.map(|comment| {
            let thread = comment.in_reply_to_id.unwrap_or(comment.record.id);
            comment.record.into_comment(CommentId::Line, comment.line.or(comment.original_line), Some(thread))
        }));
        let asking =
            reviews.into_iter().filter(|review| ["CHANGES_REQUESTED", "COMMENTED"].contains(&&*review.state));
        comments.extend(asking.map(|review| review.summary.into_comment(CommentId::Review, None, None)));
        Ok(comments)
    }

    fn reply_in_thread(&self, pull: IssueNumber, to: &Comment, text: &str) -> Answer<bool> {
        let Some(thread) = to.thread else { return Ok(false) };
        let url = self.client.url(format_args!("pulls/{}/comments/{thread}/replies", pull.0));
        match self.client.post::<IgnoredAny>(&url, json!({"body": text})) {
            // The comment is deleted, or the token's user has begun a review of their own.
            Err(error) if matches!(error.status(), Some(404 | 422)) => Ok(false),
            posted => posted.map(|_| true),
        }
    }

    fn failed_jobs(&self, commit: &CommitId) -> Answer<Vec<JobFailure>> {
        let statuses = if_visible(self.pages::<CombinedStatus>(format!("commits/{commit}/status?")))?;
        let statuses = statuses.into_iter().flatten().flat_map(|page| page.statuses);
        let runs = if_visible(self.pages::<CheckRuns>(format!("commits/{commit}/check-runs?")))?;
        let runs = runs.into_iter().flatten().flat_map(|page| page.check_runs);
        let failed = runs.filter(|run| matches!(run.conclusion.as_deref(), Some("failure" | "timed_out")));
        let failed = failed.map(|run| {
            let parts = ["title", "summary", "text"].into_iter().filter_map(|part| run.output[part].as_str());
            // A job of GitHub Actions has the id of its check run.
            let job = (run.app["slug"] == "github-actions").then_some(run.id);
            JobFailure { name: run.name.clone(), description: parts.collect::<Vec<_>>().join("\n"), job }
        });
        Ok(statuses
            .filter(|status| status.has_failed())
            .map(|status| status.into_failure(None))
            .chain(failed)
            .collect())
    }
}

#[test]
fn each_kind_of_github_has_its_api_in_its_own_place() {
    for (server, root, graphql) in [
        ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        (
            "https://git.example.org:8443",
            "https://git.example.org:8443/api/v3",
            "https://git.example.org:8443/api/graphql",
        ),
    ] {
        assert_eq!(api_urls(&server.parse().unwrap()), (root.to_owned(), graphql.to_owned()));
    }
}
