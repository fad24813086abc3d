#include "bot/sources/package_sets.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using Day = std::chrono::sys_days;

// The last number, which in a nightly is its date.
std::uint64_t stamp_of(const PythonVersion& version) {
  if (version.dev.value_or(0) > 0) return *version.dev;
  return version.post.value_or(version.pre ? version.pre->second : version.release.back());
}

// Of 2.4.0.dev20240425 or 1.3.20240425, also with the hour after it.
std::optional<Day> day_of(const PythonVersion& version) {
  constexpr std::uint64_t kFirstDay = 2000'01'01;
  constexpr std::uint64_t kLastDay = 2099'12'31;
  std::uint64_t digits = stamp_of(version);
  while (digits > kLastDay) digits /= 100;
  const auto date = std::chrono::year(static_cast<int>(digits / 10'000)) /
                    static_cast<int>(digits / 100 % 100) / static_cast<int>(digits % 100);
  return digits >= kFirstDay && date.ok() ? std::optional(Day(date)) : std::nullopt;
}

std::string tags_of(const IndexedPackage& package) {
  constexpr std::size_t kShown = 10;
  std::vector<std::string> tags;
  for (auto one = package.versions.rbegin(); one != package.versions.rend(); ++one) {
    const std::string tag = one->version.local.empty() ? "none" : one->version.local;
    if (tags.size() < kShown && std::ranges::count(tags, tag) == 0) tags.push_back(tag);
  }
  return join(tags, ", ");
}

// A series must never go from the build for one GPU to that for another.
void keep_one_flavour(IndexedPackage& package, const std::string& tag, bool leads) {
  const auto keep = [&](std::string_view glob) {
    const auto differs = [&](const IndexedVersion& one) {
      return !glob_match(glob, one.version.local);
    };
    if (std::ranges::all_of(package.versions, differs)) return false;
    std::erase_if(package.versions, differs);
    return true;
  };
  if (!tag.empty()) {
    if (keep(replace_all(replace_all(tag, "-", "."), "_", ".")) || (!leads && keep(""))) return;
    throw bad_input("no version of {} has the local tag '{}'. Set nightly.local_tag to one of: {}",
                    package.name, tag, tags_of(package));
  }
  const auto are_flavours = [](const IndexedVersion& one, const IndexedVersion& other) {
    return one.version.without_local() == other.version.without_local();
  };
  if (keep("") ||
      std::ranges::adjacent_find(package.versions, are_flavours) == package.versions.end()) {
    return;
  }
  throw bad_input("{} comes in several flavours. Set nightly.local_tag to one of: {}", package.name,
                  tags_of(package));
}

// A package beside the first.
class Follower {
 public:
  Follower(const IndexedPackage& package, const IndexedPackage& leader) : name_(package.name) {
    for (const IndexedVersion& one : package.versions) {
      const std::optional<Day> day = day_of(one.version);
      const IndexedVersion*& best = day ? by_day_[*day] : by_number_[one.version.without_local()];
      if (best == nullptr || best->yanked || !one.yanked) best = &one;
      if (day && !one.yanked) by_stamp_[stamp_of(one.version)] = &one;
    }
    const auto shared = std::ranges::count_if(leader.versions, [&](const IndexedVersion& one) {
      return by_number_.contains(one.version.without_local());
    });
    in_step_ = 2 * shared > std::ssize(by_number_);
  }

  // False if it has no match.
  bool add_to(Listing& listing, const PythonVersion& leading) const {
    const std::optional<Day> day = day_of(leading);
    const IndexedVersion* match = nullptr;
    if (day) {
      match = find(by_stamp_, stamp_of(leading));
      if (match == nullptr) match = find(by_day_, *day);
    } else if (in_step_) {
      match = find(by_number_, leading.without_local());
    }
    // One that has no nightlies follows no day.
    if (match == nullptr && (day ? !by_day_.empty() : in_step_)) return false;
    listing.revision.packages.push_back({name_, match != nullptr ? match->version.text() : ""});
    listing.withdrawn |= match != nullptr && match->yanked;
    return true;
  }

 private:
  template <class Key>
  using Index = std::map<Key, const IndexedVersion*>;

  template <class Key>
  static const IndexedVersion* find(const Index<Key>& index, const Key& key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
  }

  std::string name_;
  Index<std::uint64_t> by_stamp_;
  Index<Day> by_day_;
  Index<PythonVersion> by_number_;  // Those with no day.
  bool in_step_ = false;
};

}  // namespace

std::vector<Listing> package_sets(std::vector<IndexedPackage> packages,
                                  const std::string& local_tag) {
  const IndexedPackage& leader = packages.front();
  std::vector<Follower> followers;
  for (IndexedPackage& package : packages) {
    keep_one_flavour(package, local_tag, &package == &leader);
    if (&package != &leader) followers.emplace_back(package, leader);
  }
  std::vector<Listing> listings;
  for (const IndexedVersion& leading : leader.versions) {
    const std::string version = leading.version.text();
    Listing listing{.revision = {.version = version, .packages = {{leader.name, version}}},
                    .withdrawn = leading.yanked};
    if (const std::optional<Day> day = day_of(leading.version)) listing.time = *day;
    const auto matches = [&](const Follower& one) { return one.add_to(listing, leading.version); };
    if (is_version_name(version) && std::ranges::all_of(followers, matches)) {
      listings.push_back(std::move(listing));
    }
  }
  if (listings.empty()) {
    throw bad_input("no version of {} has a match in all of nightly.packages. Check that list",
                    leader.name);
  }
  return listings;
}

}  // namespace perfsheriff
