// In which cells of a matrix a change shows, summed up as the shortest true condition.
//
// "Only when" must hold in every affected cell, so it starts from all the values that those cells
// have on each axis. Of these axes it keeps as few as still shut out each unchanged cell that any
// of them can. An axis is thus named only where a measurement shows that it matters. A pattern that
// is no such box, as "either of two", is never forced into one: its exceptions are listed.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bot/domain/comparison.h"

namespace perfsheriff {

// It holds in a cell that has one of these values on each of these axes.
using Condition = std::map<std::string, std::set<std::string>>;

struct Conditions {
  Condition only_when;  // Empty if no axis sets any unchanged cell apart.
  Condition rival;      // Another that is as short, and that the measured cells fit as well.
  std::vector<Cell> affected;
  std::vector<Cell> exceptions;  // They meet the condition, and are unchanged.
  std::vector<Cell> unclear;     // Their runs gave no answer.
};

// Of the changes among `rows` that are like `lead`: of its kind of metric, and in its direction.
Conditions conditions_of(std::span<const Comparison> rows, const Comparison& lead);

}  // namespace perfsheriff
