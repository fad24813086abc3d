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

const Usage& usage_of(Verb verb) { return kUsages.at(static_cast<std::size_t>(verb)); }

std::string as_typed(Verb verb) {
  return fmt::format("/perf {}{}", name_of(verb), usage_of(verb).arguments);
}

// Blanks part them. Quotes or backticks at the start of a word or of a value hold it together.
std::vector<std::string> words_of(std::string_view line) {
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

Verb verb_of(const std::string& word) {
  const auto verbs = names_of(Verb{});
  if (std::ranges::count(verbs, to_lower(word)) > 0) return parse_name<Verb>(to_lower(word));
  if (const std::optional<std::string_view> nearest = nearest_to(word, verbs)) {
    throw bad_input("`{}` is no command. Did you mean `{}`?", word,
                    as_typed(parse_name<Verb>(*nearest)));
  }
  throw bad_input("`{}` is no command. `/perf help` lists them", word);
}

// It goes to git as one argument, never through a shell. Even so it must not pass for an option.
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

bool take_option(const std::string& word, Narrowing& narrowing) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return false;
  const std::array targets{&narrowing.tests, &narrowing.suite, &narrowing.testbed,
                           &narrowing.variant};
  auto& target = *targets.at(index_of_name(word.substr(0, equals), kOptions));
  if (target || equals + 1 == word.size()) {
    throw bad_input("`{}` takes one value, and is given once", word.substr(0, equals + 1));
  }
  target = word.substr(equals + 1);
  return true;
}

// What follows "/perf accept": the options that select, and then the reason as it was typed.
std::string reason_in(std::string_view line, Narrowing& narrowing) {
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
    // A quoted value may hold blanks.
    const std::string option = words_of(join(rest, " ")).front();
    take_option(option, narrowing);
    const auto blanks = static_cast<std::size_t>(std::ranges::count(option, ' '));
    rest = rest.subspan(std::min(rest.size(), blanks + 1));
  }
  return join(rest, " ");
}

// Whether the arguments suit the verb. A range becomes its two ends.
bool settle_arguments(Verb verb, std::vector<std::string>& arguments) {
  if (verb == Verb::Cc) return !arguments.empty() && std::ranges::all_of(arguments, is_mentionable);
  if (verb == Verb::Accept) return !arguments.front().empty();
  if (arguments.empty() || verb == Verb::Noise) return true;  // People tend to say why.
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

}  // namespace

std::optional<std::string> project_named_in(std::string_view line) {
  for (const std::string& word : words_of(line)) {
    if (word.starts_with(kProject)) return word.substr(kProject.size());
  }
  return std::nullopt;
}

Instruction parse_instruction(std::string_view line) {
  std::vector<std::string> words = words_of(line);
  std::erase_if(words, [](const std::string& word) { return word.starts_with(kProject); });
  if (words.size() < 2) return {};
  Instruction instruction{.verb = verb_of(words[1])};
  for (const std::string& word : std::span(words).subspan(2)) {
    if (usage_of(instruction.verb).measures && take_option(word, instruction.narrowing)) continue;
    for (const std::string_view part : split(word, instruction.verb == Verb::Cc ? ',' : '\n')) {
      if (!part.empty()) instruction.arguments.emplace_back(part);
    }
  }
  if (instruction.verb == Verb::Accept)
    instruction.arguments = {reason_in(line, instruction.narrowing)};
  if (!settle_arguments(instruction.verb, instruction.arguments)) {
    throw bad_input("Write it as `{}`", as_typed(instruction.verb));
  }
  return instruction;
}

std::string help_text() {
  std::string table = markdown::heading({"Command", "Does"});
  for (const std::string_view name : names_of(Verb{})) {
    const Verb verb = parse_name<Verb>(name);
    table += markdown::row({markdown::code(as_typed(verb)), std::string(usage_of(verb).summary)});
  }
  return table +
         "\nThose that measure take `tests=GLOB`, `suite=NAME`, `testbed=NAME` and `variant=NAME`.";
}

}  // namespace perfsheriff
