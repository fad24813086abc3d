#include "core/process/withheld.h"

#include <algorithm>

#include "core/base/names.h"
#include "core/base/secrets.h"
#include "core/base/text.h"

namespace perfsheriff {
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

std::map<std::string, std::string> inherited_variables(std::map<std::string, std::string> environment,
                                               std::span<const std::string> pass_env) {
  std::erase_if(environment, [&](const auto& variable) {
    return !is_inherited(variable.first, variable.second, pass_env);
  });
  return environment;
}

bool is_withheld(std::string_view variable) {
  return matches_any(kHarmfulVariables, variable) || matches_any(kSecretWords, variable);
}

}  // namespace perfsheriff
