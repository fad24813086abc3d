#include "core/model/job.h"

namespace perfsheriff {

std::string label_of(const Cell& cell) {
  std::string label;
  for (const auto& [axis, value] : cell) label += (label.empty() ? "" : ", ") + axis + "=" + value;
  return label;
}

}  // namespace perfsheriff
