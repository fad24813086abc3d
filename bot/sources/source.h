#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/domain/lookup.h"
#include "core/model/job.h"

namespace perfsheriff {

// Calls may block or throw Error, and may come from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  // Registers the handlers for PollQuestion, and for the lookups that tasks make about history.
  virtual void add_answerers(Answerers& answerers) = 0;
  // Fetches what the job's builds need, and fills in its repositories, submodules and downloads.
  virtual void supply(Job& job) = 0;
};

// make_source() chooses by `nightly.source`. A source does no I/O until it is used, and the
// configuration must outlive it.
std::unique_ptr<Source> make_source(const Config& config);
std::unique_ptr<Source> make_git_source(const Config& config);

}  // namespace perfsheriff
