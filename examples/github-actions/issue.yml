# Turns each issue with the label `looper` into a pull request, and answers reviews of it.
#
# Copy this to .github/workflows/, and in the repository's settings:
# - set the variable LOOPER_REPOSITORY to the git URL of Looper, and LOOPER_VERSION to a tag of it;
# - set the secret ANTHROPIC_API_KEY, or change the steps to another agent;
# - allow GitHub Actions to create pull requests.
#
# The run is kept under refs/looper/, where anyone who can read the repository can read it.
# What a job's own token pushes starts no other workflow. To have CI run on Looper's pull requests, give
# GH_TOKEN the token of an app or of a user instead.
name: Looper

on:
  issues:
    types: [labeled]
  issue_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  work:
    # This keeps strangers from starting jobs. Looper checks each person's write access itself.
    # An issue template can add a label in its author's name, so that case is looked at too.
    if: >-
      github.event_name == 'workflow_dispatch'
      || (github.event_name == 'issues'
        && github.event.label.name == 'looper'
        && (github.event.sender.id != github.event.issue.user.id
          || contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.issue.author_association)))
      || (github.event_name == 'issue_comment'
        && (github.event.issue.pull_request || contains(github.event.issue.labels.*.name, 'looper'))
        && !contains(github.event.comment.body, '<!-- looper:')
        && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association))
      || (github.event_name == 'pull_request_review'
        && github.event.pull_request.head.repo.full_name == github.repository
        && startsWith(github.event.pull_request.head.ref, 'looper/')
        && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.review.author_association))
    # One job at a time has the run. Each does all that is waiting, so none is missed if GitHub drops a queued one.
    concurrency:
      group: looper
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: write
      # For failed jobs and their logs.
      checks: read
      actions: read
    steps:
      - uses: actions/checkout@v5
        with:
          # Never a pull request's code, which a review would check out by default.
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false

      - name: Install Looper and an agent
        working-directory: ${{ runner.temp }}
        env:
          REPOSITORY: ${{ vars.LOOPER_REPOSITORY }}
          VERSION: ${{ vars.LOOPER_VERSION }}
        run: |
          git clone --depth 1 --branch "$VERSION" -- "$REPOSITORY" looper-source
          rustup toolchain install 1.95 --profile minimal
          RUSTUP_TOOLCHAIN=1.95 looper-source/scripts/install
          echo "$HOME/.local/bin" >>"$GITHUB_PATH"
          npm install --global @anthropic-ai/claude-code

      - name: Fetch the run
        id: fetch
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          journal=$(git ls-remote origin refs/looper/journal)
          if [ -n "$journal" ]; then looper pull origin; fi

      - name: Work
        # Less than the job's, so that the run is still saved.
        timeout-minutes: 150
        env:
          GH_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          code=0
          looper --label looper --once --yes --take-over --max-cost 5 --max-total-cost 100 || code=$?
          if [ "$code" -ne 2 ]; then exit "$code"; fi
          echo "::warning::Looper waits for an answer, or has reached a budget."

      - name: Save the run
        if: always() && steps.fetch.outcome == 'success'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git show-ref --quiet refs/looper/journal; then looper push origin --yes; fi
