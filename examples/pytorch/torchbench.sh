#!/usr/bin/env bash
# torchbench.sh install|run, in a build's environment. All builds share one checkout of TorchBench,
# which holds the models' data and is never updated, so the benchmark cannot be what changed.
set -euo pipefail

models=(resnet50 BERT_pytorch pytorch_unet)
checkout=$PERFSHERIFF_CACHE/torchbench

case ${1-} in
  install)
    [ -d "$checkout" ] || git clone --depth 1 https://github.com/pytorch/benchmark.git "$checkout"
    # The models' own requirements are not on the nightly index.
    env -u PIP_INDEX_URL python "$checkout/install.py" "${models[@]}"
    ;;
  run)
    cd "$checkout"
    IFS=,
    python run_benchmark.py torch-nightly -d cuda -t eval,train -m "${models[*]}" \
      --output "$PERFSHERIFF_OUTPUT"
    ;;
  *)
    echo "usage: $0 install|run" >&2
    exit 2
    ;;
esac
