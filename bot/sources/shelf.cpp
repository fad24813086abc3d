#include "bot/sources/shelf.h"

#include <algorithm>

#include "bot/store/nightlies.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Each check costs a request. After this many versions in a row with nothing to install, assume
// that the older ones have expired.
constexpr int kMostMisses = 30;
constexpr std::size_t kVersionsSuggested = 5;

const std::string& version_of(const Listing& listing) { return listing.revision.version; }

}  // namespace

std::vector<Listing> installable_tail(Catalog& catalog, const std::vector<Listing>& listings,
                                      std::size_t count) {
  std::vector<Listing> tail;
  int misses = 0;
  std::string problem;  // That of the newest version which has one.
  for (auto next = listings.rbegin(); next != listings.rend(); ++next) {
    if (tail.size() == count || misses == kMostMisses) break;
    if (next->withdrawn) continue;
    Listing listing = *next;
    misses = catalog.complete(listing) ? 0 : misses + 1;
    if (problem.empty()) problem = listing.problem;
    if (misses == 0) tail.push_back(std::move(listing));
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

Shelf::Shelf(const Config& config, Catalog& catalog)
    : config_(config), catalog_(catalog), store_(config.state_dir), listings_(catalog.list()) {
  std::vector<std::string> listed(listings_.size());
  std::ranges::transform(listings_, listed.begin(), version_of);
  positions_ = place_versions(store_, listed, [&](const auto& one, const auto& other) {
    return catalog.precedes(one, other);
  });
  std::ranges::stable_sort(listings_, {},
                           [&](const Listing& one) { return positions_.at(version_of(one)); });
}

PlacedRevision Shelf::placed(const Listing& listing) {
  if (!companions_) companions_.emplace(config_);
  PlacedRevision placed{listing.revision, positions_.at(version_of(listing))};
  placed.revision.companions = companions_->at(listing.time);
  const std::optional<Nightly> nightly = nightlies::of_version(store_, version_of(listing));
  if (nightly && !nightly->revision.commit.empty()) {
    placed.revision.commit = nightly->revision.commit;
  }
  return placed;
}

std::vector<PlacedRevision> Shelf::last(std::size_t count) {
  std::vector<PlacedRevision> found;
  for (const Listing& listing : installable_tail(catalog_, listings_, count)) {
    found.push_back(placed(listing));
  }
  return found;
}

std::optional<PlacedRevision> Shelf::find(const std::string& name) {
  auto found = std::ranges::find(listings_, name, version_of);
  if (found == listings_.end()) {
    found = std::ranges::find_if(
        listings_, [&](const Listing& one) { return version_of(one).starts_with(name + "+"); });
  }
  const bool listed = found != listings_.end();
  const std::optional<Nightly> nightly =
      nightlies::of_version(store_, listed ? version_of(*found) : name);
  if (listed) {
    // If its files are gone, a machine may still have the build, so use its nightly's packages.
    if (!catalog_.complete(*found) && nightly)
      found->revision.packages = nightly->revision.packages;
    return placed(*found);
  }
  if (!nightly) return std::nullopt;
  return PlacedRevision{nightly->revision, nightly->position};
}

PlacedRevision Shelf::require(const std::string& name) {
  if (std::optional<PlacedRevision> found = find(name)) return *std::move(found);
  std::vector<std::string> newest;
  for (auto one = listings_.rbegin(); one != listings_.rend(); ++one) {
    if (!one->withdrawn && newest.size() < kVersionsSuggested) newest.push_back(version_of(*one));
  }
  throw bad_input("the source has no version '{}'. Its newest are {}", printable(name),
                  join(newest, ", "));
}

std::vector<PlacedRevision> Shelf::range(const std::string& first, const std::string& last) {
  std::vector<PlacedRevision> found{require(first)};
  const std::int64_t start = found.front().position;
  PlacedRevision end = require(last);
  if (end.revision.version == found.front().revision.version) return found;
  if (end.position < start) return {};
  for (Listing& listing : listings_) {
    const std::int64_t position = positions_.at(version_of(listing));
    if (start < position && position < end.position && !listing.withdrawn &&
        catalog_.complete(listing)) {
      found.push_back(placed(listing));
    }
  }
  found.push_back(std::move(end));
  return found;
}

bool Shelf::is_withdrawn(const std::string& version) const {
  const auto found = std::ranges::find(listings_, version, version_of);
  return found != listings_.end() && found->withdrawn;
}

}  // namespace perfsheriff
