#include <algorithm>
#include <set>

#include "bot/config/control.h"
#include "bot/config/sections.h"

namespace perfsheriff {
namespace {

// The "@" may be left out, since YAML wants quotes around it.
std::vector<std::string> read_people(const Setting& list) {
  std::vector<std::string> people;
  for (const Setting& item : list.items()) {
    const std::string login = item.line().substr(item.line().starts_with('@') ? 1 : 0);
    if (!is_made_of(login, "-_./") || std::ranges::count(login, '/') > 1) {
      throw item.fault(fmt::format("'{}' is not a GitHub login or team", item.line()),
                       R"(Write a list such as ["@LOGIN", "@ORG/TEAM"])");
    }
    people.push_back("@" + login);
  }
  return people;
}

Rule read_rule(const Setting& item, const std::set<std::string>& axes) {
  std::vector<std::string_view> keys{"tests",  "suite",        "metric", "threshold", "ignore",
                                     "better", "renamed_from", "cc",     "labels"};
  Rule rule;
  for (const std::string& axis : axes) {
    if (std::ranges::count(keys, axis) > 0) continue;
    keys.emplace_back(axis);
    if (const auto value = item.find(axis)) rule.axes[axis] = value->text_or_empty();
  }
  if (!axes.contains("control")) keys.emplace_back("control");
  if (!axes.contains("testbed")) keys.emplace_back("testbed");
  item.allow_keys(keys);
  if (const auto tests = item.find("tests")) rule.tests = tests->line();
  if (const auto suite = item.find("suite")) rule.suite = suite->line();
  if (const auto metric = item.find("metric")) rule.metric = metric->line();
  if (const auto threshold = item.find("threshold")) rule.threshold = threshold->threshold();
  if (const auto ignore = item.find("ignore")) rule.ignore = ignore->flag();
  if (const auto better = item.find("better")) rule.better = better->named<Better>();
  if (const auto old_name = item.find("renamed_from")) rule.renamed_from = old_name->line();
  // An axis of that name is selected by it, as by any other.
  if (const auto control = item.find("control"); control && !axes.contains("control")) {
    rule.control = read_control(*control, axes);
  }
  if (const auto testbed = item.find("testbed"); testbed && !axes.contains("testbed")) {
    rule.testbed = testbed->line();
  }
  if (const auto cc = item.find("cc")) rule.cc = read_people(*cc);
  if (const auto labels = item.find("labels")) rule.labels = labels->lines();
  return rule;
}

}  // namespace

std::vector<Rule> read_rules(const Setting& section, const std::vector<SuiteConfig>& suites) {
  std::set<std::string> axes;
  for (const SuiteConfig& suite : suites) {
    for (const Workload& workload : suite.workloads) {
      for (const auto& axis : workload.cell) axes.insert(axis.first);
    }
  }
  std::vector<Rule> rules;
  for (const Setting& item : section.items()) rules.push_back(read_rule(item, axes));
  return rules;
}

ReportConfig read_report(const Setting& section) {
  section.allow_keys({"cc", "labels", "wait", "budget", "improvements", "quote_config"});
  ReportConfig report;
  if (const auto cc = section.find("cc")) report.cc = read_people(*cc);
  if (const auto labels = section.find("labels")) report.labels = labels->lines();
  if (const auto wait = section.find("wait")) report.wait = wait->duration_or_zero();
  if (const auto budget = section.find("budget")) report.budget = budget->duration();
  if (const auto wanted = section.find("improvements")) report.improvements = wanted->flag();
  if (const auto quote = section.find("quote_config")) report.quote_config = quote->flag();
  return report;
}

}  // namespace perfsheriff
