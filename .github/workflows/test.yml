# The Rust tests and the installs, on Linux and on macOS.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install the oldest Rust that Looper supports
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"

      - name: Install the tests' tools on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap git-lfs jq shellcheck strace tmux
          # Ubuntu denies bubblewrap its namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # No newer Bash, since most users have only Apple's.
      - name: Install the tests' tools on macOS
        if: runner.os == 'macOS'
        run: brew install git-lfs jq shellcheck tmux

      - run: scripts/test

      - run: scripts/test-install
        if: ${{ !cancelled() }}
