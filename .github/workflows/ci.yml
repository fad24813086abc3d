name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/perfsheriff-tidy
          key: ci-${{ github.sha }}
          restore-keys: ci-
      # As root, since one test runs a fork's code under another account.
      - run: sudo env HOME="$HOME" .ci/run

  # A comment's job may read the cache but not write it, so commands.yml finds its programs there
  # only if another job has built them from the same sources.
  programs:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/perfsheriff
        with:
          install-only: true

  # The runner of `ci` has no CUDA Toolkit. This one has no GPU either: it compiles and links.
  cuda:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.0-cudnn-devel-ubuntu24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install --yes --no-install-recommends cmake libbenchmark-dev
      - run: cmake -S kernels -B build -DPERFSHERIFF_WERROR=ON
      - run: cmake --build build --parallel "$(nproc)"
      - name: No CUDA library was left out
        run: |
          build/bin/perfsheriff-kernels --suite=gpu >skipped.txt
          ! grep "built without" skipped.txt
