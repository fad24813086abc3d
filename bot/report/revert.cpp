#include "bot/report/revert.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/comparison_rows.h"
#include "bot/report/controls.h"
#include "bot/report/markdown.h"
#include "bot/report/summary.h"
#include "bot/report/trade_off.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostRevertRows = 20;

Comparison turned_round(Comparison row) {
  std::swap(row.before, row.after);
  if (has_moved(row)) {
    row.verdict = row.verdict == Verdict::Regressed ? Verdict::Improved : Verdict::Regressed;
  }
  row.change = row.change > -1.0 ? std::optional(1 / (1 + *row.change) - 1) : std::nullopt;
  row.interval.reset();
  return row;
}

// Where the original could not be measured, it is taken to have done what its revert undoes.
std::vector<Comparison> effects_of(const Reverted& reverted, const Explained& explained) {
  if (!reverted.effects.empty()) return reverted.effects;
  std::vector<Comparison> effects;
  for (const Comparison& row : explained.rows) {
    if (row.before && row.after) effects.push_back(turned_round(row));
  }
  return effects;
}

// The losses and then the gains, each with the largest first.
std::vector<const Comparison*> news_among(const std::vector<Comparison>& effects) {
  std::vector<const Comparison*> news = worst_first(effects);
  std::erase_if(news, [](const auto* row) { return !has_moved(*row) && !is_regression(*row); });
  std::reverse(std::ranges::find(news, Verdict::Improved, &Comparison::verdict), news.end());
  return news;
}

// "`dcgan` 7.4% slower, and 2 more"
std::string largest_of(std::vector<const Comparison*> rows, bool losses) {
  std::erase_if(rows, [&](const Comparison* row) { return is_regression(*row) != losses; });
  if (rows.empty()) return "nothing that the suites measure";
  std::ranges::stable_partition(rows, [](const Comparison* row) { return is_speed(row->series); });
  return fmt::format("{} {}{}", subject_of(rows[0]->series.key), change_in_words(*rows[0]),
                     rows.size() > 1 ? fmt::format(", and {} more", rows.size() - 1) : "");
}

}  // namespace

std::string revert_summary(const Case& c, const Explained& explained, const Config& config) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted || !c.culprit) return {};
  const std::vector<Comparison> effects = effects_of(*reverted, explained);
  const std::vector<const Comparison*> news = news_among(effects);
  return fmt::format("It reverts {}. That change cost: {}. It gained: {}.",
                     commit_in_words(reverted->commit, reverted->people, *c.culprit, config),
                     largest_of(news, true), largest_of(news, false));
}

std::string revert_table(const Case& c, const Explained& explained, const Config& config,
                         std::size_t rows) {
  const std::optional<Reverted>& reverted = c.explanation.reverted;
  if (!reverted) return {};
  const std::vector<Comparison> effects = effects_of(*reverted, explained);
  const std::vector<const Comparison*> news = news_among(effects);
  const std::string sha = short_sha(reverted->commit.sha);
  std::string table = markdown::heading({"What " + sha + " did", "Before:", "After:", "Change"});
  const std::size_t shown = std::min({news.size(), rows, kMostRevertRows});
  for (const Comparison* row : std::span(news).first(shown)) {
    table += markdown::row({benchmark_of(row->series.key, config),
                            value_in_words(row->before, row->series),
                            value_in_words(row->after, row->series), change_in_words(*row)});
  }
  if (shown < news.size())
    table += markdown::row({fmt::format("and {} more", news.size() - shown)});
  const std::string note = fmt::format(
      "{}: {}.",
      reverted->effects.empty()
          ? fmt::format("{} itself was not measured. These are its revert's figures, turned round",
                        sha)
          : fmt::format("Whole suite, from its parent to {}", sha),
      tally_in_words(trade_off_of(effects, controls_of(effects, config)).speed));
  return markdown::paragraphs({news.empty() ? "" : table, note});
}

}  // namespace perfsheriff
