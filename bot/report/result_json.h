#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/report/findings.h"

namespace perfsheriff {

// The result as TorchBench's bisector writes it, with our own keys beside its keys. Each list holds
// at most `rows` things, so a shorter text is still valid JSON.
std::string result_json(const Case& c, const std::vector<Finding>& findings, const Config& config,
                        std::size_t rows);

// Its `signals`, all of them.
std::string signals_json(const std::vector<Finding>& findings);

}  // namespace perfsheriff
