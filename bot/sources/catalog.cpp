#include "bot/sources/catalog.h"

#include <algorithm>
#include <set>
#include <span>

#include <unistd.h>

#include "bot/config/value.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/pip/packaging.h"
#include "bot/store/nightlies.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "core/process/linux.h"

namespace perfsheriff::sources {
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
  for (const std::string& name : process::list_entry_names(directory)) {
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
  for (const std::string& name : process::list_entry_names(root)) {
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

namespace {

// These leave room for sixteen million versions on either side of the first, and stay below 2^53,
// the largest integer that JSON readers hold exactly.
constexpr std::int64_t kGap = std::int64_t{1} << 26;
constexpr std::int64_t kFirst = std::int64_t{1} << 50;

// Groups the new versions by the known version that they precede. The last group follows them all.
std::vector<std::vector<std::string>> group_new_versions(
    const std::vector<store::PlacedVersion>& known, const std::vector<std::string>& listed,
    const Precedes& precedes) {
  std::map<std::string_view, std::size_t> index_of;
  for (std::size_t index = 0; index < known.size(); ++index) index_of[known[index].version] = index;
  const std::set<std::string_view> is_listed(listed.begin(), listed.end());

  std::vector<std::vector<std::string>> before(known.size() + 1);
  std::size_t next = 0;
  for (const std::string& version : listed) {
    if (const auto found = index_of.find(version); found != index_of.end()) {
      next = std::max(next, found->second + 1);
      continue;
    }
    while (next < known.size() && !is_listed.contains(known[next].version) &&
           !precedes(version, known[next].version)) {
      ++next;
    }
    before[next].push_back(version);
  }
  return before;
}

void add_before(store::Store& store, const std::vector<store::PlacedVersion>& known,
                std::size_t next, std::span<const std::string> fresh) {
  const std::int64_t steps = std::ssize(fresh) + 1;
  const bool has_later = next < known.size();
  const std::int64_t low = next > 0    ? known[next - 1].position
                           : has_later ? known[next].position - steps * kGap
                                       : kFirst;
  const std::int64_t step = has_later ? (known[next].position - low) / steps : kGap;
  std::int64_t position = low;
  for (const std::string& version : fresh) store::versions::add(store, {version, position += step});
}

VersionPositions stored_positions(store::Store& store) {
  VersionPositions positions;
  for (const auto& [version, position] : store::versions::all(store)) positions[version] = position;
  return positions;
}

// Each check costs a request. After this many versions in a row with nothing to install, assume
// that the older ones have expired.
constexpr int kMaxMisses = 30;
constexpr std::size_t kVersionsSuggested = 5;

const std::string& entry_version(const CatalogEntry& entry) { return entry.revision.version; }

}  // namespace

VersionPositions place_versions(store::Store& store, const std::vector<std::string>& listed,
                                const Precedes& precedes) {
  VersionPositions positions = stored_positions(store);
  if (std::ranges::all_of(listed, [&](const auto& one) { return positions.contains(one); })) {
    return positions;
  }
  store::Transaction transaction(store);
  transaction.lock();
  const std::vector<store::PlacedVersion> known = store::versions::all(store);
  const auto before = group_new_versions(known, listed, precedes);
  for (std::size_t next = 0; next < before.size(); ++next) {
    add_before(store, known, next, before[next]);
  }
  transaction.commit();
  return stored_positions(store);
}

std::vector<CatalogEntry> last_installable(Catalog& catalog,
                                           const std::vector<CatalogEntry>& entries,
                                           std::size_t count) {
  std::vector<CatalogEntry> tail;
  int misses = 0;
  std::string problem;  // That of the newest version which has one.
  for (auto next = entries.rbegin(); next != entries.rend(); ++next) {
    if (tail.size() == count || misses == kMaxMisses) break;
    if (next->withdrawn) continue;
    CatalogEntry entry = *next;
    misses = catalog.complete(entry) ? 0 : misses + 1;
    if (problem.empty()) problem = entry.problem;
    if (misses == 0) tail.push_back(std::move(entry));
  }
  if (tail.empty() && !problem.empty()) {
    throw bad_input("no recent version can be installed: {}. Check nightly.packages", problem);
  }
  if (tail.empty()) {
    throw bad_input("no recent version can be installed: {}",
                    misses == 0 ? "all are yanked"
                                : "their artifacts have expired, or none matches nightly.artifact");
  }
  std::ranges::reverse(tail);
  return tail;
}

VersionIndex::VersionIndex(const Config& config, Catalog& catalog)
    : config_(config), catalog_(catalog), store_(config.state_dir), entries_(catalog.list()) {
  std::vector<std::string> listed(entries_.size());
  std::ranges::transform(entries_, listed.begin(), entry_version);
  positions_ = place_versions(store_, listed, [&](const auto& one, const auto& other) {
    return catalog.precedes(one, other);
  });
  std::ranges::stable_sort(
      entries_, {}, [&](const CatalogEntry& one) { return positions_.at(entry_version(one)); });
}

PlacedRevision VersionIndex::placed(const CatalogEntry& entry) {
  if (!companions_) companions_.emplace(config_);
  PlacedRevision placed{entry.revision, positions_.at(entry_version(entry))};
  placed.revision.companions =
      companions_of_version(config_, *companions_, entry.revision, entry.time);
  const std::optional<Nightly> nightly =
      store::nightlies::find(store_, VersionId{entry_version(entry)});
  if (nightly && !nightly->revision.commit.empty()) {
    placed.revision.commit = nightly->revision.commit;
  }
  return placed;
}

std::vector<PlacedRevision> VersionIndex::last(std::size_t count) {
  std::vector<PlacedRevision> found;
  for (const CatalogEntry& entry : last_installable(catalog_, entries_, count)) {
    found.push_back(placed(entry));
  }
  return found;
}

std::optional<PlacedRevision> VersionIndex::find(const std::string& name) {
  auto found = std::ranges::find(entries_, name, entry_version);
  if (found == entries_.end()) {
    found = std::ranges::find_if(entries_, [&](const CatalogEntry& one) {
      return entry_version(one).starts_with(name + "+");
    });
  }
  const bool listed = found != entries_.end();
  const std::optional<Nightly> nightly =
      store::nightlies::find(store_, VersionId{listed ? entry_version(*found) : name});
  if (listed) {
    // If its files are gone, a machine may still have the build, so use its nightly's packages.
    if (!catalog_.complete(*found) && nightly)
      found->revision.packages = nightly->revision.packages;
    return placed(*found);
  }
  if (!nightly) return std::nullopt;
  return PlacedRevision{nightly->revision, nightly->position};
}

PlacedRevision VersionIndex::require(const std::string& name) {
  if (std::optional<PlacedRevision> found = find(name)) return *std::move(found);
  std::vector<std::string> newest;
  for (auto one = entries_.rbegin(); one != entries_.rend(); ++one) {
    if (!one->withdrawn && newest.size() < kVersionsSuggested)
      newest.push_back(entry_version(*one));
  }
  throw bad_input("the source has no version '{}'. Its newest are {}", printable(name),
                  join(newest, ", "));
}

std::vector<PlacedRevision> VersionIndex::range(const std::string& first, const std::string& last) {
  std::vector<PlacedRevision> found{require(first)};
  const std::int64_t start = found.front().position;
  PlacedRevision end = require(last);
  if (end.revision.version == found.front().revision.version) return found;
  if (end.position < start) return {};
  for (CatalogEntry& entry : entries_) {
    const std::int64_t position = positions_.at(entry_version(entry));
    if (start < position && position < end.position && !entry.withdrawn &&
        catalog_.complete(entry)) {
      found.push_back(placed(entry));
    }
  }
  found.push_back(std::move(end));
  return found;
}

bool VersionIndex::is_withdrawn(const std::string& version) const {
  const auto found = std::ranges::find(entries_, version, entry_version);
  return found != entries_.end() && found->withdrawn;
}

}  // namespace perfsheriff::sources
