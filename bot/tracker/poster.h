// Idempotent writes of issues and comments to GitHub. Each must exist exactly once, although a
// request may be lost, or may succeed while its response is lost. GitHub's lists also lag behind
// writes, and sometimes come back empty.
//
// So before creating a post, we search for its marker (marker.h). A first attempt searches once, in
// case the store was lost. A retry searches twice, a few seconds apart. If a duplicate is still
// created, it is closed or deleted as soon as the lists show it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "bot/github/api.h"
#include "bot/report/issue.h"

namespace perfsheriff::tracker {

// What a case's issue should look like.
struct DesiredIssue {
  std::string key;  // The case's key, which goes into the marker.
  github::IssueState state = github::IssueState::Open;
  std::function<report::IssueText(std::size_t room)> render;  // The body must fit in `room` bytes.
  std::optional<IssueRef> known;  // The issue that the store has on record.
  std::optional<Time> refuted;    // If a person closed the issue at this time, reopen it.
};

// In all calls, `retry` means that an earlier attempt may have succeeded.
class Poster {
 public:
  Poster(github::Api& api, const Config& config, Clock& clock)
      : api_(api), project_(config.project.name), repo_(config.github->repo), clock_(clock) {}

  // Creates the issue, or brings it up to date.
  IssueRef put_issue(const DesiredIssue& desired, bool retry);

  // Fetches the issue that the store has on record, if it really is this case's. After
  // `github.repo` changes, the same number may be somebody else's issue, so this is checked before
  // every write.
  std::optional<github::Issue> find_known(const std::string& key, const IssueRef& known);

  // Adds a comment, or updates the one with that key. Returns its id, which a later call can pass
  // as `known_id` to skip the search.
  std::int64_t put_comment(const github::Thread& thread, const std::string& key,
                           const std::string& text, bool retry, std::int64_t known_id = 0);
  // The id of the comment with that key, or 0 if there is none.
  std::int64_t find_comment(const github::Thread& thread, const std::string& key);

 private:
  std::vector<github::Issue> issues_with(const std::string& marker, std::size_t pages, bool retry);
  github::Issue find_or_create(const DesiredIssue& desired, const std::string& marker, bool retry);
  github::Issue create(const DesiredIssue& desired, const std::string& marker);
  void update(const github::Issue& issue, const DesiredIssue& desired, const std::string& marker,
              bool known_as_closed);
  void close_duplicates(const github::Issue& kept, const std::string& marker);

  github::Api& api_;
  std::string project_;
  std::string repo_;
  Clock& clock_;
};

}  // namespace perfsheriff::tracker
