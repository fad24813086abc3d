#include "bot/sources/positions.h"

#include <algorithm>
#include <set>
#include <span>

#include "bot/store/versions.h"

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

}  // namespace perfsheriff
