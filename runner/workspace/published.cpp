#include "runner/workspace/published.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "core/base/archive.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/build.h"
#include "core/model/job.h"
#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

constexpr std::size_t kMaxPackages = 5000;

// Decides by the file's name, since a wheel or a jar is a zip that must stay packed.
bool is_to_be_unpacked(const fs::path& file) {
  constexpr auto kEndings = names(".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.zst",
                                  ".tzst", ".tar.bz2", ".tbz2");
  const std::string name = to_lower(file.filename().string());
  return fs::is_regular_file(fs::symlink_status(file)) &&
         std::ranges::any_of(kEndings, [&](auto ending) { return name.ends_with(ending); });
}

// Returns the directory's only entry, or an empty path if it has none or several.
fs::path only_entry(const fs::path& directory) {
  const std::vector<std::string> entries = process::list_entry_names(directory);
  return entries.size() == 1 ? directory / entries.front() : fs::path();
}

// Moves app-1.2/bin/app to bin/app, so that a command need not know the version. A symlink keeps
// the old paths working.
void strip_top_directory(const fs::path& prefix) {
  constexpr auto kPrefixDirectories = names("bin", "include", "lib", "lib64", "share");
  const fs::path top = only_entry(prefix);
  if (top.empty() || !fs::is_directory(fs::symlink_status(top)) ||
      std::ranges::count(kPrefixDirectories, top.filename().string()) > 0 ||
      fs::exists(fs::symlink_status(top / top.filename()))) {
    return;
  }
  for (const std::string& name : process::list_entry_names(top))
    fs::rename(top / name, prefix / name);
  fs::remove(top);
  fs::create_directory_symlink(".", top);
}

// Release assets and workflow artifacts lose their permissions when they are uploaded.
void make_programs_executable(const fs::path& prefix) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(prefix)) {
    if (!fs::is_regular_file(entry.symlink_status())) continue;
    std::array<char, 4> bytes{};
    std::ifstream(entry.path(), std::ios::binary).read(bytes.data(), bytes.size());
    const std::string_view start(bytes.data(), bytes.size());
    if (start != "\177ELF" && !start.starts_with("#!")) continue;
    using enum fs::perms;
    fs::permissions(entry, owner_exec | group_exec | others_exec, fs::perm_options::add);
  }
}

const Download* find_download(const Job& job, const Revision& revision) {
  const auto found = std::ranges::find(job.downloads, revision.version, &Download::version);
  return found == job.downloads.end() ? nullptr : &*found;
}

std::string normal_name(std::string_view package) {
  return replace_all(replace_all(to_lower(package), "_", "-"), ".", "-");
}

}  // namespace

std::optional<std::string> unpack_downloads(const Job& job, const Revision& revision,
                                            const fs::path& prefix) {
  const Download* download = find_download(job, revision);
  if (download == nullptr) return std::nullopt;
  const fs::path& directory = download->directory;
  if (!fs::is_directory(directory))
    throw try_again("the directory {} is missing", directory.string());
  if (fs::exists(directory / kDownloadFailure)) return read_file(directory / kDownloadFailure);
  if (!revision.packages.empty()) return std::nullopt;  // pip installs these downloads.

  try {
    for (const std::string& name : process::list_entry_names(directory)) {
      if (is_to_be_unpacked(directory / name)) {
        unpack_archive(directory / name, prefix);
      } else {
        fs::remove_all(prefix / name);
        fs::copy_file(directory / name, prefix / name);
      }
    }
    // An artifact is often a tar inside GitHub's zip, which preserves its symlinks and permissions.
    if (const fs::path inner = only_entry(prefix); is_to_be_unpacked(inner)) {
      unpack_archive(inner, prefix);
      const fs::path aside = prefix.parent_path() / "archive";
      fs::rename(inner, aside);
      strip_top_directory(prefix);
      fs::rename(aside, inner);
    } else {
      strip_top_directory(prefix);
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    return error.what();
  }
  make_programs_executable(prefix);
  return std::nullopt;
}

Environment install_variables(const Job& job, const Build& build) {
  Environment variables;
  const Download* download = find_download(job, build.revision);
  if (download != nullptr) variables["PERFSHERIFF_DOWNLOADS"] = download->directory;
  if (build.revision.packages.empty()) return variables;

  variables["PERFSHERIFF_PACKAGES"] = join(pip_requirements(build.revision), " ");
  variables["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
  variables["PIP_NO_INDEX"] = download != nullptr ? "1" : "0";
  if (download == nullptr) {
    variables["PIP_INDEX_URL"] = build.recipe.index_url;
  } else {
    // pip splits this variable at spaces, so pass the path as a URL.
    const std::string path = replace_all(download->directory.string(), "%", "%25");
    variables["PIP_FIND_LINKS"] = "file://" + replace_all(path, " ", "%20");
  }
  return variables;
}

Facts installed_packages(const fs::path& prefix) {
  Facts packages;
  // `stem` is NAME-VERSION.
  const auto add = [&](std::string_view stem) {
    const std::size_t dash = stem.rfind('-');
    if (dash == std::string_view::npos || packages.size() >= kMaxPackages) return;
    packages[printable(normal_name(stem.substr(0, dash)))] = printable(stem.substr(dash + 1));
  };
  for (const std::string& name : process::list_entry_names(prefix / "conda-meta")) {
    if (name.ends_with(".json")) add(name.substr(0, name.rfind('-')));
  }
  for (const std::string& python : process::list_entry_names(prefix / "lib")) {
    if (!python.starts_with("python")) continue;
    for (const std::string& name :
         process::list_entry_names(prefix / "lib" / python / "site-packages")) {
      if (name.ends_with(".dist-info")) add(name.substr(0, name.rfind('.')));
    }
  }
  return packages;
}

bool has_packages(const Revision& revision, const fs::path& prefix) {
  const Facts installed = installed_packages(prefix);
  return std::ranges::all_of(revision.packages, [&](const Package& package) {
    const auto found = installed.find(normal_name(package.name));
    return found != installed.end() &&
           (package.version.empty() || found->second == package.version);
  });
}

bool is_network_failure(std::string_view failure) {
  constexpr auto kSigns =
      names("Retrying (Retry(", "Max retries exceeded", "ReadTimeoutError", "IncompleteRead",
            "Connection broken", "HTTP error 5", "HTTP error 429");
  return std::ranges::any_of(
      kSigns, [&](std::string_view sign) { return failure.find(sign) != std::string_view::npos; });
}

std::string parse_printed_commit(std::string_view output) {
  output = trim(output);
  const std::string line = to_lower(trim(output.substr(output.rfind('\n') + 1)));
  return looks_like_sha(line) && line.size() <= 40 ? line : "";
}

}  // namespace perfsheriff::runner
