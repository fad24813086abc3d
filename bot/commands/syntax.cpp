#include "bot/commands/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>

#include <cmark-gfm.h>

#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

struct VerbSyntax {
  std::string_view arguments;
  std::string_view summary;
  bool measures = false;
};

// In the order of Verb.
constexpr auto kVerbSyntax = std::to_array<VerbSyntax>({
    {"", "This list"},
    {"", "What is running, the place in the queue and the time left"},
    {"", "Measures the case's two builds again", true},
    {" [GOOD..BAD]", "Bisects the case, or that range on any issue", true},
    {" [A..B]", "A pull request's head against its merge base, or B against A", true},
    {"", "Where the time went between the case's two builds", true},
    {"", "Measures the tip with the culprit reverted, and pushes nothing", true},
    {" [REF or #PR]", "Says whether that fixes the case, and closes it if that is on the branch",
     true},
    {" REASON",
     "Waives the regression at its measured size, or the part that `tests=`, `suite=` or "
     "`testbed=` selects; on a compared pull request, in advance"},
    {"", "Closes the case as noise"},
    {" SHA", "Names the culprit, where no bisection could"},
    {" #N", "Closes this issue, and lets that one track both"},
    {" @LOGIN…", "Adds people"},
    {"", "Stops this thread's jobs"},
});
static_assert(kVerbSyntax.size() == names_of(Verb{}).size());

constexpr std::string_view kProject = "project=";
constexpr auto kOptions = names("tests", "suite", "testbed", "variant");

const VerbSyntax& syntax_of(Verb verb) { return kVerbSyntax.at(static_cast<std::size_t>(verb)); }

std::string usage_line(Verb verb) {
  return fmt::format("/perf {}{}", name_of(verb), syntax_of(verb).arguments);
}

// Splits at spaces and tabs, except inside quotes or backticks that start a word or a value.
std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool opens = (words.back().empty() || words.back().ends_with('=')) &&
                       (letter == '"' || letter == '\'' || letter == '`');
    const std::size_t close = opens ? line.find(letter, at + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      words.back() += line.substr(at + 1, close - at - 1);
      at = close;
    } else if (letter == ' ' || letter == '\t') {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

Verb parse_verb(const std::string& word) {
  const auto verbs = names_of(Verb{});
  if (std::ranges::count(verbs, to_lower(word)) > 0) return parse_name<Verb>(to_lower(word));
  if (const std::optional<std::string_view> nearest = closest_match(word, verbs)) {
    throw bad_input("`{}` is no command. Did you mean `{}`?", word,
                    usage_line(parse_name<Verb>(*nearest)));
  }
  throw bad_input("`{}` is no command. `/perf help` lists them", word);
}

// A ref goes to git as one argument, never through a shell. It still must not look like an option.
std::string checked_ref(std::string_view ref) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._/~^+-@").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (ref.empty() || ref.starts_with('-') || ref.starts_with('.') ||
      !std::ranges::all_of(ref, allowed)) {
    throw bad_input("`{}` is no branch, tag or commit", ref);
  }
  return std::string(ref);
}

bool is_thread_number(std::string_view word) {
  return word.starts_with('#') && word.size() > 1 && word.size() < 12 &&
         word.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

// Git abbreviates a SHA to no fewer than four digits.
bool is_sha_or_prefix(std::string_view word) {
  return word.size() >= 4 && word.size() <= 40 &&
         word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Stores `word` in `options` if it has the form NAME=VALUE, and returns whether it does.
bool parse_option(const std::string& word, CommandOptions& options) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return false;
  const std::array targets{&options.tests, &options.suite, &options.testbed, &options.variant};
  auto& target = *targets.at(index_of_name(word.substr(0, equals), kOptions));
  if (target || equals + 1 == word.size()) {
    throw bad_input("`{}` takes one value, and is given once", word.substr(0, equals + 1));
  }
  target = word.substr(equals + 1);
  return true;
}

// Parses what follows "/perf accept": first any options, and then the reason, which it returns.
std::string parse_accept_reason(std::string_view line, CommandOptions& options) {
  const std::string spaced = replace_all(line, "\t", " ");
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty() && !word.starts_with(kProject)) words.emplace_back(word);
  }
  std::span<const std::string> rest =
      std::span(words).subspan(std::min<std::size_t>(words.size(), 2));
  const auto selects = [](const std::string& word) {
    return word.starts_with("tests=") || word.starts_with("suite=") || word.starts_with("testbed=");
  };
  while (!rest.empty() && selects(rest.front())) {
    // A quoted value may contain spaces.
    const std::string option = split_words(join(rest, " ")).front();
    parse_option(option, options);
    const auto blanks = static_cast<std::size_t>(std::ranges::count(option, ' '));
    rest = rest.subspan(std::min(rest.size(), blanks + 1));
  }
  return join(rest, " ");
}

// Returns whether the arguments are valid for the verb, and splits a range into its two ends.
bool normalize_arguments(Verb verb, std::vector<std::string>& arguments) {
  if (verb == Verb::Cc)
    return !arguments.empty() && std::ranges::all_of(arguments, report::is_mentionable);
  if (verb == Verb::Accept) return !arguments.front().empty();
  if (verb == Verb::Blame || verb == Verb::Duplicate) {
    if (arguments.size() != 1) return false;
    arguments = {to_lower(arguments.front())};
    return verb == Verb::Blame ? is_sha_or_prefix(arguments[0]) : is_thread_number(arguments[0]);
  }
  if (arguments.empty() || verb == Verb::Noise) return true;  // `noise` ignores any reason given.
  if (arguments.size() > 1) return false;
  const std::string word = arguments.front();
  const std::size_t dots = word.find("..");
  if (verb == Verb::Verify && dots == std::string::npos) {
    arguments = {is_thread_number(word) ? word : checked_ref(word)};
    return true;
  }
  if ((verb != Verb::Bisect && verb != Verb::Compare) || dots == std::string::npos) return false;
  if (word.find("...") != std::string::npos) {
    throw bad_input("a range has two dots: `{}`", replace_all(word, "...", ".."));
  }
  arguments = {checked_ref(word.substr(0, dots)), checked_ref(word.substr(dots + 2))};
  return true;
}

constexpr std::size_t kMaxLineBytes = 1'000;

// command_lines() puts "\1NUMBER\1" before each line that looks like a command, parses the comment,
// and sees which labels are left in plain text. The parser's own line numbers are unreliable within
// a paragraph.
constexpr char kLabelDelimiter = '\1';

// An HTML element whose content is not the author's own words.
struct HtmlQuote {
  std::string_view open;
  std::string_view close;
};

constexpr auto kHtmlQuotes = std::to_array<HtmlQuote>(
    {{"<!--", "-->"}, {"<pre", "</pre>"}, {"<code", "</code>"}, {"<blockquote", "</blockquote>"}});

// Matches a whole tag name, so that "<precision_t>" does not open "<pre>".
bool opens(const HtmlQuote& element, std::string_view text) {
  if (!text.starts_with(element.open)) return false;
  const std::string_view next = text.substr(element.open.size(), 1);
  return element.open == "<!--" || trim(next).empty() || next == ">";
}

// Four spaces or a tab before it could make it code.
bool looks_like_command(std::string_view line) {
  const std::string_view words = trim(line);
  return line.find_first_not_of(' ') < 4 && line[line.find_first_not_of(' ')] == '/' &&
         (words == "/perf" || words.starts_with("/perf ") || words.starts_with("/perf\t"));
}

// The run of backticks or tildes with which the line opens a code block, if it does.
std::string_view opening_fence(std::string_view line) {
  const std::string_view words =
      line.substr(std::min(line.find_first_not_of(" \t-+*.)0123456789"), line.size()));
  if (!words.starts_with("```") && !words.starts_with("~~~")) return {};
  const std::string_view fence = words.substr(0, words.find_first_not_of(words[0]));
  return fence[0] == '`' && words.find('`', fence.size()) != std::string_view::npos ? "" : fence;
}

// Tracks block quotes and code fences in the raw text. The Markdown parser ignores them inside an
// HTML block, or where pasted text lacks its list's indentation. Commands there must still not run:
// typing a command again costs less than running a pasted one by mistake.
class QuoteTracker {
 public:
  // Must be called for every line, in order.
  bool is_quoted(std::string_view line) {
    const std::string_view words = trim(line);
    if (!fence_.empty()) {
      const bool is_bare = words.find_first_not_of(fence_[0]) == std::string_view::npos;
      if (is_bare && words.starts_with(fence_)) fence_ = {};
      return true;
    }
    fence_ = opening_fence(line);
    in_quote_ = words.starts_with('>') || (in_quote_ && !words.empty() && fence_.empty());
    return in_quote_;
  }

 private:
  std::string_view fence_;
  bool in_quote_ = false;  // A quote runs on to the next blank line.
};

// Returns the comment's text and raw HTML, without its Markdown quotes and code.
std::string without_markdown_quotes(std::string_view comment) {
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> tree(
      cmark_parse_document(comment.data(), comment.size(), CMARK_OPT_VALIDATE_UTF8),
      cmark_node_free);
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(tree.get()),
                                                                     cmark_iter_free);
  std::string kept;
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(walk.get());
    const cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_BLOCK_QUOTE) {
      cmark_iter_reset(walk.get(), node, CMARK_EVENT_EXIT);  // Skips its content.
    } else if (type == CMARK_NODE_TEXT) {
      kept += replace_all(cmark_node_get_literal(node), "<", " ");
    } else if (type == CMARK_NODE_HTML_BLOCK || type == CMARK_NODE_HTML_INLINE) {
      kept += cmark_node_get_literal(node);
    }
  }
  return kept;
}

// Markdown passes HTML through without matching its tags. An unclosed element runs to the end.
std::string without_html_quotes(std::string_view html) {
  std::string kept;
  for (std::size_t at = 0; at < html.size();) {
    const auto* element = std::ranges::find_if(
        kHtmlQuotes, [&](const HtmlQuote& one) { return opens(one, html.substr(at)); });
    if (element == kHtmlQuotes.end()) {
      kept += html[at++];
    } else {
      at = html.find(element->close, at + 1);
    }
  }
  return kept;
}

}  // namespace

std::optional<std::string> project_option(std::string_view line) {
  for (const std::string& word : split_words(line)) {
    if (word.starts_with(kProject)) return word.substr(kProject.size());
  }
  return std::nullopt;
}

ParsedCommand parse_command(std::string_view line) {
  std::vector<std::string> words = split_words(line);
  std::erase_if(words, [](const std::string& word) { return word.starts_with(kProject); });
  if (words.size() < 2) return {};
  ParsedCommand parsed{.verb = parse_verb(words[1])};
  for (const std::string& word : std::span(words).subspan(2)) {
    if (syntax_of(parsed.verb).measures && parse_option(word, parsed.options)) continue;
    for (const std::string_view part : split(word, parsed.verb == Verb::Cc ? ',' : '\n')) {
      if (!part.empty()) parsed.arguments.emplace_back(part);
    }
  }
  if (parsed.verb == Verb::Accept) parsed.arguments = {parse_accept_reason(line, parsed.options)};
  if (!normalize_arguments(parsed.verb, parsed.arguments)) {
    throw bad_input("Write it as `{}`", usage_line(parsed.verb));
  }
  return parsed;
}

std::string help_text() {
  std::string table = report::markdown::heading({"Command", "Does"});
  for (const std::string_view name : names_of(Verb{})) {
    const Verb verb = parse_name<Verb>(name);
    table += report::markdown::row(
        {report::markdown::code(usage_line(verb)), std::string(syntax_of(verb).summary)});
  }
  return table +
         "\nThose that measure take `tests=GLOB`, `suite=NAME`, `testbed=NAME` and `variant=NAME`.";
}

std::vector<std::string> command_lines(std::string_view comment) {
  std::vector<std::string_view> candidates;
  std::string labelled;
  QuoteTracker quotes;
  for (const std::string_view line : split(comment, '\n')) {
    std::string copy = to_lower(line);
    // The comment must not forge a label, either directly or with an entity such as "&#1;".
    std::ranges::replace(copy, kLabelDelimiter, '?');
    std::ranges::replace(copy, '&', '?');
    if (!quotes.is_quoted(line) && looks_like_command(copy)) {
      copy.insert(copy.find('/'), fmt::format("{0}{1}{0}", kLabelDelimiter, candidates.size()));
      candidates.push_back(trim(line));
    }
    labelled += copy + '\n';
  }
  if (candidates.empty()) return {};

  const std::string own_words = without_html_quotes(without_markdown_quotes(labelled));
  const std::vector<std::string_view> parts = split(own_words, kLabelDelimiter);
  std::vector<std::string> lines;
  for (std::size_t at = 1; at < parts.size() && lines.size() <= kMaxCommandsPerComment; at += 2) {
    const std::size_t number = parse_integer<std::size_t>(parts[at]).value();
    lines.emplace_back(first_bytes(candidates.at(number), kMaxLineBytes));
  }
  return lines;
}

}  // namespace perfsheriff::commands
