// Converts Markdown to HTML. view.h declares the functions.

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "bot/web/view.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr auto kNpos = std::string_view::npos;
using Lines = std::span<const std::string_view>;

std::size_t backticks_at(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of('`', at), text.size()) - at;
}

// Returns the end of the code span or backslash escape that starts at `at`, or else at + 1.
std::size_t end_of_atom(std::string_view line, std::size_t at) {
  if (line[at] == '\\' && at + 1 < line.size() &&
      std::ispunct(static_cast<unsigned char>(line[at + 1])) != 0) {
    return at + 2;
  }
  const std::size_t ticks = backticks_at(line, at);
  if (ticks == 0) return at + 1;
  for (std::size_t next = at + ticks; (next = line.find('`', next)) != kNpos;) {
    const std::size_t run = backticks_at(line, next);
    next += run;
    if (run == ticks) return next;
  }
  return at + ticks;
}

std::size_t find_markup(std::string_view line, std::string_view wanted, std::size_t at) {
  for (; at < line.size(); at = end_of_atom(line, at)) {
    if (line.substr(at).starts_with(wanted)) return at;
  }
  return kNpos;
}

enum class Form { Html, Text };

class LineWriter {
 public:
  explicit LineWriter(Form form) : form_(form) {}

  std::string write(std::string_view line) && {
    add(line);
    tag("");
    return std::move(done_);
  }

 private:
  void add(std::string_view line) {
    constexpr std::string_view kBreak = "&#8203;";
    while (!line.empty()) {
      std::size_t used = line.starts_with("**")     ? bold(line)
                         : line.starts_with('[')    ? link(line)
                         : line.starts_with(kBreak) ? kBreak.size()
                                                    : 0;
      if (used == 0) used = atom(line.substr(0, end_of_atom(line, 0)));
      line.remove_prefix(used);
    }
  }

  // Each returns the number of bytes it consumed, or 0 if the line does not start with its
  // construct.
  std::size_t bold(std::string_view line) {
    const std::size_t end = find_markup(line, "**", 2);
    if (end == kNpos) return 0;
    tag("<strong>");
    add(line.substr(2, end - 2));
    tag("</strong>");
    return end + 2;
  }

  std::size_t link(std::string_view line) {
    const std::size_t middle = find_markup(line, "]", 1);
    if (middle == kNpos) return 0;
    const std::string_view rest = line.substr(middle);
    const std::size_t end = rest.find(')');
    if (end == kNpos || !(rest.starts_with("](https://") || rest.starts_with("](http://"))) {
      return 0;
    }
    tag(fmt::format("<a href=\"{}\">", escape_html(rest.substr(2, end - 2)).markup));
    add(line.substr(1, middle - 1));
    tag("</a>");
    return middle + end + 1;
  }

  std::size_t atom(std::string_view whole) {
    const std::size_t ticks = backticks_at(whole, 0);
    if (ticks == 0 || ticks == whole.size()) {
      text_ += ticks == 0 ? whole.substr(whole.size() - 1) : whole;
      return whole.size();
    }
    std::string_view code = whole.substr(ticks, whole.size() - 2 * ticks);
    if (code.starts_with(' ') && code.ends_with(' ') && !trim(code).empty()) {
      code = code.substr(1, code.size() - 2);
    }
    tag("<code>");
    text_ += code;
    tag("</code>");
    return whole.size();
  }

  void tag(std::string_view markup) {
    done_ += form_ == Form::Html ? escape_html(text_).markup + std::string(markup) : text_;
    text_.clear();
  }

  Form form_;
  std::string done_;
  std::string text_;  // Unescaped text since the last tag.
};

std::vector<std::string> cells_in(std::string_view row) {
  std::vector<std::string> cells;
  for (std::size_t start = 1, at = 1; at < row.size(); ++at) {
    if (row[at] != '|' || row[at - 1] == '\\') continue;
    cells.push_back(replace_all(trim(row.substr(start, at - start)), "\\|", "|"));
    start = at + 1;
  }
  return cells;
}

// Converts blocks one at a time. Each block consumes its lines from the front of lines_.
class BlockWriter {
 public:
  explicit BlockWriter(Lines lines) : lines_(lines) {}

  std::string write() && {
    while (!lines_.empty()) html_ += block();
    return std::move(html_);
  }

 private:
  static constexpr std::string_view kFold = "<details><summary>";

  std::string block() {
    const std::string_view first = lines_.front();
    if (backticks_at(first, 0) >= 3 && first.find('`', backticks_at(first, 0)) == kNpos) {
      return code_block();
    }
    if (first.starts_with('|')) return table(take_all("|"));
    if (first.starts_with("- ")) return wrap("ul", each(take_all("- "), 2, "li"));
    if (first.starts_with("> ")) return wrap("blockquote", each(take_all("> "), 2, "p"));
    lines_ = lines_.subspan(1);
    if (first.starts_with(kFold) && first.ends_with("</summary>")) {
      const std::string_view summary = first.substr(kFold.size(), first.rfind('<') - kFold.size());
      return fmt::format("{}{}</summary>\n", kFold, line(summary));
    }
    if (first == "</details>") return "</details>\n";
    if (first.starts_with('#') && first.find("# ") == first.find_first_not_of('#') - 1) {
      return wrap("h3", line(first.substr(first.find(' ') + 1)));
    }
    return trim(first).empty() ? "" : wrap("p", line(first));
  }

  std::string code_block() {
    const std::string_view opening = lines_.front();
    const std::string_view fence = opening.substr(0, backticks_at(opening, 0));
    std::string code;
    for (lines_ = lines_.subspan(1); !lines_.empty();) {
      const std::string_view next = std::exchange(lines_, lines_.subspan(1)).front();
      if (next == fence) break;
      code.append(next) += '\n';
    }
    if (opening.ends_with("mermaid")) return {};
    return fmt::format("<pre tabindex=\"0\">{}</pre>\n", escape_html(code).markup);
  }

  static std::string table(Lines rows) {
    if (rows.size() < 2) return each(rows, 0, "p");
    const std::vector<std::string> rule = cells_in(rows[1]);
    const auto row = [&](std::string_view text, std::string_view tag) {
      const std::vector<std::string> cells = cells_in(text);
      std::string html;
      for (std::size_t at = 0; at < cells.size(); ++at) {
        const bool right = at < rule.size() && rule[at].ends_with(':');
        html += fmt::format("<{0}{1}>{2}</{0}>", tag, right ? " class=\"number\"" : "",
                            line(cells[at]));
      }
      return wrap("tr", html);
    };
    std::string body;
    for (const std::string_view text : rows.subspan(2)) body += row(text, "td");
    return fmt::format("<div class=\"scroll\" tabindex=\"0\"><table>{}{}</table></div>\n",
                       wrap("thead", row(rows[0], "th")), wrap("tbody", body));
  }

  Lines take_all(std::string_view start) {
    std::size_t count = 0;
    while (count < lines_.size() && lines_[count].starts_with(start)) ++count;
    return std::exchange(lines_, lines_.subspan(count)).first(count);
  }

  static std::string each(Lines lines, std::size_t skipped, std::string_view tag) {
    std::string html;
    for (const std::string_view one : lines) html += wrap(tag, line(one.substr(skipped)));
    return html;
  }

  static std::string wrap(std::string_view tag, std::string_view html) {
    return fmt::format("<{0}>{1}</{0}>\n", tag, html);
  }
  static std::string line(std::string_view text) { return inline_markdown_to_html(text).markup; }

  Lines lines_;
  std::string html_;
};

}  // namespace

Html markdown_to_html(std::string_view markdown) {
  const std::vector<std::string_view> lines = split(markdown, '\n');
  return {BlockWriter(lines).write()};
}

Html inline_markdown_to_html(std::string_view markdown) {
  return {LineWriter(Form::Html).write(markdown)};
}

std::string inline_markdown_to_text(std::string_view markdown) {
  return LineWriter(Form::Text).write(markdown);
}

}  // namespace perfsheriff::web
