#include "bot/sources/version_index.h"

#include <algorithm>
#include <set>
#include <span>

#include "bot/sources/git/git_source.h"
#include "bot/store/nightlies.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// These leave room for sixteen million versions on either side of the first, and stay below 2^53,
// the largest integer that JSON readers hold exactly.
constexpr std::int64_t kGap = std::int64_t{1} << 26;
constexpr std::int64_t kFirst = std::int64_t{1} << 50;

// Groups the new versions by the known version that they precede. The last group follows them all.
std::vector<std::vector<std::string>> group_new_versions(const std::vector<PlacedVersion>& known,
                                                         const std::vector<std::string>& listed,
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

void add_before(Store& store, const std::vector<PlacedVersion>& known, std::size_t next,
                std::span<const std::string> fresh) {
  const std::int64_t steps = std::ssize(fresh) + 1;
  const bool has_later = next < known.size();
  const std::int64_t low = next > 0    ? known[next - 1].position
                           : has_later ? known[next].position - steps * kGap
                                       : kFirst;
  const std::int64_t step = has_later ? (known[next].position - low) / steps : kGap;
  std::int64_t position = low;
  for (const std::string& version : fresh) versions::add(store, {version, position += step});
}

VersionPositions stored_positions(Store& store) {
  VersionPositions positions;
  for (const auto& [version, position] : versions::all(store)) positions[version] = position;
  return positions;
}

// Each check costs a request. After this many versions in a row with nothing to install, assume
// that the older ones have expired.
constexpr int kMaxMisses = 30;
constexpr std::size_t kVersionsSuggested = 5;

const std::string& entry_version(const CatalogEntry& entry) { return entry.revision.version; }

}  // namespace

VersionPositions place_versions(Store& store, const std::vector<std::string>& listed,
                                const Precedes& precedes) {
  VersionPositions positions = stored_positions(store);
  if (std::ranges::all_of(listed, [&](const auto& one) { return positions.contains(one); })) {
    return positions;
  }
  Transaction transaction(store);
  transaction.lock();
  const std::vector<PlacedVersion> known = versions::all(store);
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
  const std::optional<Nightly> nightly = nightlies::of_version(store_, entry_version(entry));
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
      nightlies::of_version(store_, listed ? entry_version(*found) : name);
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

}  // namespace perfsheriff
