# PyTorch's releases for the CPU, from conda-forge. It needs micromamba, and compiles nothing.
#
#   perfsheriff bisect --config examples/pytorch/releases.yaml --good 2.0.0 --bad 2.1.2 --issue
state_dir: ../../.perfsheriff/pytorch-releases # So that the installs stay out of examples/.
project:
  name: pytorch-releases
nightly:
  source: command
  list: printf '%s\n' 2.0.0 2.1.0 2.1.2
  # One Python and one BLAS for all, so that PyTorch is what differs.
  install: >
    micromamba create --yes --quiet --prefix "$PERFSHERIFF_PREFIX"
    --override-channels --channel conda-forge
    "pytorch-cpu=$PERFSHERIFF_VERSION=cpu_generic*" python=3.11 'numpy<2'
  commit: python -c 'import torch; print(torch.version.git_version)'
suites:
  - name: models
    run: python "$PERFSHERIFF_CONFIG_DIR/bench.py"
    profile: python "$PERFSHERIFF_CONFIG_DIR/bench.py" --trace "$PERFSHERIFF_OUTPUT"
    # No `precision: [fp32, amp]`: many CPUs only emulate bfloat16.
    matrix:
      mode: [eval, train]
      deterministic: ["off", "on"]
    env: {OMP_NUM_THREADS: "1"}
    cores: 1
threshold: 10%
bisect: {budget: 15m}
report: {budget: 5m}
