// What must hold of each parser, whatever it is given. libFuzzer searches for input that breaks it
// (scripts/fuzz), and the tests replay and mutate the seeds of tests/fuzz/seeds/NAME.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

std::vector<std::string> fuzz_targets();

// Returns whether the input was accepted. Throws if the parser broke a promise, or refused the
// input in any other way than as bad input.
bool check_parser(const std::string& target, std::string_view input);

}  // namespace perfsheriff
