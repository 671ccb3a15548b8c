# Steps that `dist generate` puts before each build of workflows/release.yml.
- name: Check that the installers will point at this repository
  shell: bash
  run: |
    line="repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""
    grep -qixF "$line" Cargo.toml || { echo "::error::Cargo.toml needs $line"; exit 1; }
- name: Install Rust
  shell: bash
  run: |
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    rustup toolchain install "$version" --profile minimal
    echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"
