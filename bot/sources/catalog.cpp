#include "bot/sources/catalog.h"

#include <algorithm>

#include <unistd.h>

#include "bot/config/value.h"
#include "bot/sources/pip/pep440.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "core/process/linux.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Splits a name into the prefix before its first digit, and the PEP 440 version that follows.
auto as_python_version(const CatalogEntry& entry) {
  const std::string_view name = entry.revision.version;
  const std::size_t start = std::min(name.find_first_of(kDigits), name.size());
  const std::string_view prefix = name.substr(0, start);
  return std::pair(prefix == "v" ? "" : prefix, PythonVersion::parse(name.substr(start)));
}

// Splits a name into a pattern, with a space for each number, and its numbers. Each number is
// paired with its length, so that numbers of any size compare correctly.
auto as_pattern(const CatalogEntry& entry) {
  std::pair<std::string, std::vector<std::pair<std::size_t, std::string_view>>> parts;
  for (std::string_view rest = entry.revision.version; !rest.empty();) {
    std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    parts.first += digits.empty() ? rest.front() : ' ';
    rest.remove_prefix(std::max<std::size_t>(digits.size(), 1));
    if (digits.empty()) continue;
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    parts.second.emplace_back(digits.size(), digits);
  }
  return parts;
}

template <class Read>
bool sort_if_alike(std::vector<CatalogEntry>& entries, Read read) {
  const auto is_alike = [&](const CatalogEntry& entry) {
    const auto [shape, number] = read(entry);
    return number != decltype(number){} && shape == read(entries.front()).first;
  };
  if (!std::ranges::all_of(entries, is_alike)) return false;
  std::ranges::stable_sort(entries, {}, read);
  return true;
}

constexpr std::uint64_t kDownloadCacheDivisor = 5;
// Recently used downloads are never evicted, since a job may wait for its machine over a weekend.
constexpr auto kInUseFor = 72h;

std::string download_key(const NightlyConfig& nightly, const Revision& revision) {
  std::string text = fmt::format("{}\n{}\n{}\n{}", name_of(nightly.source), nightly.asset,
                                 nightly.artifact, revision.version);
  for (const auto& [name, version] : revision.packages)
    text += fmt::format("\n{} {}", name, version);
  return short_hash(text);
}

// Hashes the files' names and sizes. A download's directory name ends in this digest, so one that
// has lost a file, or part of one, is fetched again.
std::string directory_digest(const fs::path& directory) {
  std::string files;
  for (const std::string& name : list_entry_names(directory)) {
    std::error_code unreadable;
    files += fmt::format("{} {}\n", fs::file_size(directory / name, unreadable), name);
  }
  return short_hash(files);
}

void evict_downloads(const fs::path& root, std::uint64_t limit) {
  std::vector<std::pair<fs::file_time_type, fs::path>> directories;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    if (entry.is_directory()) directories.emplace_back(entry.last_write_time(), entry.path());
  }
  std::ranges::sort(directories, std::greater());
  std::uint64_t size = 0;
  for (const auto& [used, directory] : directories) {
    for (const fs::directory_entry& file : fs::directory_iterator(directory))
      size += file.file_size();
    if (size > limit && fs::file_time_type::clock::now() - used > kInUseFor) {
      // Rename it first, so that a half-deleted directory is never mistaken for a complete one.
      fs::remove_all(root / "leaving");
      fs::rename(directory, root / "leaving");
      fs::remove_all(root / "leaving");
    }
  }
}

bool fetch_version(Catalog& catalog, const Revision& revision, const fs::path& directory) {
  std::vector<CatalogEntry> entries = catalog.list();
  const auto found = std::ranges::find_if(
      entries, [&](const CatalogEntry& one) { return one.revision.version == revision.version; });
  if (found == entries.end() || !catalog.complete(*found)) return false;
  found->revision = revision;
  log::info("downloading {}", revision.version);
  return catalog.download(*found, directory);
}

}  // namespace

std::unique_ptr<Catalog> make_catalog(const Config& config) {
  switch (config.nightly.source) {
    case SourceKind::Pip:
      return make_pip_catalog(config);
    case SourceKind::Releases:
      return make_release_catalog(config);
    case SourceKind::Workflow:
      return make_workflow_catalog(config);
    case SourceKind::Command:
      return make_command_catalog(config);
    case SourceKind::Git:
      break;
  }
  throw bad_input("this needs published builds, and nightly.source is git");
}

bool is_version_name(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return text.size() <= kLongest && is_made_of(text, "._+-!=:@/~") &&
         is_made_of(text.substr(0, 1), "");
}

std::string stderr_tail(std::string_view errors) {
  constexpr std::size_t kLongest = 1000;
  return printable(last_bytes(trim(redact(errors)), kLongest));
}

bool sort_by_number(std::vector<CatalogEntry>& entries) {
  return sort_if_alike(entries, as_python_version) || sort_if_alike(entries, as_pattern);
}

fs::path obtain_download(const Config& config, Catalog& catalog, const Revision& revision) {
  const fs::path root = config.state_dir / "downloads";
  const std::string key = download_key(config.nightly, revision) + '-';
  const FileLock guard = FileLock::acquire(root / ".lock");
  for (const std::string& name : list_entry_names(root)) {
    if (name.starts_with("draft")) fs::remove_all(root / name);
    if (!name.starts_with(key) || name != key + directory_digest(root / name)) continue;
    fs::last_write_time(root / name, fs::file_time_type::clock::now());
    return root / name;
  }
  // Use a name of our own, since a killed daemon's pip may still be writing to its draft.
  const fs::path draft = root / fmt::format("draft-{}", ::getpid());
  evict_downloads(root, config.project.cache_size / kDownloadCacheDivisor);
  fs::create_directories(draft);
  fs::path directory = root / key;
  if (fetch_version(catalog, revision, draft)) {
    directory += directory_digest(draft);
    fs::remove_all(directory);
    fs::rename(draft, directory);
  } else {
    directory += "gone";
    write_file(directory / kDownloadFailure,
               fmt::format("the source no longer has the files of {}", revision.version));
  }
  return directory;
}

}  // namespace perfsheriff
