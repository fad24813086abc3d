// Issues and comments that exist exactly once, though any write may be lost or may work unseen,
// and though GitHub's lists lag and at times come back empty.
//
// Before a first try the marker is sought once, since the store may have been lost. Before a retry
// it is sought twice, some seconds apart. A duplicate that slips through all the same is closed or
// deleted as soon as the lists show it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "bot/github/api.h"
#include "bot/report/issue.h"

namespace perfsheriff {

struct WantedIssue {
  std::string key;
  github::Standing standing = github::Standing::Open;
  std::function<IssueText(std::size_t room)> render;  // With a body of at most that many bytes.
  std::optional<IssueRef> known;                      // What the store has of it.
  std::optional<Time> refuted;  // A person's closing of that time is to be undone.
};

class Posts {
 public:
  Posts(github::Api& api, const Config& config, Clock& clock)
      : api_(api), project_(config.project.name), repo_(config.github->repo), clock_(clock) {}

  // Makes the issue, or brings it up to date. `retry` says that an earlier try may have worked.
  IssueRef put_issue(const WantedIssue& wanted, bool retry);
  // The issue that the store knows, if that is ours. A number means nothing in another repository,
  // so this is asked before every write.
  std::optional<github::Issue> find_known(const std::string& key, const IssueRef& known);
  // Adds the comment, or brings the one with that key up to date. Returns its id, which spares the
  // next call the search.
  std::int64_t put_comment(const github::Thread& thread, const std::string& key,
                           const std::string& text, bool retry, std::int64_t known_id = 0);

 private:
  std::vector<github::Issue> issues_with(const std::string& marker, std::size_t pages, bool retry);
  github::Issue find_or_create(const WantedIssue& wanted, const std::string& marker, bool retry);
  github::Issue create(const WantedIssue& wanted, const std::string& marker);
  void update(const github::Issue& issue, const WantedIssue& wanted, const std::string& marker,
              bool known_as_closed);
  void close_duplicates(const github::Issue& kept, const std::string& marker);

  github::Api& api_;
  std::string project_;
  std::string repo_;
  Clock& clock_;
};

}  // namespace perfsheriff
