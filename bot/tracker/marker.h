// GitHub has no idempotency keys, so all that we write carries a hidden marker by which we find it
// again. A marker is a whole line: other people's text, which we put only inside lines of our own,
// cannot forge one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/github/api.h"

namespace perfsheriff {

// "<!-- perfsheriff PROJECT KIND KEY -->"
std::string make_marker(std::string_view project, std::string_view kind, std::string_view key);
bool has_marker(std::string_view body, std::string_view marker);
// The project of the first marker of any kind.
std::optional<std::string> project_marked_in(std::string_view body);
// The key of the first marker of a case, whatever its project.
std::optional<std::string> case_marked_in(std::string_view body);

// What we last made of an issue. Wherever the issue now differs a person has changed it, and it
// stays so until the case changes in that very respect. It lives in the issue, so that one write
// changes both.
struct Stamp {
  github::Standing standing = github::Standing::Open;
  std::string title;                // As `digest_of` it.
  std::vector<std::string> labels;  // Likewise.
};

std::string digest_of(std::string_view text);

// An issue's body: our text between a marker and a stamp, and what people have put around them.
struct Frame {
  std::string before;
  std::string after;
  std::optional<Stamp> stamp;
};

// If people have removed the marker or the stamp, all of the body counts as theirs.
Frame read_frame(std::string_view body, std::string_view project, std::string_view marker);
std::string fill_frame(const Frame& frame, std::string_view project, std::string_view marker,
                       std::string_view text);

}  // namespace perfsheriff
