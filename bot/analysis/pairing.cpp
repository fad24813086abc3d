#include "bot/analysis/pairing.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/formats/benchmark_name.h"
#include "core/formats/metric.h"

namespace perfsheriff::analysis {
namespace {

// The largest ratio between the two values of a renamed benchmark: if its name is almost the same,
// and if the name alone leaves doubt.
constexpr double kFarValues = 4;
constexpr double kNearValues = 1.5;
constexpr std::size_t kMaxRenames = 1000;

const std::string& identity_or_name(const Measurement& one) {
  return one.identity.empty() ? one.name : one.identity;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The distinctive words of a name, sorted. "BM_parseJSON/v2" has "json" and "parse".
std::vector<std::string> distinctive_words(std::string_view name) {
  // The directory of a command's program says nothing about the benchmark.
  const std::string_view program = name.substr(0, name.find(' '));
  if (program.find_first_of("/.~$") == 0) name.remove_prefix(program.rfind('/') + 1);
  std::string spaced;
  for (const char letter : name) {
    const bool after_lower = !spaced.empty() && spaced.back() >= 'a' && spaced.back() <= 'z';
    if (after_lower && letter >= 'A' && letter <= 'Z') spaced += ' ';
    spaced += letter;
  }
  std::vector<std::string> words = formats::words_in_name(spaced);
  std::erase_if(words, [](const std::string& word) {
    constexpr auto kFillers = names("benchmark", "benchmarks", "bench", "benches", "bm", "test");
    const bool is_version = word.size() == 2 && word[0] == 'v' && is_digit(word[1]);
    const bool is_hash = word.size() >= 7 && !std::ranges::all_of(word, is_digit) &&
                         word.find_first_not_of("0123456789abcdef") == std::string::npos;
    return is_version || is_hash || std::ranges::count(kFillers, word) > 0;
  });
  std::ranges::sort(words);
  return words;
}

// A benchmark that vanished or appeared.
struct Unpaired {
  const Measurement* example = nullptr;  // Its time, if it has one.
  std::vector<std::string> words;
  std::vector<std::string> numbers;  // The words of its identity that hold a digit.
  std::string_view leaf;             // What follows its module or group.
};

Unpaired describe_unpaired(const Measurement& one) {
  Unpaired unpaired{&one, distinctive_words(one.name), distinctive_words(identity_or_name(one))};
  std::erase_if(unpaired.numbers,
                [](const std::string& word) { return std::ranges::none_of(word, is_digit); });
  // In "sort/1024" the last part is a parameter.
  const std::string_view name = one.name;
  const std::string_view path = name.substr(0, name.find_first_of(" ([="));
  for (std::size_t at = 0; at + 1 < path.size(); ++at) {
    const bool separates = path[at] == '/' || path[at] == '.' || path[at] == ':';
    if (separates && std::isalpha(static_cast<unsigned char>(path[at + 1])) != 0) {
      unpaired.leaf = name.substr(at + 1);
    }
  }
  return unpaired;
}

std::vector<Unpaired> only_in(std::span<const Measurement> own,
                              std::span<const Measurement> other) {
  std::set<std::string_view> shared;
  for (const Measurement& one : other) shared.insert(one.name);
  std::map<std::string_view, const Measurement*> examples;
  for (const Measurement& one : own) {
    if (shared.contains(one.name) || one.status == Status::Skipped) continue;
    const Measurement*& example = examples[one.name];
    const auto rank = [](const Measurement& it) {
      return std::pair(it.metric != "time", std::string_view(it.metric));
    };
    if (example == nullptr || rank(one) < rank(*example)) example = &one;
  }
  std::vector<Unpaired> unpaired;
  if (examples.size() > kMaxRenames) return unpaired;
  for (const auto& [name, example] : examples) unpaired.push_back(describe_unpaired(*example));
  return unpaired;
}

bool one_includes_other(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::includes(a, b) || std::ranges::includes(b, a);
}

// Whether two words differ only in their ending, as "parse" and "parsing" do, or by swapped
// letters. "encode" and "decode" are as close, but differ at the start, so they do not count.
bool is_respelling(std::string_view a, std::string_view b) {
  constexpr std::ptrdiff_t kStem = 4;
  const auto [rest_a, rest_b] = std::ranges::mismatch(a, b);
  const bool has_other_ending =
      rest_a - a.begin() >= kStem && std::min(a.end() - rest_a, b.end() - rest_b) <= 1;
  return has_other_ending ||
         (std::ssize(a) > kStem && a[0] == b[0] && std::ranges::is_permutation(a, b));
}

bool differ_in_one_spelling(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  if (a.size() != b.size()) return false;
  std::vector<std::string_view> changed;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(changed));
  return changed.size() == 2 && is_respelling(changed[0], changed[1]);
}

// The ratio of the larger value to the smaller. Unset unless both have a value.
std::optional<double> value_ratio(const Measurement& a, const Measurement& b) {
  if (!a.value || !b.value) return std::nullopt;
  if (a.metric != b.metric || a.unit != b.unit) return HUGE_VAL;
  if (*a.value == *b.value) return 1;
  if (*a.value * *b.value <= 0) return HUGE_VAL;
  return std::max(*a.value / *b.value, *b.value / *a.value);
}

// A similarity score, which is zero for unrelated benchmarks. Among equally similar names, one with
// a close value scores higher.
int similarity(const Unpaired& old_one, const Unpaired& new_one) {
  if (!one_includes_other(old_one.numbers, new_one.numbers)) return 0;
  const std::optional<double> apart = value_ratio(*old_one.example, *new_one.example);
  if (apart == HUGE_VAL || old_one.words.empty() || new_one.words.empty()) return 0;
  const int near = apart && *apart <= kNearValues ? 1 : 0;
  if (old_one.words == new_one.words) return 4 + near;
  if (apart > kFarValues) return 0;
  if (one_includes_other(old_one.words, new_one.words) ||
      differ_in_one_spelling(old_one.words, new_one.words)) {
    return 2 + near;
  }
  const bool has_moved = !old_one.leaf.empty() && old_one.leaf == new_one.leaf;
  return has_moved ? near : 0;
}

struct BestPartner {
  int similarity = 0;
  std::optional<std::size_t> index;  // Unset on a tie.

  void offer(int score, std::size_t partner) {
    if (score == similarity) index.reset();
    if (score > similarity) *this = {score, partner};
  }
};

}  // namespace

struct KnownNames::Matching {
  std::vector<const Measurement*> open;  // One measurement of each benchmark that has no name yet.
  std::map<std::pair<std::string_view, std::string_view>, std::string> names;
  std::set<std::string_view> taken;

  static auto key_of(const Measurement& one) {
    return std::pair<std::string_view, std::string_view>(one.name, one.identity);
  }

  // `find` gives a known name or null.
  template <class Find>
  void match(Find find) {
    std::erase_if(open, [&](const Measurement* one) {
      const std::string* name = find(*one);
      if (name == nullptr || !taken.insert(*name).second) return false;
      names[key_of(*one)] = *name;
      return true;
    });
  }
};

void KnownNames::add(const std::string& name, const std::string& identity,
                     const std::string& selector) {
  if (!identities_.try_emplace(name, identity).second) return;
  by_identity_.try_emplace(identity.empty() ? name : identity, name);
  if (identity.empty() && selector.ends_with(name)) by_selector_.try_emplace(selector, name);
}

void KnownNames::match_by_name(Matching& matching) const {
  const auto known = [&](std::string_view name) {
    const auto found = identities_.find(name);
    return found == identities_.end() ? nullptr : &found->first;
  };
  matching.match([&](const Measurement& one) {
    const auto found = by_selector_.find(identity_or_name(one));
    return found == by_selector_.end() ? nullptr : &found->second;
  });
  matching.match(
      [&](const Measurement& one) { return known(formats::with_place(one.name, one.identity)); });
  matching.match([&](const Measurement& one) { return known(one.name); });
  // A failed row may lack the last of its parameters, as one of a dynamo CSV lacks its batch size.
  matching.match([&](const Measurement& one) -> const std::string* {
    if (one.status != Status::Failed) return nullptr;
    const std::string start = identity_or_name(one) + " (";
    for (auto at = by_identity_.lower_bound(start);
         at != by_identity_.end() && at->first.starts_with(start); ++at) {
      if (!matching.taken.contains(at->second)) return &at->second;
    }
    return nullptr;
  });
}

std::string KnownNames::free_name_for(const Measurement& one) const {
  std::string name = one.name;
  if (identities_.contains(name)) name = formats::with_place(one.name, one.identity);
  if (identities_.contains(name)) name = identity_or_name(one);
  for (int number = 2; identities_.contains(name); ++number) {
    name = fmt::format("{} #{}", identity_or_name(one), number);
  }
  return name;
}

void KnownNames::apply(std::vector<Measurement>& reported) {
  Matching matching;
  for (const Measurement& one : reported) {
    if (matching.names.try_emplace(Matching::key_of(one)).second) matching.open.push_back(&one);
  }
  matching.match([&](const Measurement& one) {
    const auto found = by_identity_.find(identity_or_name(one));
    return found == by_identity_.end() ? nullptr : &found->second;
  });
  match_by_name(matching);
  for (const Measurement* one : matching.open) {
    const std::string& name = matching.names[Matching::key_of(*one)] = free_name_for(*one);
    add(name, identity_or_name(*one), {});
  }

  // The keys point into the measurements, so all are looked up before any is changed.
  std::vector<const std::string*> given;
  given.reserve(reported.size());
  for (const Measurement& one : reported) {
    given.push_back(&matching.names.at(Matching::key_of(one)));
  }
  for (std::size_t i = 0; i < reported.size(); ++i) {
    Measurement& one = reported[i];
    if (one.name == *given[i]) continue;
    if (one.identity.empty()) one.identity = one.name;
    if (one.selector.empty()) one.selector = one.name;
    one.name = *given[i];
  }
}

std::vector<Rename> likely_renames(std::span<const Measurement> before,
                                   std::span<const Measurement> after) {
  const std::vector<Unpaired> vanished = only_in(before, after);
  if (vanished.empty()) return {};
  const std::vector<Unpaired> appeared = only_in(after, before);
  std::vector<BestPartner> for_vanished(vanished.size());
  std::vector<BestPartner> for_appeared(appeared.size());
  for (std::size_t i = 0; i < vanished.size(); ++i) {
    for (std::size_t j = 0; j < appeared.size(); ++j) {
      const int score = similarity(vanished[i], appeared[j]);
      for_vanished[i].offer(score, j);
      for_appeared[j].offer(score, i);
    }
  }
  std::vector<Rename> renames;
  for (std::size_t i = 0; i < vanished.size(); ++i) {
    const std::optional<std::size_t> partner = for_vanished[i].index;
    if (!partner || for_appeared[*partner].index != i) continue;
    renames.push_back({vanished[i].example->name, appeared[*partner].example->name});
  }
  return renames;
}

std::vector<FactChange> differing_settings(const Facts& before, const Facts& after) {
  constexpr auto kSettings =
      names("device", "gpu", "cpu", "arch", "goos", "machine", "host", "node", "processor",
            "python", "jdk", "vmname", "vmversion", "backend", "build_type", "env_name", "thread",
            "driver", "cuda", "compiler", "dtype", "precision", "batch", "statistic");
  // These change from run to run, or from build to build.
  constexpr auto kReadings = names("mhz", "freq", "load", "util", "temp", "affinity", "config",
                                   "seed", "executable", "path", "time", "mem");
  std::vector<FactChange> differences;
  for (const auto& [name, value] : before) {
    const auto other = after.find(name);
    if (other == after.end() || other->second == value) continue;
    const std::string lower = to_lower(name);
    const auto holds = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
    if (std::ranges::any_of(kSettings, holds) && std::ranges::none_of(kReadings, holds)) {
      differences.push_back({name, value, other->second});
    }
  }
  return differences;
}

}  // namespace perfsheriff::analysis
