paths:
  .github/workflows/*.yml:
    # GitHub added the key in May 2026, after this version of actionlint.
    ignore: ['unexpected key "queue" for "concurrency" section']
