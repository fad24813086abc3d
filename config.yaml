# perfsheriff watching its own kernels. From this directory:
#
#   build/bin/perfsheriff check
#   build/bin/perfsheriff serve
#
# docs/configuration.md describes every key. Paths start at this file.

project:
  repo: .                  # Or a URL. Only commits are measured, never the working tree.
  branch: main
  name: perfsheriff-main   # Tells this instance's issues from others' in the same tracker.
  build: |
    if nvidia-smi -L 2>/dev/null; then cuda=ON; else cuda=OFF; fi
    cmake -S kernels -B build -DPERFSHERIFF_CUDA=$cuda
    cmake --build build --parallel "$(nproc)"
  incremental: true        # A bisection moves an old checkout on, and compiles only what changed.
  cache_size: 5GB

nightly:
  poll: 10m
  # at: "02:00"            # Measure the tip once a day, UTC, instead of each new one.
  stale_after: 30d         # This long without a new commit opens an issue.

suites:
  - &cpu
    name: cpu
    run: >-
      build/bin/perfsheriff-kernels --suite="$KERNELS" --threads="$PERFSHERIFF_CORES"
      --precision="$PERFSHERIFF_AXIS_PRECISION" --deterministic="$PERFSHERIFF_AXIS_DETERMINISTIC"
      --benchmark_filter="$PERFSHERIFF_FILTER" --benchmark_format=json
    matrix:                # Four cells, so that an issue can say "only when deterministic=on".
      precision: [f32, f16]
      deterministic: ["off", "on"]
    env: {KERNELS: cpu, OMP_PROC_BIND: "true"}
    # A change in these files changes the benchmark, and is not blamed for a slowdown.
    sources: [kernels/catalog.cpp, kernels/harness.cpp, kernels/inputs.cpp]
    timeout: 10m

  - <<: *cpu               # The same, but for these keys.
    name: gpu
    env: {KERNELS: gpu}
    gpus: auto             # One if the machine has any. Without, its benchmarks are skipped.

threshold: 5%
rules:                     # Later matches win, key by key.
  - {tests: "*fill*", threshold: 10%}   # Fresh memory also measures the system's page faults.

testbeds:
  - name: local
    cores: auto            # All but one, which is left to the system.
    gpus: auto

report:
  labels: [performance]
  # cc: ["@LOGIN"]

# Without this block, issues stay in the store: `perfsheriff cases`, `perfsheriff show 1`.
# With it, set GITHUB_TOKEN.
# github:
#   repo: OWNER/NAME

server:
  listen: "127.0.0.1:8080"
