// Fetches the project's submodules, nested ones too.
//
// Many projects have a submodule that no benchmark needs and that the bot cannot get: a private
// one, or one whose server is gone. So a submodule that cannot be fetched stays empty, and the
// build shows whether it is needed. A build may also get by without it and be slower, so a commit
// at which a submodule goes missing or comes back is never blamed (Difference::unfetched).
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/git/mirror.h"
#include "core/model/job.h"

namespace perfsheriff {

// Whether `project.submodules` asks for the one at `path`: by its own path, by a directory or a
// submodule that holds it, or because it holds one that is asked for.
bool is_selected(std::span<const std::string> globs, const std::string& path);

// What the relative URLs of a repository's submodules start from.
std::string submodule_base(const Remote& remote);

// Fetches for the builds of one job, and tries no server twice that has failed.
class SubmoduleFetcher {
 public:
  explicit SubmoduleFetcher(const Config& config) : config_(config) {}

  void fetch_for(const Build& build);
  // As Job::submodules.
  const std::vector<Repository>& found() const { return found_; }

 private:
  struct Parent;

  void fetch_below(const Parent& parent, const Build& build);
  // Returns why the commit cannot be had, if it cannot.
  std::string obtain(const Parent& parent, const Parent& child, Repository& repository);

  const Config& config_;
  std::vector<Repository> found_;
  std::map<std::string, std::string> failures_;  // By URL.
};

// Whether each selected submodule at and below a commit has been fetched, by its path from the
// project's root. `prefix` is the path of `mirror`'s repository, with a last slash.
std::map<std::string, bool> fetched_submodules(const Config& config, const Mirror& mirror,
                                               const std::string& commit,
                                               const std::string& prefix);

// Whether `path` is one of the revision's own submodules, or lies within one.
bool may_hold_submodule(const Config& config, const Revision& revision, const std::string& path);

// A sentence on each of the commit's own submodules whose server does not answer. Writes nothing,
// so it knows of none before a project that is given by its URL has first been fetched.
std::vector<std::string> probe_submodules(const Config& config, const std::string& commit);

}  // namespace perfsheriff
