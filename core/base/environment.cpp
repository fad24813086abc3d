#include "core/base/environment.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>
#include <vector>

#include <openssl/evp.h>

#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/text.h"

namespace perfsheriff {

std::string read_variable(const std::string& name, std::string_view fallback) {
  const char* value = std::getenv(name.c_str());
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

std::string to_variable_name(std::string_view name) {
  std::string form;
  for (const unsigned char letter : name) {
    const bool continues_character = (letter & 0xC0) == 0x80;
    if (continues_character) continue;
    form += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return form;
}

namespace {

// These globs are matched against "_NAME_": the upper-case name with an underscore at each end.
constexpr auto kSecretNames =
    names("*TOKEN_", "*SECRET_", "*PASSWORD_", "*PASSWD_", "*PASSPHRASE_", "*_PASS_", "_*_PWD_",
          "*_PAT_", "*APIKEY_", "*_API_KEY_", "*_ACCESS_KEY_", "*_SECRET_KEY_", "*_PRIVATE_KEY_");
// Names that may also be ordinary settings, such as SORT_KEY and TOKEN_COUNT.
constexpr auto kAmbiguousNames =
    names("*TOKEN_*", "*SECRET*", "*PASSWORD*", "*CREDENTIAL*", "*_KEY_", "*_API_KEY*",
          "*_ACCESS_KEY*", "*_PRIVATE_KEY*", "*_AUTH_", "*_AUTHORIZATION_", "*_CREDS_", "*_COOKIE_",
          "*_DSN_", "*_JWT_", "*_WEBHOOK_", "*_WEBHOOK_URL_", "*_CONNECTION_STRING_");
// Names of variables that give a secret's location, not the secret.
constexpr auto kLocationNames = names("*_FILE_", "*_PATH_", "*_DIR_");

// Masking a short value such as "1" or "true" would garble the log and protect nothing.
constexpr std::size_t kShortestSecret = 6;
bool name_matches(std::span<const std::string_view> globs, std::string_view name) {
  const std::string words = "_" + to_variable_name(name) + "_";
  return std::ranges::any_of(globs, [&](auto glob) { return glob_match(glob, words); });
}

// Short words and numbers are left unmasked, since masking them would also mask benchmark names.
bool is_word_or_number(std::string_view value) {
  constexpr std::size_t kLongestWord = 15;
  const auto is_made_of = [&](std::string_view letters) {
    return to_lower(value).find_first_not_of(letters) == std::string::npos;
  };
  return value.size() <= kLongestWord &&
         (is_made_of("abcdefghijklmnopqrstuvwxyz_") || is_made_of("0123456789."));
}

// Returns the "user:password" part of each URL in the text.
std::vector<std::string_view> url_credentials_in(std::string_view text) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string_view::npos;) {
    at += 3;
    const std::string_view authority = text.substr(at, text.find_first_of("/ \n", at) - at);
    const std::size_t end = authority.rfind('@');
    if (end != std::string_view::npos) found.push_back(authority.substr(0, end));
  }
  return found;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char letter : text) {
    const bool plain =
        std::isalnum(letter) != 0 ||
        std::string_view("-._~").find(static_cast<char>(letter)) != std::string::npos;
    encoded += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return encoded;
}

// Within longer Base64 text, such as an Authorization header, a secret can have any of three
// alignments. For each, this registers the encoding of the three-byte groups that lie entirely
// inside the secret.
void register_base64(std::string_view secret) {
  for (std::size_t offset = 0; offset < 3 && offset + kShortestSecret <= secret.size(); ++offset) {
    const std::size_t groups = (secret.size() - offset) / 3;
    std::string encoded(groups * 4 + 1, '\0');
    ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                      reinterpret_cast<const unsigned char*>(secret.data() + offset),
                      static_cast<int>(groups * 3));
    encoded.pop_back();
    register_secret(std::move(encoded));
  }
}

// Registers each line of the value separately, because logs are redacted line by line.
void register_encodings(std::string_view value) {
  for (const std::string_view line : split(value, '\n')) {
    const std::string_view secret = trim(line);
    if (secret.size() < kShortestSecret) continue;
    register_secret(std::string(secret));
    register_secret(percent_encoded(secret));
    register_secret(replace_all(secret, "'", R"('\'')"));  // As `set -x` prints it.
    register_secret(replace_all(replace_all(secret, "\\", R"(\\)"), "\"", R"(\")"));  // As JSON.
    register_base64(secret);
  }
}

}  // namespace

bool is_secret_name(std::string_view name) {
  return name_matches(kSecretNames, name) ||
         (name_matches(kAmbiguousNames, name) && !name_matches(kLocationNames, name));
}

bool is_secret(std::string_view name, std::string_view value) {
  return name_matches(kSecretNames, name) || (is_secret_name(name) && !is_word_or_number(value));
}

bool has_url_credentials(std::string_view text) {
  // "git@" is the usual account name on a git server, and is not a credential.
  return std::ranges::any_of(url_credentials_in(text),
                             [](std::string_view credentials) { return credentials != "git"; });
}

void register_secret_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (is_secret(name, value)) register_encodings(value);
    for (const std::string_view credentials : url_credentials_in(value)) {
      // The password or, if there is none, the user name, which may be a token.
      const std::string_view secret = credentials.substr(credentials.find(':') + 1);
      // A plain word such as "postgres" is not masked everywhere. `redact` still masks it in URLs.
      if (!is_word_or_number(secret)) register_encodings(secret);
    }
  }
}

namespace {

// The allowlist. This and the following lists hold globs, matched against the lower-case name.

constexpr auto kSafeVariables = names(
    // The account, the locale and the network.
    "path", "home", "user", "logname", "shell", "hostname", "term", "no_color", "tz", "tzdir",
    "tmpdir", "tmp", "temp", "lang", "language", "lc_*", "locale_archive", "xdg_*_home",
    "xdg_*_dirs", "ci", "debug", "source_date_epoch", "*_proxy", "ssl_cert_*", "*_ca_bundle",
    "*_ca_certs", "*_ca_certs_file", "git_ssl_ca*", "git_exec_path", "grpc_default_ssl_*",
    // Where things are installed.
    "*_root", "*_rootdir", "*_path", "cpath", "manpath", "classpath", "mklroot", "java_home",
    "jdk_*", "android_home", "lmod_*", "module*", "loadedmodules", "bash_func_module%%",
    "bash_func_ml%%", "spack_*", "ebroot*", "nix_*", "asdf_*", "mise_*",
    // Compilers, linkers and build tools.
    "cc", "cxx", "cpp", "fc", "f77", "f90", "as", "ar", "ld", "nm", "ranlib", "strip", "objcopy",
    "objdump", "*flags", "libs", "ldlibs", "ldshared", "cross_compile", "*_for_build", "gcc_*",
    "clang_*", "llvm_*", "cmake_*", "ninja_*", "meson_*", "pkg_config*", "ccache_*", "sccache_*",
    "distcc_*", "bazel*", "vcpkg_*", "conan_*", "max_jobs", "use_*", "build_*",
    // Run-time libraries.
    "ld_*", "glibc_tunables", "malloc_*", "mimalloc_*", "tcmalloc_*", "*san_options", "omp_*",
    "gomp_*", "kmp_*", "mkl*", "dnnl_*", "onednn_*", "openblas_*", "blis_*", "nvpl_*", "tbb*",
    "*_num_threads", "ompi_*", "mpi*", "i_mpi_*", "pmix_*", "ucx_*", "fi_*", "slurm_*",
    "benchmark_*",
    // GPUs and frameworks.
    "cuda*", "cudnn_*", "cublas*", "cupti_*", "nccl_*", "nvcc_*", "nvidia_*", "gpu_*", "hip*",
    "rocm_*", "rocr_*", "hsa_*", "miopen_*", "oneapi_*", "sycl_*", "ze_*", "ocl_*", "vk_*",
    "torch*", "pytorch_*", "aten_*", "triton_*", "xla_*", "jax_*", "tf_cpp_*", "tf_enable_*",
    "tf_force_*", "tf_num_*", "tf_xla_*", "numba_*", "hf_hub_*",
    // Languages and their package managers.
    "python*", "pip_*", "uv_*", "virtual_env", "pyenv_*", "conda*", "mamba_*", "cargo_*", "rust*",
    "goroot", "gopath", "goproxy", "gonoproxy", "goprivate", "gosumdb", "gonosumdb", "goinsecure",
    "gocache", "gomodcache", "gotmpdir", "gotoolchain", "goenv", "goos", "goarch", "goamd64",
    "goarm*", "gogc", "gomemlimit", "gomaxprocs", "godebug", "goexperiment", "go111module", "cgo_*",
    "java_*", "_java_options", "maven_*", "m2_home", "gradle_*", "node_*", "nvm_*", "npm_config_*",
    "yarn_*", "pnpm_*", "dotnet_*", "nuget_packages", "gem_home", "ruby*", "perl5*", "julia_*",
    "r_home", "r_libs*", "zig_*");

// These are inherited only if `pass_env` has their exact name. A glob is not enough.
constexpr auto kHarmfulVariables = names(
    "github_*", "actions_*",
    // These would send the output of all builds to one directory.
    "cargo_target_dir", "cargo_build_target_dir", "cargo_build_build_dir", "cargo_install_root",
    "cmake_install_prefix", "destdir", "gobin", "kbuild_output", "makeobjdir", "makeobjdirprefix",
    "npm_config_prefix", "pip_prefix", "pip_root", "pip_target", "pip_user", "torch_extensions_dir",
    "torchinductor_cache_dir", "uv_project_environment",
    // These would point git at another repository, or give it a credential.
    "git_dir", "git_work_tree", "git_common_dir", "git_index_file", "git_object_directory",
    "git_config_count", "git_config_key_*", "git_config_value_*", "git_config_parameters",
    // These belong to an outer job, if perfsheriff itself runs as a benchmark.
    "perfsheriff_axis_*", "perfsheriff_companion_*");

constexpr auto kSecretWords = names("*token*", "*secret*", "*password*");

bool matches_any(std::span<const std::string_view> globs, std::string_view variable) {
  const std::string name = to_lower(variable);
  return std::ranges::any_of(globs, [&](auto glob) { return glob_match(glob, name); });
}

bool is_inherited(const std::string& name, std::string_view value,
                  std::span<const std::string> pass_env) {
  if (std::ranges::count(pass_env, name) > 0) return true;
  if (matches_any(kHarmfulVariables, name)) return false;
  if (std::ranges::any_of(pass_env, [&](auto& glob) { return glob_match(glob, name); }))
    return true;
  // Proxy URLs keep their passwords, or builds could not download anything.
  const bool has_credentials = has_url_credentials(value) && !to_lower(name).ends_with("_proxy");
  return matches_any(kSafeVariables, name) && !matches_any(kSecretWords, name) &&
         !is_secret_name(name) && !has_credentials;
}

}  // namespace

std::map<std::string, std::string> inherited_variables(
    std::map<std::string, std::string> environment, std::span<const std::string> pass_env) {
  std::erase_if(environment, [&](const auto& variable) {
    return !is_inherited(variable.first, variable.second, pass_env);
  });
  return environment;
}

bool is_withheld(std::string_view variable) {
  return matches_any(kHarmfulVariables, variable) || matches_any(kSecretWords, variable);
}

}  // namespace perfsheriff
