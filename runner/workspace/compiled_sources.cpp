#include "runner/workspace/compiled_sources.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iterator>

#include "core/formats/source_names.h"

namespace perfsheriff::runner {
namespace {

constexpr std::uintmax_t kLargestDependencyFile = 256 << 20;

void add_names_from_file(const fs::directory_entry& entry, SourceNames& names) {
  const fs::path extension = entry.path().extension();
  const bool is_ninja_log = entry.path().filename() == ".ninja_deps";
  const bool is_depfile = extension == ".d" || extension == ".Po" || extension == ".Plo";
  std::error_code unreadable;
  const bool may_be_binary = extension == ".so" || (entry.status(unreadable).permissions() &
                                                    fs::perms::owner_exec) != fs::perms::none;
  if (!is_ninja_log && !is_depfile && !may_be_binary) return;
  std::ifstream file(entry.path(), std::ios::binary);
  if (!is_ninja_log && !is_depfile) return add_names_from_debug_info(file, names);
  if (entry.file_size(unreadable) > kLargestDependencyFile) return;
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  (is_ninja_log ? add_names_from_ninja_log : add_names_from_depfile)(bytes, names);
}

}  // namespace

std::vector<std::string> list_compiled_sources(const BuildDirectory& build) {
  SourceNames named;
  SourceNames present;
  walk_build(build, [&](fs::recursive_directory_iterator& entry) {
    const std::string name = entry->path().filename();
    std::error_code unreadable;
    // Installed Python packages were compiled from the sources of other projects.
    if (name == ".git" || name == "site-packages") {
      entry.disable_recursion_pending();
    } else if (fs::is_regular_file(entry->symlink_status(unreadable))) {
      present.insert(name);
      add_names_from_file(*entry, named);
    }
  });
  std::vector<std::string> names;
  std::ranges::set_intersection(named, present, std::back_inserter(names));
  return names;
}

}  // namespace perfsheriff::runner
