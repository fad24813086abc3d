#include "bot/report/markdown.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::report {

namespace markdown {

namespace {

constexpr std::size_t kLongestSpan = 400;
constexpr std::size_t kLongestText = 1'000;
constexpr std::size_t kLongestBacktickRun = 40;
// GitHub looks for mentions and issue references after it has removed escapes, so a backslash does
// not prevent them. A zero-width space does.
constexpr std::string_view kZeroWidthSpace = "&#8203;";

// GitHub's parser reads at most 80 backticks as the delimiter of a code span, and at most 255 as a
// fence. So a long run in the text is split by zero-width spaces, or it could end the code early.
std::string split_long_backtick_runs(std::string_view text) {
  const std::string longest(kLongestBacktickRun, '`');
  return replace_all(text, longest, longest + "\u200B");
}

// A run of backticks that is longer than any in `text`.
std::string backticks_around(std::string_view text, std::size_t at_least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    at_least = std::max(at_least, run + 1);
  }
  std::string fence(at_least, '`');
  return fence;
}

std::string code_span(std::string_view text) {
  const std::string line = split_long_backtick_runs(text);
  if (trim(line).empty()) return "` `";
  // A Markdown renderer removes one space from each end of a code span.
  const bool padded = line.front() == '`' || line.back() == '`' || line.front() == ' ';
  return fmt::format("{0}{1}{2}{1}{0}", backticks_around(line, 1), padded ? " " : "", line);
}

bool is_letter_or_digit(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

// Whether the punctuation at `at` would be read as Markdown.
bool is_markup(std::string_view line, std::size_t at) {
  const char letter = line[at];
  const char next = at + 1 < line.size() ? line[at + 1] : ' ';
  if (letter == '_')
    return at == 0 || !is_letter_or_digit(line[at - 1]) || !is_letter_or_digit(next);
  if (letter == '-' || letter == '+' || letter == '=') return at == 0 && !is_letter_or_digit(next);
  if (letter == '.' || letter == ')') {
    return at > 0 && next == ' ' && line.find_first_not_of("0123456789") == at;
  }
  return std::string_view("\\`*[]<>&~$").find(letter) != std::string_view::npos;
}

// Whether the text on the two sides of this position would join into a mention, an issue reference
// or a link.
bool needs_break(std::string_view before, std::string_view after) {
  const std::string end = to_lower(last_bytes(before, 3));
  return end.ends_with('@') || end.ends_with('#') || end == "gh-" ||
         (end.ends_with(':') && after.starts_with("//")) ||
         (end == "www" && after.starts_with('.'));
}

}  // namespace

std::string shorten(std::string_view text, std::size_t bytes) {
  constexpr std::string_view kEllipsis = "…";
  if (text.size() <= bytes) return std::string(text);
  const std::size_t half = (std::max(bytes, kEllipsis.size()) - kEllipsis.size()) / 2;
  return fmt::format("{}{}{}", first_bytes(text, half), kEllipsis, last_bytes(text, half));
}

std::string code(std::string_view text) {
  return code_span(shorten(printable(redact(text)), kLongestSpan));
}

std::string command(std::string_view text) { return code_span(printable(redact(text))); }

std::string text(std::string_view text) {
  const std::string one_line = printable(replace_all(redact(trim(text)), "\n", " "));
  const std::string shortened = shorten(one_line, kLongestText);
  const std::string_view line = shortened;
  std::string escaped;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_markup(line, at)) escaped += '\\';
    escaped += line[at];
    if (needs_break(line.substr(0, at + 1), line.substr(at + 1))) escaped += kZeroWidthSpace;
  }
  return escaped;
}

std::string fenced(std::string_view language, std::string_view text) {
  const std::string safe = redact(trim(text));
  std::string lines;
  for (const std::string_view line : split(safe, '\n')) lines += printable(line) + '\n';
  lines = split_long_backtick_runs(lines);
  return fmt::format("{0}{1}\n{2}{0}", backticks_around(lines, 3), language, lines);
}

std::string link(std::string_view label, std::string_view url) {
  if (!url.starts_with("https://") && !url.starts_with("http://")) return std::string(label);
  std::string target;
  for (const char letter : url) {
    if (is_letter_or_digit(letter) ||
        std::string_view(":/.-_~%?=&#+").find(letter) != std::string::npos) {
      target += letter;
    } else {
      target += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return fmt::format("[{}]({})", label, target);
}

std::string row(const std::vector<std::string>& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) line += fmt::format(" {} |", replace_all(cell, "|", "\\|"));
  return line + '\n';
}

std::string heading(std::vector<std::string> cells) {
  std::vector<std::string> rule;
  for (std::string& cell : cells) {
    const bool right = cell.ends_with(':');
    if (right) cell.pop_back();
    rule.emplace_back(right ? "---:" : "---");
  }
  return row(cells) + row(rule);
}

std::string details(std::string_view summary, std::string_view body) {
  if (body.empty()) return {};
  return fmt::format("<details><summary>{}</summary>\n\n{}\n\n</details>", summary, trim(body));
}

std::string paragraphs(const std::vector<std::string>& parts) {
  std::vector<std::string> kept;
  for (const std::string& part : parts) {
    if (!trim(part).empty()) kept.emplace_back(trim(part));
  }
  return join(kept, "\n\n");
}

std::size_t count_lines(std::string_view text) {
  const auto has_text = [](std::string_view line) { return !line.empty(); };
  return static_cast<std::size_t>(std::ranges::count_if(split(text, '\n'), has_text));
}

}  // namespace markdown

namespace {

constexpr std::size_t kLongestMention = 140;

}  // namespace

std::optional<HostedRepository> hosted_repository(std::string_view remote) {
  constexpr auto kNowhere = std::string_view::npos;
  const bool web = remote.starts_with("https://");
  const bool url = web || remote.starts_with("ssh://") || remote.starts_with("git://");
  if (!url && remote.find("://") != kNowhere) return std::nullopt;
  if (url) remote.remove_prefix(remote.find("://") + 3);
  // Without a scheme, a remote is either "USER@HOST:PATH" or a local path.
  const std::size_t end = remote.find_first_of(url ? "/" : ":/");
  if (end == kNowhere || (!url && remote[end] == '/')) return std::nullopt;

  std::string_view host = remote.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  if (!web) host = host.substr(0, host.find(':'));
  std::string_view name = remote.substr(end + 1);
  if (name.ends_with('/')) name.remove_suffix(1);
  if (name.ends_with(".git")) name.remove_suffix(4);
  if (name.starts_with('/') || name.find('/') == kNowhere) return std::nullopt;
  return HostedRepository{.host = to_lower(host), .name = std::string(name)};
}

std::string commit_url(std::string_view remote, std::string_view sha) {
  const std::optional<HostedRepository> hosted = hosted_repository(remote);
  return hosted ? fmt::format("https://{}/{}/commit/{}", hosted->host, hosted->name, sha) : "";
}

std::string commit_link(std::string_view remote, std::string_view sha) {
  return markdown::link(markdown::text(short_sha(sha)), commit_url(remote, sha));
}

std::string revision_link(std::string_view remote, const Revision& revision) {
  return is_published(revision) ? markdown::code(revision.version)
                                : commit_link(remote, revision.commit);
}

std::string issue_link(std::int64_t number, std::string_view url) {
  return markdown::link(fmt::format("#{}", number), url);
}

std::string case_link(const RelatedCase& other) {
  return other.issue ? issue_link(other.issue->number, other.issue->url)
                     : fmt::format("case {}", other.id);
}

bool is_mentionable(std::string_view mention) {
  if (!mention.starts_with('@') || mention.size() > kLongestMention) return false;
  const auto is_name = [](std::string_view name) {
    const auto allowed = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    return !name.empty() && std::ranges::all_of(name, allowed);
  };
  const std::vector<std::string_view> parts = split(mention.substr(1), '/');
  // A login cannot contain a dot, so "@ann.lee" would mention "@ann".
  return parts.size() <= 2 && parts[0].find('.') == std::string_view::npos &&
         std::ranges::all_of(parts, is_name);
}

std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config) {
  std::string text = commit_link(culprit_remote(culprit, config), commit.sha);
  if (!culprit.repository.empty()) text += " in " + markdown::code(culprit.repository);
  text += ", " + markdown::code(commit.subject);
  if (people.pull_request && !people.pull_request_url.empty()) {
    text += " (" + issue_link(*people.pull_request, people.pull_request_url) + ")";
  }
  if (is_mentionable(people.author)) return text + ", by " + people.author;
  return commit.author_name.empty() ? text : text + ", by " + markdown::text(commit.author_name);
}

std::string culprit_link(const Case& c, const Config& config) {
  return commit_link(culprit_remote(*c.culprit, config), c.culprit->commits.front().sha);
}

const std::string& culprit_remote(const Culprit& culprit, const Config& config) {
  return culprit.repository.empty() ? config.project.repo : culprit.repository_url;
}

}  // namespace perfsheriff::report
