// The well-known paths that the sandbox hides, makes read-only or makes writable by default, and
// the functions that find them on this machine. sandbox_policy.h turns them into a policy.
//
// In these patterns, "~" is a home directory, "$NAME" is a variable, and a last component that ends
// in "*" is a glob.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/files.h"
#include "core/base/names.h"
#include "core/model/build.h"
#include "core/process/sandbox.h"

namespace perfsheriff::sandbox {

constexpr auto kTemporaryDirectories =
    names("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/dev/hugepages");

// Hidden from commands.
constexpr auto kCredentials = names(
    "~/.ssh", "~/.gnupg", "~/.netrc", "~/.git-credentials", "~/.git-credential-cache", "~/.aws",
    "~/.azure", "~/.kube", "~/.docker", "~/.oci", "~/.gsutil", "~/.boto", "~/.s3cfg", "~/.pgpass",
    "~/.my.cnf", "~/.pypirc", "~/.vault-token", "~/.password-store", "~/.kaggle", "~/.huggingface",
    "~/.Xauthority", "~/.mozilla", "~/.terraform.d/credentials.tfrc.json", "~/.gem/credentials",
    "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.bash_history", "~/.zsh_history",
    "~/.local/share/keyrings", "~/.local/share/kwalletd", "~/.local/share/python_keyring",
    "~/.local/state/perfsheriff", "$XDG_STATE_HOME/perfsheriff", "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml", "$HF_HOME/token", "$HF_HOME/stored_tokens", "$HF_TOKEN_PATH",
    "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "$AZURE_CONFIG_DIR",
    "$GOOGLE_APPLICATION_CREDENTIALS", "$CLOUDSDK_CONFIG", "$DOCKER_CONFIG", "$GH_CONFIG_DIR",
    "$GNUPGHOME", "$KUBECONFIG", "$NETRC", "$CREDENTIALS_DIRECTORY",
    "$RUNNER_TEMP/git-credentials-*", "/etc/perfsheriff/secrets", "/run/secrets",
    "/run/credentials", "/tmp/krb5cc_*");
// Hidden below ~/.config and $XDG_CONFIG_HOME.
constexpr auto kConfigCredentials =
    names("gh", "hub", "glab-cli", "git/credentials", "gcloud", "rclone", "op", "sops", "doctl",
          "containers/auth.json", "pypoetry/auth.toml", "google-chrome", "chromium");
// Hidden below ~/.cache and $XDG_CACHE_HOME.
constexpr auto kCacheCredentials =
    names("perfsheriff", "git/credential", "huggingface/token", "huggingface/stored_tokens");
// Tools need these settings, so they are hidden only if they hold a credential.
constexpr auto kSettingsFiles =
    names("~/.gitconfig", "~/.config/git/config", "~/.npmrc", "~/.yarnrc.yml", "~/.condarc",
          "~/.m2/settings.xml", "~/.gradle/gradle.properties", "~/.pip/pip.conf",
          "~/.config/pip/pip.conf", "~/.config/uv/uv.toml", "~/.bashrc", "~/.bash_profile",
          "~/.profile", "~/.zshrc", "~/.zshenv");

// These tools fail on a file that exists but cannot be read. If the file is hidden, the variable
// points them to /dev/null.
constexpr auto kFileOverrides = std::to_array<std::pair<const char*, const char*>>({
    {"~/.gitconfig", "GIT_CONFIG_GLOBAL"},
    {"~/.config/git/config", "GIT_CONFIG_GLOBAL"},
    {"~/.cache/huggingface/token", "HF_TOKEN_PATH"},
    {"$HF_HOME/token", "HF_TOKEN_PATH"},
    {"~/.netrc", "NETRC"},
});

// Through these sockets, a command could start a program outside the sandbox, or sign with the
// account's keys.
constexpr auto kServiceSockets =
    names("$SSH_AUTH_SOCK", "/tmp/ssh-*", "/tmp/tmux-*", "/tmp/.X11-unix", "/run/screen",
          "/run/docker.sock", "/run/containerd", "/run/podman", "/run/libvirt", "/run/munge",
          "/run/incus", "/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket");
constexpr auto kRootSockets = names("/run/dbus", "/run/systemd/private", "/run/snapd.socket");
// Root needs no capability to write these, and some of them name a program that the kernel runs.
constexpr auto kKernelSettings =
    names("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus");

// Files that the account's shell or git executes. They stay read-only even if the home directory is
// writable, or if they lie in a writable cache.
constexpr auto kStartupFiles =
    names("~/.bashrc", "~/.bash_profile", "~/.profile", "~/.zshrc", "~/.zshenv", "~/.gitconfig",
          "~/.config", "~/.local/bin", "~/.cache/p10k-*", "~/.cache/zsh", "~/.cache/oh-my-zsh",
          "~/.cache/pre-commit", "~/.cache/pypoetry/virtualenvs", "~/.cache/nvim");

struct PackageCache {
  std::string_view path;
  std::string_view program;  // If this program is on PATH, a missing cache is created.
};

// Writable by commands. Never list a directory of programs or settings here, such as ~/.cargo/bin
// or ~/.gradle/init.d.
constexpr auto kPackageCaches = std::to_array<PackageCache>({
    {"~/.cache", "sh"},
    {"$CARGO_HOME/registry", "cargo"},
    {"$CARGO_HOME/git", "cargo"},
    {"$CARGO_HOME/.package-cache*", ""},
    {"$GOPATH/pkg", "go"},
    {"~/.npm", "npm"},
    {"~/.m2/repository", "mvn"},
    {"~/.m2/wrapper", ""},
    {"~/.nuget/packages", "dotnet"},
    {"~/.nv", "nvidia-smi"},
    {"~/.triton", "nvidia-smi"},
    {"~/.cupy", ""},
    {"~/.ccache", ""},
    {"~/.conan2/p", ""},
    {"~/.ivy2/cache", ""},
    {"~/.julia/compiled", ""},
    {"~/.local/share/pnpm/store", ""},
});
// Variables that relocate a cache. A missing directory is created.
constexpr auto kCacheVariables =
    names("XDG_CACHE_HOME", "CCACHE_DIR", "CCACHE_TEMPDIR", "SCCACHE_DIR", "PIP_CACHE_DIR",
          "UV_CACHE_DIR", "GOCACHE", "GOMODCACHE", "GOTMPDIR", "npm_config_cache",
          "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "CONDA_PKGS_DIRS", "HF_HOME", "HF_HUB_CACHE",
          "TORCH_HOME", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH");

// The other variables that the common policy depends on.
constexpr auto kOtherPathVariables = names("HOME", "TMPDIR", "CARGO_HOME", "GOPATH");

// Empty if the variable is unset.
std::string value_in(const Environment& variables, std::string_view name);

// The paths that a pattern stands for. A pattern without a glob gives its path even if that does
// not exist.
std::vector<fs::path> expand(std::string_view pattern, const Environment& variables);

struct ResolvedPath {
  fs::path path;
  std::map<fs::path, fs::path> links;  // The symlinks that were followed, with their targets.
};

// Returns nothing if the file does not exist.
std::optional<ResolvedPath> resolve_links(const fs::path& path);
// The path without symlinks. Empty if the file does not exist.
fs::path real_path(const fs::path& path);

// Adds a rule for the file that `path` leads to, if it exists, and keeps the symlinks on the way
// visible.
void set_access(Policy& policy, const fs::path& path, Access access);

// Whether a settings file has a URL with credentials, git's Authorization header, or a secret's
// name with a literal value.
bool holds_credential(const fs::path& file);

}  // namespace perfsheriff::sandbox
