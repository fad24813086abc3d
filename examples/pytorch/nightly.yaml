# PyTorch's nightly wheels on one GPU. A change is narrowed to two nightlies, which costs no compile,
# and then to a commit. Without `project.build`, the answer is the two and the commits between them.
project:
  repo: https://github.com/pytorch/pytorch.git
  venv: true
  build: |
    pip install --requirement requirements.txt
    pip install --no-build-isolation .
  build_timeout: 6h
  cache_size: 300GB
nightly:
  source: pip
  index_url: https://HOST/whl/nightly/cu132 # As on PyTorch's install page, under "Preview".
  packages: [torch]
  local_tag: cu132
  # -I: in a checkout, the directory `torch` is not the installed package.
  commit: python -I -c 'import torch; print(torch.version.git_version)'
  poll: 1h
suites:
  - name: models
    run: python "$PERFSHERIFF_CONFIG_DIR/bench.py"
    profile: python "$PERFSHERIFF_CONFIG_DIR/bench.py" --trace "$PERFSHERIFF_OUTPUT"
    matrix:
      mode: [eval, train]
      precision: [fp32, amp]
      deterministic: ["off", "on"]
      explain_only: [{mode: train, precision: fp32}]
    cores: 4
    gpus: 1
bisect: {budget: 48h}
