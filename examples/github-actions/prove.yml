# Makes Looper's proof for each pull request: do the old tests accept the new code, and do the new tests
# reject the old? It calls no agent and needs no secret. It fails if the change would need approval.
#
# Copy this to .github/workflows/, put your own check in the last step, and in the repository's settings
# set the variable LOOPER_REPOSITORY to the git URL of Looper, and LOOPER_VERSION to a tag of it.
name: Proof

on: pull_request

permissions:
  contents: read

concurrency:
  group: proof-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  prove:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install Looper
        working-directory: ${{ runner.temp }}
        env:
          REPOSITORY: ${{ vars.LOOPER_REPOSITORY }}
          VERSION: ${{ vars.LOOPER_VERSION }}
        run: |
          git clone --depth 1 --branch "$VERSION" -- "$REPOSITORY" looper-source
          rustup toolchain install 1.95 --profile minimal
          RUSTUP_TOOLCHAIN=1.95 looper-source/scripts/install
          echo "$HOME/.local/bin" >>"$GITHUB_PATH"

      - name: Prove
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
          # Named here, since a pull request can change looper.toml.
          CHECK: make test
        run: |
          looper prove "$BASE..$HEAD" --check "$CHECK"
