paths:
  # `dist` writes this file, and refuses to run if it has been edited. Both are remarks on style.
  .github/workflows/release.yml:
    ignore: [SC2086, SC2129]
