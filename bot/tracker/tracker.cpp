#include "bot/tracker/tracker.h"

#include "bot/tracker/github_tracker.h"
#include "bot/tracker/people.h"

namespace perfsheriff {
namespace {

// The case in the store is the issue, and is rendered whenever somebody looks.
class LocalTracker final : public Tracker {
 public:
  std::optional<IssueRef> send(const Message&, const Case&) override { return std::nullopt; }
  std::int64_t answer(const Message&, const Order&) override { return 0; }

  void add_answerers(Answerers& answerers) override {
    add_answerer<PeopleQuestion>(
        answerers, [](const PeopleQuestion& question) { return people_from_git(question.commit); });
  }
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const Config& config, Clock& clock) {
  if (config.github) return make_github_tracker(config, clock);
  return std::make_unique<LocalTracker>();
}

}  // namespace perfsheriff
