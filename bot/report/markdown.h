// Building blocks for GitHub's Markdown.
//
// Benchmark names, commit subjects and log tails are untrusted text. They must show as typed, and
// must not mention anybody, link to an issue or change the layout. So they enter a document only
// through `code`, `command`, `text` and `fenced`, which escape them and also mask secrets.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "core/model/build.h"

namespace perfsheriff::report {

namespace markdown {

// GitHub allows 65,536 characters in an issue's body or a comment. We count bytes, which errs on
// the safe side.
constexpr std::size_t kBodyLimit = 65'536;

// Cuts a text to at most `bytes`. It removes the middle, since long names tend to differ at the
// end.
std::string shorten(std::string_view text, std::size_t bytes);

// A code span, on one line and of bounded length.
std::string code(std::string_view text);
// A code span that is never shortened, for text that readers will copy.
std::string command(std::string_view text);
// Ordinary text, on one line and of bounded length.
std::string text(std::string_view text);
// A fenced code block.
std::string fenced(std::string_view language, std::string_view text);

// The functions below take arguments that are already Markdown, except for `url`.

// A link, or only the label if `url` is not HTTP or HTTPS.
std::string link(std::string_view label, std::string_view url);
// One row of a table. Pipes in the cells are escaped.
std::string row(const std::vector<std::string>& cells);
// The first two lines of a table. A heading that ends in ':' aligns its column to the right.
std::string heading(std::vector<std::string> cells);
// A collapsed section. GitHub does not read `summary` as Markdown, so escaping does not work there:
// pass only our own words.
std::string details(std::string_view summary, std::string_view body);
// Joins the parts that are not empty with blank lines.
std::string paragraphs(const std::vector<std::string>& parts);
// How many lines are not empty.
std::size_t count_lines(std::string_view text);

}  // namespace markdown

// Links to commits, and mentions of people, in Markdown.

struct HostedRepository {
  std::string host;  // Includes the port of an HTTPS remote.
  std::string name;  // "OWNER/NAME"
};

// The host and the name in an HTTPS, SSH or git:// remote, without credentials. Unset for a local
// path.
std::optional<HostedRepository> hosted_repository(std::string_view remote);
// The web page of a commit. Empty if the remote is not hosted.
std::string commit_url(std::string_view remote, std::string_view sha);
// The short SHA, as a link if the remote is hosted.
std::string commit_link(std::string_view remote, std::string_view sha);
// The version of a published build, or else a link to its commit.
std::string revision_link(std::string_view remote, const Revision& revision);

// The remote that holds the culprit's commits: the project's, a companion's or a submodule's.
const std::string& culprit_remote(const Culprit& culprit, const Config& config);
// A link to the blamed commit. The case must blame one.
std::string culprit_link(const Case& c, const Config& config);
// "#12", as a link to that issue or pull request.
std::string issue_link(std::int64_t number, std::string_view url);
// A link to the case's issue, or "case 3" if it has none.
std::string case_link(const RelatedCase& other);

// "1a2b3c4, `Upsample in float32` (#512), by @ann", for a commit in the culprit's repository.
std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config);

// Whether the text is exactly "@LOGIN" or "@ORG/TEAM". A bot's "@NAME[bot]" is not.
bool is_mentionable(std::string_view mention);

}  // namespace perfsheriff::report
