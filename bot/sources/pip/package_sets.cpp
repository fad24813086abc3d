#include "bot/sources/pip/package_sets.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::sources {
namespace {

using Day = std::chrono::sys_days;

// Checking a neighbour costs a request. A nightly that pins another day's build pins a nearby one.
constexpr int kNeighboursEachWay = 4;
// A package whose nightlies lag by more than this has stopped publishing them.
constexpr std::chrono::days kLongestDelay{3};

// The version's last number, which for a nightly is its date.
std::uint64_t last_number(const PythonVersion& version) {
  if (version.dev.value_or(0) > 0) return *version.dev;
  return version.post.value_or(version.pre ? version.pre->second : version.release.back());
}

// The date in a version such as 2.4.0.dev20240425 or 1.3.20240425. An hour may follow the date.
std::optional<Day> version_date(const PythonVersion& version) {
  constexpr std::uint64_t kFirstDay = 2000'01'01;
  constexpr std::uint64_t kLastDay = 2099'12'31;
  std::uint64_t digits = last_number(version);
  while (digits > kLastDay) digits /= 100;
  const auto date = std::chrono::year(static_cast<int>(digits / 10'000)) /
                    static_cast<int>(digits / 100 % 100) / static_cast<int>(digits % 100);
  return digits >= kFirstDay && date.ok() ? std::optional(Day(date)) : std::nullopt;
}

std::string local_tags(const IndexedPackage& package) {
  constexpr std::size_t kShown = 10;
  std::vector<std::string> tags;
  for (auto one = package.versions.rbegin(); one != package.versions.rend(); ++one) {
    const std::string tag = one->version.local.empty() ? "none" : one->version.local;
    if (tags.size() < kShown && std::ranges::count(tags, tag) == 0) tags.push_back(tag);
  }
  return join(tags, ", ");
}

// Keeps the versions with one local tag, such as "cu121". A series must never switch from the build
// for one kind of GPU to that for another.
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
                    package.name, tag, local_tags(package));
  }
  const auto are_flavours = [](const IndexedVersion& one, const IndexedVersion& other) {
    return one.version.without_local() == other.version.without_local();
  };
  if (keep("") ||
      std::ranges::adjacent_find(package.versions, are_flavours) == package.versions.end()) {
    return;
  }
  throw bad_input("{} comes in several flavours. Set nightly.local_tag to one of: {}", package.name,
                  local_tags(package));
}

// What two versions' requirements say about installing them together.
enum class Compatibility { Conflict, Unknown, Allowed, Pinned };

// A package other than the first. It finds its version that goes with each of the leader's.
class Follower {
 public:
  struct Match {
    bool exists = true;
    const IndexedVersion* version = nullptr;  // Null leaves the choice to pip.
  };

  Follower(const IndexedPackage& package, const IndexedPackage& leader)
      : package_(package), leader_(leader) {
    std::set<PythonVersion> leaders;
    for (const IndexedVersion& one : leader.versions) leaders.insert(one.version.without_local());
    std::size_t releases = 0;
    std::size_t shared = 0;
    for (const IndexedVersion& one : package.versions) {
      const std::optional<Day> day = version_date(one.version);
      const IndexedVersion*& best = day ? by_day_[*day] : by_number_[one.version.without_local()];
      if (best == nullptr && !day) {
        ++releases;
        shared += leaders.count(one.version.without_local());
      }
      if (best == nullptr || best->yanked || !one.yanked) best = &one;
      if (day && !one.yanked) by_stamp_[last_number(one.version)] = &one;
      if (!one.yanked) newest_ = &one;
    }
    shares_numbering_ = 2 * shared > releases;
  }

  // The version with the same date or, if this package shares the leader's numbering, the same
  // number.
  const IndexedVersion* counterpart(const PythonVersion& leading) const {
    const std::optional<Day> day = version_date(leading);
    if (!day) return shares_numbering_ ? find(by_number_, leading.without_local()) : nullptr;
    const IndexedVersion* same_hour = find(by_stamp_, last_number(leading));
    return same_hour != nullptr ? same_hour : find(by_day_, *day);
  }

  Match match(const IndexedVersion& leading, const RequirementsLookup& lookup) const {
    const std::optional<Day> day = version_date(leading.version);
    if (day ? by_day_.empty() : !shares_numbering_)
      return {.exists = !lags_behind(leading, lookup)};

    const IndexedVersion* same_version = counterpart(leading.version);
    if (same_version != nullptr && fit(leading, *same_version, lookup) != Compatibility::Conflict) {
      return {.version = same_version};
    }
    for (const IndexedVersion* near :
         day ? neighbours(by_day_, *day)
             : neighbours(by_number_, leading.version.without_local())) {
      if (!near->yanked && fit(leading, *near, lookup) == Compatibility::Pinned)
        return {.version = near};
    }
    if (same_version != nullptr) return {.exists = false};
    return day ? last_nightly_for(leading, *day, lookup) : last_release_for(leading, lookup);
  }

 private:
  template <class Key>
  using Index = std::map<Key, const IndexedVersion*>;

  template <class Key>
  static const IndexedVersion* find(const Index<Key>& index, const Key& key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
  }

  // The versions around `key`, nearest first. At equal distance, the later one comes first.
  template <class Key>
  static std::vector<const IndexedVersion*> neighbours(const Index<Key>& index, const Key& key) {
    std::vector<const IndexedVersion*> found;
    auto later = index.upper_bound(key);
    auto earlier = index.lower_bound(key);
    for (int step = 0; step < kNeighboursEachWay; ++step) {
      if (later != index.end()) found.push_back((later++)->second);
      if (earlier != index.begin()) found.push_back((--earlier)->second);
    }
    return found;
  }

  // Checks one version of `package` against `requirements`.
  static Compatibility fit_in(const std::optional<std::vector<Requirement>>& requirements,
                              const IndexedPackage& package, const PythonVersion& version) {
    if (!requirements) return Compatibility::Unknown;
    Compatibility fit = Compatibility::Allowed;
    for (const auto& [name, specifiers, conditional] : *requirements) {
      if (name != normal_package_name(package.name)) continue;
      if (!satisfies(version, specifiers)) {
        if (!conditional) return Compatibility::Conflict;
        if (fit != Compatibility::Pinned) fit = Compatibility::Unknown;
      } else if (specifiers.starts_with("==") && !specifiers.ends_with('*')) {
        fit = Compatibility::Pinned;
      }
    }
    return fit;
  }

  Compatibility fit(const IndexedVersion& leading, const IndexedVersion& own,
                    const RequirementsLookup& lookup) const {
    const Compatibility ours = fit_in(lookup(package_, own), leader_, leading.version);
    if (ours == Compatibility::Conflict) return ours;
    const Compatibility theirs = fit_in(lookup(leader_, leading), package_, own.version);
    return theirs == Compatibility::Conflict || theirs == Compatibility::Pinned ? theirs : ours;
  }

  // Whether even this package's newest version supports only older leaders. pip would then
  // backtrack to a version so old that it requires nothing.
  bool lags_behind(const IndexedVersion& leading, const RequirementsLookup& lookup) const {
    if (newest_ == nullptr) return false;
    const auto requirements = lookup(package_, *newest_);
    const auto last_served =
        std::find_if(leader_.versions.rbegin(), leader_.versions.rend(), [&](const auto& one) {
          return fit_in(requirements, leader_, one.version) != Compatibility::Conflict;
        });
    return last_served != leader_.versions.rend() && last_served->version < leading.version;
  }

  // For a day without a nightly. One may still be published, so the last nightly is used in its
  // place only once the package has stopped publishing them.
  Match last_nightly_for(const IndexedVersion& leading, Day day,
                         const RequirementsLookup& lookup) const {
    const auto& [last_day, last] = *by_day_.rbegin();
    const bool stopped =
        day > last_day &&
        std::ranges::any_of(leader_.versions, [since = last_day](const IndexedVersion& one) {
          return version_date(one.version).value_or(since) - since > kLongestDelay;
        });
    return {stopped && !last->yanked && fit(leading, *last, lookup) == Compatibility::Allowed,
            last};
  }

  // For a release number of the leader that this package lacks.
  Match last_release_for(const IndexedVersion& leading, const RequirementsLookup& lookup) const {
    const auto is_usable = [&](const auto& entry) {
      return entry.first < leading.version && !entry.second->yanked;
    };
    const auto last = std::find_if(by_number_.rbegin(), by_number_.rend(), is_usable);
    if (last == by_number_.rend()) return {.exists = false};
    const Compatibility found = fit(leading, *last->second, lookup);
    if (found != Compatibility::Unknown) return {found != Compatibility::Conflict, last->second};
    // The requirements are unknown. One missing release may just be late, but two mean that the
    // package has stopped following the leader's numbers.
    const PythonVersion& newest = by_number_.rbegin()->first;
    const auto missed = std::ranges::count_if(leader_.versions, [&](const IndexedVersion& one) {
      return !version_date(one.version) && one.version.without_local() > newest;
    });
    return {.exists = leading.version > newest && missed > 1};
  }

  const IndexedPackage& package_;
  const IndexedPackage& leader_;
  Index<std::uint64_t> by_stamp_;
  Index<Day> by_day_;
  Index<PythonVersion> by_number_;  // The versions without a date.
  const IndexedVersion* newest_ = nullptr;
  bool shares_numbering_ = false;  // Most of its releases share a number with one of the leader's.
};

std::vector<Follower> followers_in(const std::vector<IndexedPackage>& packages) {
  std::vector<Follower> followers;
  for (std::size_t place = 1; place < packages.size(); ++place) {
    followers.emplace_back(packages[place], packages.front());
  }
  return followers;
}

}  // namespace

PackageSets::PackageSets(std::vector<IndexedPackage> packages, const std::string& local_tag)
    : packages_(std::move(packages)) {
  for (IndexedPackage& package : packages_) {
    keep_one_flavour(package, local_tag, &package == packages_.data());
  }
}

std::vector<CatalogEntry> PackageSets::entries() const {
  const std::vector<Follower> followers = followers_in(packages_);
  std::vector<CatalogEntry> entries;
  for (const IndexedVersion& leading : packages_.front().versions) {
    CatalogEntry entry{.revision = {.version = leading.version.text()},
                       .withdrawn = leading.yanked};
    if (!is_version_name(entry.revision.version)) continue;
    for (const IndexedPackage& package : packages_) {
      entry.revision.packages.push_back({package.name});
    }
    entry.revision.packages.front().version = entry.revision.version;
    if (const std::optional<Day> day = version_date(leading.version)) entry.time = *day;
    for (const Follower& follower : followers) {
      const IndexedVersion* same_version = follower.counterpart(leading.version);
      entry.withdrawn |= same_version != nullptr && same_version->yanked;
    }
    entries.push_back(std::move(entry));
  }
  if (entries.empty()) throw bad_input("{} has no usable version", packages_.front().name);
  return entries;
}

bool PackageSets::complete(CatalogEntry& entry, const RequirementsLookup& pip_requirements) const {
  const IndexedPackage& leader = packages_.front();
  const auto leading = std::ranges::find(
      leader.versions, PythonVersion::parse(entry.revision.version), &IndexedVersion::version);
  if (leading == leader.versions.end()) {
    entry.problem = fmt::format("the index no longer lists {}", entry.revision.version);
    return false;
  }
  std::size_t place = 0;
  entry.problem.clear();
  for (const Follower& follower : followers_in(packages_)) {
    Package& package = entry.revision.packages.at(++place);
    const auto [exists, version] = follower.match(*leading, pip_requirements);
    if (!exists) {
      entry.problem = fmt::format("{} has no version that goes with {} {}", package.name,
                                  leader.name, entry.revision.version);
    } else if (version != nullptr) {
      package.version = version->version.text();
    }
  }
  return entry.problem.empty();
}

}  // namespace perfsheriff::sources
