#include "core/process/withheld.h"

#include <algorithm>
#include <string>

#include "core/base/names.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Globs, matched in lower case.
constexpr auto kWithheld = names(
    "github_*", "actions_*", "*token*", "*secret*", "*password*",
    // These would put all builds' products in one place.
    "cargo_target_dir", "cargo_build_target_dir", "cargo_build_build_dir", "cargo_install_root",
    "cmake_install_prefix", "destdir", "gobin", "kbuild_output", "makeobjdir", "makeobjdirprefix",
    "npm_config_prefix", "pip_prefix", "pip_root", "pip_target", "pip_user", "torch_extensions_dir",
    "torchinductor_cache_dir", "uv_project_environment",
    // These would lead git to another repository, or hand it a credential.
    "git_dir", "git_work_tree", "git_common_dir", "git_index_file", "git_object_directory",
    "git_config_count", "git_config_key_*", "git_config_value_*", "git_config_parameters",
    // Those of a job that we run in.
    "perfsheriff_axis_*", "perfsheriff_companion_*");

}  // namespace

bool is_withheld(std::string_view variable) {
  const std::string name = to_lower(variable);
  return std::ranges::any_of(kWithheld, [&](auto glob) { return glob_match(glob, name); });
}

}  // namespace perfsheriff
