#include "core/git/reverts.h"

#include <set>

#include <fmt/core.h>

#include "core/base/digits.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::size_t kLongestMessage = std::size_t{64} << 10;
// How far back to search for a subject or a pull request's number: over a year of PyTorch.
constexpr int kMostAncestors = 20'000;

// The longest prefix of the text that consists of `letters`.
std::string leading(std::string_view text, std::string_view letters) {
  return std::string(text.substr(0, text.find_first_not_of(letters)));
}

// The rest of each line that begins with `start`, after an optional "* ".
std::vector<std::string_view> after_each(std::string_view start, std::string_view message) {
  std::vector<std::string_view> found;
  for (std::string_view line : split(message, '\n')) {
    line = trim(line);
    if (line.starts_with("* ")) line.remove_prefix(2);
    if (line.starts_with(start)) found.push_back(line.substr(start.size()));
  }
  return found;
}

// Finds an ancestor of one commit by its SHA, its subject or its pull request.
class Ancestors {
 public:
  Ancestors(const std::filesystem::path& repository, const std::string& commit)
      : repository_(repository), parent_(commit + "^") {}

  std::optional<std::string> with_sha(const std::string& sha) const {
    auto full = git_output(repository_, {"rev-parse", "--verify", "--quiet", sha + "^{commit}"});
    const bool is_ancestor =
        full && git_output(repository_, {"merge-base", "--is-ancestor", *full, parent_});
    return is_ancestor ? full : std::nullopt;
  }

  // Returns the newest match, because a revert undoes the latest landing of a change.
  template <class Predicate>
  std::optional<std::string> with_subject(Predicate matches) {
    if (!log_) {
      log_ = git_output(repository_, {"log", "--topo-order", "--no-show-signature", "--format=%H %s",
                                   fmt::format("--max-count={}", kMostAncestors), parent_, "--"})
                 .value_or("");
    }
    for (const std::string_view line : split(*log_, '\n')) {
      const std::size_t blank = line.find(' ');
      if (blank != std::string_view::npos && matches(line.substr(blank + 1))) {
        return std::string(line.substr(0, blank));
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> of_pull_request(const std::string& number) {
    if (number.empty()) return std::nullopt;
    return with_subject([&](std::string_view subject) {
      return subject.starts_with("Merge pull request #" + number + " ") ||
             subject.ends_with("(#" + number + ")");
    });
  }

 private:
  const std::filesystem::path& repository_;
  std::string parent_;
  std::optional<std::string> log_;
};

// Finds the reverted pull request's number in "Reverts OWNER/NAME#12", in "Reverted
// https://github.com/OWNER/NAME/pull/12 on behalf of …", or in the name of the Revert button's
// branch: "Merge pull request #13 from OWNER/revert-12-topic".
std::string pull_request_in(std::string_view message) {
  for (const auto& [start, mark] : {std::pair<std::string_view, std::string_view>{"Reverts ", "#"},
                                    {"Reverted ", "/pull/"},
                                    {"Merge pull request #", "/revert-"}}) {
    for (std::string_view rest : after_each(start, message)) {
      if (start.starts_with("Revert")) rest = rest.substr(0, rest.find(' '));
      const std::size_t at = rest.find(mark);
      if (at != std::string_view::npos) return leading(rest.substr(at + mark.size()), kDigits);
    }
  }
  return "";
}

// Extracts SUBJECT from `Revert "SUBJECT" (#13)`, or from `Back out "SUBJECT"` (Meta's tools).
std::string_view subject_quoted_in(std::string_view subject) {
  if (!subject.starts_with("Revert \"") && !subject.starts_with("Back out \"")) return {};
  const std::size_t first = subject.find('"') + 1;
  const std::size_t last = subject.rfind('"');
  return last < first ? std::string_view() : subject.substr(first, last - first);
}

}  // namespace

std::optional<std::string> commit_reverted_by(const std::filesystem::path& repository,
                                              const std::string& commit) {
  if (!is_full_sha(commit)) return std::nullopt;
  const std::string whole =
      git_output(repository, {"log", "-1", "--no-show-signature", "--format=%B", commit, "--"})
          .value_or("");
  const std::string_view message = first_bytes(whole, kLongestMessage);
  const std::string_view subject = message.substr(0, message.find('\n'));
  Ancestors ancestors(repository, commit);

  std::set<std::string> shas;
  for (const std::string_view rest : after_each("This reverts commit ", message)) {
    const std::string sha = leading(rest, kHexDigits);
    if (looks_like_sha(sha)) shas.insert(sha);
  }
  if (shas.size() > 1) return std::nullopt;
  // The SHA may not be an ancestor: a squashed pull request can name a commit of its own branch.
  if (auto original = shas.empty() ? std::nullopt : ancestors.with_sha(*shas.begin())) {
    return original;
  }
  if (to_lower(subject).find("revert") != std::string::npos) {
    if (auto original = ancestors.of_pull_request(pull_request_in(message))) return original;
  }
  const std::string_view quoted = subject_quoted_in(subject);
  if (quoted.empty()) return std::nullopt;
  // The Revert button quotes the pull request's title, and the squashed commit's subject is that
  // title followed by the number.
  return ancestors.with_subject([&](std::string_view candidate) {
    return candidate == quoted ||
           (candidate.starts_with(quoted) && candidate.substr(quoted.size()).starts_with(" (#"));
  });
}

}  // namespace perfsheriff
