// The hidden HTML comments in what the bot posts.
//
// GitHub has no idempotency keys, so every issue and comment carries a marker by which we can find
// it again. A marker is always a whole line. Untrusted text only ever appears inside a line of
// ours, so it cannot forge one.
//
// An issue's text also ends with a stamp, which records the title, labels and state that we last
// wrote.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/github/api.h"

namespace perfsheriff::tracker {

// "<!-- perfsheriff PROJECT KIND KEY -->"
std::string make_marker(std::string_view project, std::string_view kind, std::string_view key);
bool has_marker(std::string_view body, std::string_view marker);
// The project in the first marker of any kind.
std::optional<std::string> project_marked_in(std::string_view body);
// The key in the first marker of the kind "case", whatever its project.
std::optional<std::string> case_marked_in(std::string_view body);

// What we last wrote to an issue. Where the issue differs from its stamp, a person has changed it,
// and we keep that change until the case itself changes in the same respect. The stamp is stored in
// the issue's body, so that one write updates both.
struct IssueStamp {
  github::IssueState state = github::IssueState::Open;
  std::string title;                // Its `short_digest`.
  std::vector<std::string> labels;  // The `short_digest` of each.
};

std::string short_digest(std::string_view text);

// An issue's body without our text, which lies between the marker and the stamp. People may add
// their own text before and after it, and updates keep that.
struct IssueBody {
  std::string before;
  std::string after;
  std::optional<IssueStamp> stamp;
};

// If people have removed the marker or the stamp, the whole body counts as their text.
IssueBody parse_issue_body(std::string_view body, std::string_view project,
                           std::string_view marker);
// The whole body, with `text` between the marker and the stamp.
std::string format_issue_body(const IssueBody& parts, std::string_view project,
                              std::string_view marker, std::string_view text);

}  // namespace perfsheriff::tracker
