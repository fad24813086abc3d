// Just enough of Markdown to tell a writer's own words from those that they quote. Where the two
// are hard to tell apart, a line counts as quoted: it is cheap to type a command again.

#include <algorithm>
#include <array>

#include "bot/commands/syntax.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::size_t kLongestLine = 1'000;

struct Enclosure {
  std::string_view open;
  std::string_view close;
};

constexpr auto kEnclosures = std::to_array<Enclosure>(
    {{"<!--", "-->"}, {"<pre", "</pre>"}, {"<code", "</code>"}, {"<blockquote", "</blockquote>"}});

// "<precision_t>" is no "<pre>".
bool opens(const Enclosure& enclosure, std::string_view text) {
  if (!text.starts_with(enclosure.open)) return false;
  const std::string_view next = text.substr(enclosure.open.size(), 1);
  return enclosure.open == "<!--" || trim(next).empty() || next == ">";
}

std::size_t run_of(char letter, std::string_view text) {
  return std::min(text.find_first_not_of(letter), text.size());
}

// Four spaces or a tab make a line code.
std::size_t indent_of(std::string_view line) {
  const std::size_t spaces = run_of(' ', line);
  return line.substr(spaces).starts_with('\t') ? spaces + 4 : spaces;
}

std::string_view without_bullets(std::string_view line) {
  while (true) {
    line = trim(line);
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    const std::string_view bullets = digits > 0 ? ".)" : "-+*";
    if (line.size() < digits + 2 || bullets.find(line[digits]) == kNowhere ||
        line[digits + 1] != ' ') {
      return line;
    }
    line.remove_prefix(digits + 2);
  }
}

// The backticks or tildes with which a line opens a code block, if it does.
std::string_view fence_of(std::string_view words) {
  if (words.starts_with("~~~")) return words.substr(0, run_of('~', words));
  const std::size_t ticks = run_of('`', words);
  return ticks >= 3 && words.find('`', ticks) == kNowhere ? words.substr(0, ticks) : "";
}

// The end of the next run of just so many backticks, within the paragraph.
std::size_t end_of_span(std::string_view text, std::size_t at, std::size_t ticks) {
  while ((at = text.find_first_of("`\n", at)) != kNowhere) {
    const std::size_t run = run_of('`', text.substr(at));
    if (run == ticks) return at + run;
    if (run == 0) {
      const std::string_view next = trim(text.substr(at + 1, text.find('\n', at + 1) - at - 1));
      if (next.empty() || !fence_of(next).empty()) break;
    }
    at += std::max<std::size_t>(run, 1);
  }
  return kNowhere;
}

// The end of the line that `at` is in, or of the one in which a code span or an HTML element that
// it opens is closed.
std::size_t end_of_line(std::string_view text, std::size_t at) {
  while ((at = text.find_first_of("\n`<", at)) != kNowhere && text[at] != '\n') {
    const std::string_view rest = text.substr(at);
    const std::size_t ticks = run_of('`', rest);
    const auto* enclosure =
        std::ranges::find_if(kEnclosures, [&](const Enclosure& one) { return opens(one, rest); });
    if (enclosure != kEnclosures.end()) {
      at = text.find(enclosure->close, at + 1);
    } else if (ticks > 0) {
      const std::size_t end = end_of_span(text, at + ticks, ticks);
      at = end == kNowhere ? at + ticks : end;
    } else {
      ++at;
    }
  }
  return std::min(at, text.size());
}

bool is_command(std::string_view words) {
  return words == "/perf" || words.starts_with("/perf ") || words.starts_with("/perf\t");
}

}  // namespace

std::vector<std::string> command_lines(std::string_view comment) {
  const std::string lower = to_lower(comment);
  const std::string_view text = lower;
  std::vector<std::string> lines;
  std::string_view fence;
  std::size_t fence_indent = 0;
  bool quoted = false;  // A quote runs on to the next blank line, with or without its ">".
  for (std::size_t at = 0, end = 0; at < text.size() && lines.size() <= kMostCommands;
       at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    const std::string_view line = text.substr(at, end - at);
    const std::string_view words = trim(line);
    if (!fence.empty()) {
      const bool closes = words.starts_with(fence) && run_of(fence[0], words) == words.size();
      if (closes && indent_of(line) < fence_indent + 4) fence = {};
      continue;
    }
    fence = fence_of(without_bullets(words));
    fence_indent = fence.empty() || indent_of(line) < 4 ? 0 : line.find(fence);
    quoted = without_bullets(words).starts_with('>') || (quoted && !words.empty() && fence.empty());
    if (quoted || !fence.empty()) continue;
    if (indent_of(line) < 4 && is_command(words)) {
      lines.emplace_back(head_of(trim(comment.substr(at, end - at)), kLongestLine));
    }
    end = end_of_line(text, at);
  }
  return lines;
}

}  // namespace perfsheriff
