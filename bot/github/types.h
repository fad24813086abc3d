// What we use of GitHub's objects. All text in them is other people's.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff::github {

struct User {
  std::string login;  // Empty for a deleted account, or an address that belongs to none.
  bool is_bot = false;
};

struct Issue {
  std::int64_t number = 0;
  std::string url;
  std::string title;
  std::string body;
  User author;
  bool open = true;
  bool is_pull_request = false;
  std::vector<std::string> labels;
  User closed_by;          // Lists leave it out.
  bool completed = false;  // Whether it was closed as completed.
  bool reopened = false;
  Time closed_at;
};

struct Comment {
  std::int64_t id = 0;
  std::int64_t thread = 0;  // The number of its issue or pull request.
  std::string body;
  User author;
  Time created_at;
  Time updated_at;
};

struct PullRequest {
  std::int64_t number = 0;
  std::string url;
  User author;
  std::string title;
  bool merged = false;
  bool open = false;
  std::string base_branch;
  std::string base_repo;
  std::string head;
  std::string head_repo;  // Empty if the fork was deleted.
  std::string merge_commit;
  Time updated_at;
  Time head_repo_pushed_at;  // To any of its branches.
};

}  // namespace perfsheriff::github
