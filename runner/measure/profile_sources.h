// Finds the binary and the source file of profiled functions, as paths relative to the checkout.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {

// Empty for a file outside the build. A file in the build's prefix starts with "../prefix/".
std::string binary_in_build(const fs::path& file, const BuildDirectory& build);

// Takes a path as a compiler or Python recorded it. Empty if the checkout has no such file.
std::string source_in_checkout(std::string_view file, const BuildDirectory& build);

// Runs a program in the sandbox, and returns what it printed. Throws if it fails.
using ToolRunner = std::function<std::string(std::vector<std::string> arguments)>;

// The source file of the function at each of these offsets in a binary, from its debug information.
// Empty if binutils are not installed.
std::map<std::uint64_t, std::string> source_files(const std::string& binary,
                                                  std::span<const std::uint64_t> offsets,
                                                  const ToolRunner& run);

}  // namespace perfsheriff::runner
