#include "bot/commands/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "bot/report/cc.h"
#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/nearest.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct Usage {
  std::string_view arguments;
  std::string_view summary;
  bool measures = false;
};

// In the order of Verb.
constexpr auto kUsages = std::to_array<Usage>({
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
    {" @LOGIN…", "Adds people"},
    {"", "Stops this thread's jobs"},
});
static_assert(kUsages.size() == names_of(Verb{}).size());

constexpr std::string_view kProject = "project=";
constexpr auto kOptions = names("tests", "suite", "testbed", "variant");

const Usage& usage_for(Verb verb) { return kUsages.at(static_cast<std::size_t>(verb)); }

std::string usage_line(Verb verb) {
  return fmt::format("/perf {}{}", name_of(verb), usage_for(verb).arguments);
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
  if (const std::optional<std::string_view> nearest = nearest_to(word, verbs)) {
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

bool is_pull_number(std::string_view word) {
  return word.starts_with('#') && word.size() > 1 && word.size() < 12 &&
         word.find_first_not_of("0123456789", 1) == std::string_view::npos;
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
  if (verb == Verb::Cc) return !arguments.empty() && std::ranges::all_of(arguments, is_mentionable);
  if (verb == Verb::Accept) return !arguments.front().empty();
  if (arguments.empty() || verb == Verb::Noise) return true;  // `noise` ignores any reason given.
  if (arguments.size() > 1) return false;
  const std::string word = arguments.front();
  const std::size_t dots = word.find("..");
  if (verb == Verb::Verify && dots == std::string::npos) {
    arguments = {is_pull_number(word) ? word : checked_ref(word)};
    return true;
  }
  if ((verb != Verb::Bisect && verb != Verb::Compare) || dots == std::string::npos) return false;
  if (word.find("...") != std::string::npos) {
    throw bad_input("a range has two dots: `{}`", replace_all(word, "...", ".."));
  }
  arguments = {checked_ref(word.substr(0, dots)), checked_ref(word.substr(dots + 2))};
  return true;
}

constexpr auto kNpos = std::string_view::npos;
constexpr std::size_t kMaxLineBytes = 1'000;

// The rest parses just enough Markdown to tell an author's own words from quoted ones. A doubtful
// line counts as quoted, since it is cheap to type a command again.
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

std::size_t leading_count(char letter, std::string_view text) {
  return std::min(text.find_first_not_of(letter), text.size());
}

// A tab counts as four spaces, which is the indentation of a code block.
std::size_t indentation(std::string_view line) {
  const std::size_t spaces = leading_count(' ', line);
  return line.substr(spaces).starts_with('\t') ? spaces + 4 : spaces;
}

std::string_view without_bullets(std::string_view line) {
  while (true) {
    line = trim(line);
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    const std::string_view bullets = digits > 0 ? ".)" : "-+*";
    if (line.size() < digits + 2 || bullets.find(line[digits]) == kNpos ||
        line[digits + 1] != ' ') {
      return line;
    }
    line.remove_prefix(digits + 2);
  }
}

// Returns the backticks or tildes with which a line opens a code block, or an empty string.
std::string_view opening_fence(std::string_view words) {
  if (words.starts_with("~~~")) return words.substr(0, leading_count('~', words));
  const std::size_t ticks = leading_count('`', words);
  return ticks >= 3 && words.find('`', ticks) == kNpos ? words.substr(0, ticks) : "";
}

// Returns the end of the next run of exactly `ticks` backticks in this paragraph, or kNpos.
std::size_t end_of_span(std::string_view text, std::size_t at, std::size_t ticks) {
  while ((at = text.find_first_of("`\n", at)) != kNpos) {
    const std::size_t run = leading_count('`', text.substr(at));
    if (run == ticks) return at + run;
    if (run == 0) {
      const std::string_view next = trim(text.substr(at + 1, text.find('\n', at + 1) - at - 1));
      if (next.empty() || !opening_fence(next).empty()) break;
    }
    at += std::max<std::size_t>(run, 1);
  }
  return kNpos;
}

// Returns the end of the line that holds `at`. If the line opens a code span or an HTML element,
// this is the end of the line that closes it.
std::size_t end_of_line(std::string_view text, std::size_t at) {
  while ((at = text.find_first_of("\n`<", at)) != kNpos && text[at] != '\n') {
    const std::string_view rest = text.substr(at);
    const std::size_t ticks = leading_count('`', rest);
    const auto* element =
        std::ranges::find_if(kHtmlQuotes, [&](const HtmlQuote& one) { return opens(one, rest); });
    if (element != kHtmlQuotes.end()) {
      at = text.find(element->close, at + 1);
    } else if (ticks > 0) {
      const std::size_t end = end_of_span(text, at + ticks, ticks);
      at = end == kNpos ? at + ticks : end;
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
    if (usage_for(parsed.verb).measures && parse_option(word, parsed.options)) continue;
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
  std::string table = markdown::heading({"Command", "Does"});
  for (const std::string_view name : names_of(Verb{})) {
    const Verb verb = parse_name<Verb>(name);
    table +=
        markdown::row({markdown::code(usage_line(verb)), std::string(usage_for(verb).summary)});
  }
  return table +
         "\nThose that measure take `tests=GLOB`, `suite=NAME`, `testbed=NAME` and `variant=NAME`.";
}

std::vector<std::string> command_lines(std::string_view comment) {
  const std::string lower = to_lower(comment);
  const std::string_view text = lower;
  std::vector<std::string> lines;
  std::string_view fence;
  std::size_t fence_indent = 0;
  bool quoted = false;  // A quote continues to the next blank line, even without ">".
  for (std::size_t at = 0, end = 0; at < text.size() && lines.size() <= kMaxCommandsPerComment;
       at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    const std::string_view line = text.substr(at, end - at);
    const std::string_view words = trim(line);
    if (!fence.empty()) {
      const bool closes =
          words.starts_with(fence) && leading_count(fence[0], words) == words.size();
      if (closes && indentation(line) < fence_indent + 4) fence = {};
      continue;
    }
    fence = opening_fence(without_bullets(words));
    fence_indent = fence.empty() || indentation(line) < 4 ? 0 : line.find(fence);
    quoted = without_bullets(words).starts_with('>') || (quoted && !words.empty() && fence.empty());
    if (quoted || !fence.empty()) continue;
    if (indentation(line) < 4 && is_command(words)) {
      lines.emplace_back(head_of(trim(comment.substr(at, end - at)), kMaxLineBytes));
    }
    end = end_of_line(text, at);
  }
  return lines;
}

}  // namespace perfsheriff
