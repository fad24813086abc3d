// The Catalog interface: which published versions exist, and where their files are. There is one
// kind for each `nightly.source` other than git, in pip/pip_catalog.cpp, github_catalogs.cpp and
// command_catalog.cpp. catalog.cpp has what they share: version names, ordering and the download
// cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/lookup.h"
#include "bot/sources/git/mirrors.h"
#include "bot/store/store.h"

namespace perfsheriff::sources {

struct RemoteFile {
  std::string name;
  std::string address;  // A path or an id that only its catalog interprets.
  std::string sha256;   // In hex, if it is known.
};

// One version, as a catalog lists it.
struct CatalogEntry {
  Revision revision;  // Without companions.
  // Used to choose the commits of companions that follow the build's date.
  std::optional<Time> time;
  bool withdrawn = false;  // Yanked. It is installed only if somebody names it.
  std::string tag;         // The git tag, for a release.
  std::vector<RemoteFile> files;
  std::string problem;  // Why Catalog::complete() failed, if the catalog knows.
};

// Calls may block or throw Error, and may come from several threads at once.
class Catalog {
 public:
  static constexpr std::uint64_t kLargestFile = 20'000'000'000;

  virtual ~Catalog() = default;

  // Returns the versions, oldest first. If there are none, throws bad input with the likely cause.
  virtual std::vector<CatalogEntry> list() = 0;
  // Fills in the details that cost a request for each version. Returns false if the version turns
  // out to have nothing to install.
  virtual bool complete(CatalogEntry& /*listing*/) { return true; }
  // Whether the names alone show that `one` is older than `other`. This orders a new version
  // against those that are no longer listed, which otherwise count as older.
  virtual bool precedes(const std::string& /*one*/, const std::string& /*other*/) const {
    return false;
  }

  // Whether the bot downloads a version's files. If not, the runner fetches them without
  // credentials.
  virtual bool has_downloads() const { return false; }
  // Downloads the version's files into an empty directory. Returns false if they no longer exist.
  virtual bool download(const CatalogEntry& /*listing*/,
                        const std::filesystem::path& /*directory*/) {
    return false;
  }
};

// make_catalog() chooses by `nightly.source`. These functions do no I/O, and the configuration must
// outlive the catalog.
std::unique_ptr<Catalog> make_catalog(const Config& config);
std::unique_ptr<Catalog> make_pip_catalog(const Config& config);
std::unique_ptr<Catalog> make_release_catalog(const Config& config);
std::unique_ptr<Catalog> make_workflow_catalog(const Config& config);
std::unique_ptr<Catalog> make_command_catalog(const Config& config);

// Whether `text` is safe as a version, which ends up in variables, labels and commands that people
// copy. It must be at most 200 letters, digits and `._+-!=:@/~`, and start with a letter or a
// digit.
bool is_version_name(std::string_view text);

// The end of a failed program's standard error, with secrets masked, for use in a message.
std::string stderr_tail(std::string_view errors);

// Sorts versions by the numbers in their names, if all names follow one scheme, such as "v1.2",
// "b4077" or "nightly-2024-04-25". Otherwise it leaves the order unchanged, and returns false.
bool sort_by_number(std::vector<CatalogEntry>& entries);

// Returns the directory with a version's files, and downloads them if needed. If the source no
// longer has them, the directory holds only the reason (see kDownloadFailure). That is not an error
// yet, since a machine may still have the build.
//
// Once the downloads exceed a fifth of `project.cache_size`, those unused for three days are
// deleted.
std::filesystem::path obtain_download(const Config& config, Catalog& catalog,
                                      const Revision& revision);

// A snapshot of a catalog's versions, in the stable order that the store records.

using Precedes = std::function<bool(const std::string& one, const std::string& other)>;

// Each version's position, by its name.
using VersionPositions = std::map<std::string, std::int64_t, std::less<>>;

// Gives a position to each new version in `listed` (oldest first, without duplicates), and stores
// it. Returns the positions of all versions that were ever listed. `precedes` is Catalog::precedes.
//
// A position never changes. Positions are far apart, so that a version which appears late fits
// between its neighbours.
VersionPositions place_versions(store::Store& store, const std::vector<std::string>& listed,
                                const Precedes& precedes);

// Use each object from one thread only. Any call may block.
class VersionIndex {
 public:
  VersionIndex(const Config& config, Catalog& catalog);

  // The last `count` installable versions, oldest first. Throws bad input if there are none.
  std::vector<PlacedRevision> last(std::size_t count);
  // Finds a version by its name, which may omit the "+local" part. It also finds a withdrawn
  // version, and one that is no longer listed but was measured as a nightly.
  std::optional<PlacedRevision> find(const std::string& name);
  // Like find(), but throws bad input that lists the newest versions.
  PlacedRevision require(const std::string& name);
  // Answers a VersionsQuestion: `first`, the installable versions after it, and `last`.
  std::vector<PlacedRevision> range(const std::string& first, const std::string& last);

  bool is_withdrawn(const std::string& version) const;

 private:
  PlacedRevision placed(const CatalogEntry& entry);

  const Config& config_;
  Catalog& catalog_;
  store::Store store_;
  std::vector<CatalogEntry> entries_;
  VersionPositions positions_;
  std::optional<CompanionPins> companions_;
};

// The last `count` installable entries, oldest first. Throws bad input if there are none.
std::vector<CatalogEntry> last_installable(Catalog& catalog,
                                           const std::vector<CatalogEntry>& entries,
                                           std::size_t count);

}  // namespace perfsheriff::sources
