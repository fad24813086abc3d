# shellcheck shell=bash disable=SC2034  # The scripts that source this file use the lists.
#
# What perfsheriff needs, by its names in Debian 12 and Ubuntu 24.04. PACKAGE:PROGRAM is also
# satisfied by that program on PATH, however it was installed.

build_packages=(
  ca-certificates ccache:ccache cmake:cmake g++:g++ git:git make:make ninja-build:ninja
  pkg-config:pkg-config
  libcmark-gfm-dev libcmark-gfm-extensions-dev
  libarchive-dev libbenchmark-dev libboost-math-dev libcli11-dev libcpp-httplib-dev libfmt-dev
  libgit2-dev libhwloc-dev libicu-dev libjs-chart.js libkainjow-mustache-dev libpugixml-dev
  libspdlog-dev libsqlite3-dev libsqlitecpp-dev libssl-dev libyaml-cpp-dev nlohmann-json3-dev
  libcurl4-openssl-dev zlib1g-dev
)

test_packages=(
  curl:curl libgmock-dev libgtest-dev librapidcheck-dev python3:python3
)

# For `scripts/test --all`: optional libraries, and programs without which a test is skipped.
optional_packages=(
  cargo:cargo
  chromium-driver:chromedriver
  cmark-gfm:cmark-gfm
  dpkg-dev
  file:file
  linux-perf:perf
  lld:ld.lld
  golang-go:go
  hyperfine:hyperfine
  libdnnl-dev
  mold:mold
  munge
  python3-pip
  python3-pytest-benchmark
  python3-venv
  slurm-client
  slurmctld
  slurmd
)

sanitizer_packages=(
  clang-19:clang++-19 libclang-rt-19-dev libomp-19-dev llvm-19 mold:mold
)

lint_packages=(
  clang-format-19:clang-format-19 python3-venv shellcheck:shellcheck
)

is_installed() {
  [[ $1 == *:* ]] && command -v "${1#*:}" >/dev/null && return
  [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "${1%:*}" 2>/dev/null) =~ (^| )installed ]]
}

# apt-get, once nobody else holds its locks. Its own option waits for only one of them.
apt_get() {
  local as_root=() output deadline=$((SECONDS + 600))
  ((EUID == 0)) || as_root=(sudo)
  until output=$("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive LC_ALL=C \
    apt-get --yes --quiet -o DPkg::Lock::Timeout=10 "$@" 2>&1); do
    if [[ $output != *"Could not get lock"* ]] || ((SECONDS > deadline)); then
      echo "$output" >&2
      return 1
    fi
    echo "Waiting for another package manager to finish"
    sleep 5
  done
}

install_missing() {
  local entry missing=()
  for entry; do
    is_installed "$entry" || missing+=("${entry%:*}")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Assuming that you have the equivalents of: ${missing[*]}" >&2
  elif ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo here. If what follows fails, run as root:" >&2
    echo "  apt-get install ${missing[*]}" >&2
  else
    echo "Installing with apt-get: ${missing[*]}"
    # One unreachable source fails an update, but the others may still hold all that we need.
    apt_get update || echo "Going on with the package lists that apt has" >&2
    apt_get install --no-install-recommends "${missing[@]}" 2>/dev/null && return
    # One name that this distribution lacks must not cost all the others.
    for entry in "${missing[@]}"; do
      apt_get install --no-install-recommends "$entry" ||
        echo "$entry could not be installed. If what follows fails, that is why." >&2
    done
  fi
}

# NVIDIA's disassemblers, which some CUDA toolkits lack and Debian does not package by themselves.
# They come from NVIDIA's Python packages, and are linked into /usr/local/bin.
install_cuda_disassemblers() {
  local tool missing=() as_root=() home=/usr/local/lib/perfsheriff-cuda-tools
  command -v nvcc >/dev/null || return 0
  for tool in cuobjdump nvdisasm; do
    command -v $tool >/dev/null || missing+=("$tool")
  done
  ((EUID == 0)) || as_root=(sudo)
  for tool in "${missing[@]}"; do
    echo "Installing $tool into $home"
    if "${as_root[@]}" python3 -m pip install --quiet --disable-pip-version-check --upgrade \
      --only-binary=:all: --target "$home/$tool" "nvidia-cuda-$tool==13.5.76"; then
      "${as_root[@]}" ln -sf "$home/$tool/nvidia/cu13/bin/$tool" /usr/local/bin/
    else
      echo "$tool could not be installed, so the tests that need it are skipped." >&2
    fi
  done
}
