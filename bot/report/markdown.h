// GitHub's Markdown. Benchmark names, commit subjects and log tails are other people's text: they
// must show as typed, and must not ping anybody, link an issue or change the layout. They enter a
// document only through `code`, `command`, `text` and `fenced`, which also hide secrets.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::markdown {

// GitHub takes 65,536 characters in a body or a comment. We count bytes, which is on the safe side.
constexpr std::size_t kBodyLimit = 65'536;

// At most `bytes` of a text. The middle goes, since long names tend to differ at the end.
std::string shorten(std::string_view text, std::size_t bytes);

// A code span, on one line and of bounded length.
std::string code(std::string_view text);
// The same but never shortened, for what is to be copied.
std::string command(std::string_view text);
// Running text, on one line and of bounded length.
std::string text(std::string_view text);
// A code block.
std::string fenced(std::string_view language, std::string_view text);

// The arguments below are Markdown already, but for the URL.
std::string link(std::string_view label, std::string_view url);
// A line of a table. It escapes the pipes in its cells.
std::string row(const std::vector<std::string>& cells);
// The first two lines of a table. A heading that ends in ':' aligns its column to the right.
std::string heading(std::vector<std::string> cells);
// A folded section. Markdown is off in `summary`, so it is for our own words alone.
std::string details(std::string_view summary, std::string_view body);
// The parts that are not empty, with a blank line between them.
std::string paragraphs(const std::vector<std::string>& parts);

}  // namespace perfsheriff::markdown
