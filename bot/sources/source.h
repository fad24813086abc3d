#pragma once

#include <memory>

#include "bot/config/config.h"
#include "bot/domain/lookup.h"
#include "core/model/job.h"

namespace perfsheriff {

// Where builds come from. Calls may block, throw Error, and come from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  // Adds the answerers of PollQuestion and of the questions that tasks ask about history.
  virtual void add_answerers(Answerers& answerers) = 0;
  // Fetches what the job's builds need, and fills in its repositories, submodules and downloads.
  virtual void supply(Job& job) = 0;
};

// They do no I/O until they are asked something. The configuration must outlive them.
std::unique_ptr<Source> make_source(const Config& config);
std::unique_ptr<Source> make_git_source(const Config& config);

}  // namespace perfsheriff
