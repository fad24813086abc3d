// What differs between the published sources: which versions there are, and where their files lie.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"

namespace perfsheriff {

struct RemoteFile {
  std::string name;
  std::string address;  // In the catalog's own terms.
  std::string sha256;   // In hex, if it is known.
};

struct Listing {
  Revision revision;         // Without companions.
  std::optional<Time> time;  // For companions that go by date.
  bool withdrawn = false;    // Yanked: it is installed only for whoever names it.
  std::string tag;           // Of a release.
  std::vector<RemoteFile> files;
  std::string problem;  // Why it cannot be completed, if the catalog says.
};

// Calls may block, throw Error, and come from several threads at once.
class Catalog {
 public:
  static constexpr std::uint64_t kLargestFile = 20'000'000'000;

  virtual ~Catalog() = default;

  // Oldest first. Throws bad input, with the likely cause, rather than give none.
  virtual std::vector<Listing> list() = 0;
  // Adds what costs a request for each version. False if it has nothing to install after all.
  virtual bool complete(Listing& /*listing*/) { return true; }
  // Whether the names alone say that `one` is the older. It places versions that are listed no
  // more, which otherwise count as older than a new one.
  virtual bool precedes(const std::string& /*one*/, const std::string& /*other*/) const {
    return false;
  }

  // Whether the bot fetches a version's files. If not, the runner needs no credentials for that.
  virtual bool has_downloads() const { return false; }
  // Into an empty folder. False if they are gone.
  virtual bool download(const Listing& /*listing*/, const std::filesystem::path& /*folder*/) {
    return false;
  }
};

// They do no I/O. The configuration must outlive them.
std::unique_ptr<Catalog> make_catalog(const Config& config);
std::unique_ptr<Catalog> make_pip_catalog(const Config& config);
std::unique_ptr<Catalog> make_release_catalog(const Config& config);
std::unique_ptr<Catalog> make_workflow_catalog(const Config& config);
std::unique_ptr<Catalog> make_command_catalog(const Config& config);

// A version becomes a variable, a label and a word of a command that people copy. So it is at most
// 200 letters, digits and `._+-!=:@/~`, and starts with a letter or a digit.
bool is_version_name(std::string_view text);

// The end of what a program that failed wrote to standard error, fit for a message.
std::string complaint_in(std::string_view errors);

}  // namespace perfsheriff
