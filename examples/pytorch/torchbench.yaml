# TorchBench's own nightly benchmark, on the days for which all three wheels exist. To compile a
# commit, torchvision and torchaudio follow PyTorch by date.
project:
  repo: https://github.com/pytorch/pytorch.git
  venv: true
  companions:
    - {name: vision, repo: https://github.com/pytorch/vision.git, ref: by-date}
    - {name: audio, repo: https://github.com/pytorch/audio.git, ref: by-date}
  build: |
    pip install --requirement requirements.txt
    for source in . "$PERFSHERIFF_COMPANION_VISION" "$PERFSHERIFF_COMPANION_AUDIO"; do
      pip install --no-build-isolation "$source"
    done
    "$PERFSHERIFF_CONFIG_DIR/torchbench.sh" install
  build_timeout: 8h
  cache_size: 500GB
nightly:
  source: pip
  index_url: https://HOST/whl/nightly/cu132 # As on PyTorch's install page, under "Preview".
  packages: [torch, torchvision, torchaudio]
  local_tag: cu132
  install: |
    pip install $PERFSHERIFF_PACKAGES
    "$PERFSHERIFF_CONFIG_DIR/torchbench.sh" install
  commit: python -I -c 'import torch; print(torch.version.git_version)'
  poll: 1h
suites:
  - name: torch-nightly
    run: '"$PERFSHERIFF_CONFIG_DIR/torchbench.sh" run'
    gpus: 1
    timeout: 2h
threshold: 7%
bisect: {budget: 48h}
