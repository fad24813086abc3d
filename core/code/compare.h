// Compares the functions and GPU kernels of two builds (core/code/disassembly.h), and picks those
// that are worth reporting.
//
// A function is compared together with its clones, and with other functions of the same name, such
// as static ones from different sources. It is hot if the profile gives it at least 1% of the time
// in either build.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/code/disassembly.h"
#include "core/model/code.h"
#include "core/model/measurement.h"

namespace perfsheriff::code {

struct HotFunction {
  std::string name;    // As in the profile.
  std::string binary;  // Empty if unknown, or outside the build.
  bool is_kernel = false;
  double share = 0;  // Of the time on the CPU, or for a kernel of the time in kernels.
};

// The hot functions and kernels in any of the profiles, the hottest first.
std::vector<HotFunction> hot_functions(std::span<const Profile> profiles);

// Collects the differences one binary at a time, so that only one is in memory.
class Comparer {
 public:
  // With `only_hot`, other functions are counted but not listed.
  Comparer(std::vector<HotFunction> hot, bool only_hot);

  void add(const std::string& binary, std::vector<Routine> before, std::vector<Routine> after);
  // Records that some code could not be read.
  void add_remark(std::string_view remark);
  CodeComparison finish() &&;

 private:
  struct Ranked {
    CodeDifference difference;
    double share = 0;
    bool traits_differ = false;  // In more than the size.
  };

  double match_hot_functions(const std::string& binary, const Routine& routine);
  CodeDifference* insert_by_rank(Ranked ranked);

  std::vector<HotFunction> hot_;
  std::vector<std::string> hot_keys_;  // The profile_key() of each.
  std::vector<bool> found_;            // Whether each was in a binary.
  bool only_hot_;
  std::vector<Ranked> listed_;
  CodeComparison result_;
  // Of the hot functions alone.
  bool hot_changed_ = false;
  bool hot_moved_ = false;
};

// The path without the version or hash in its name, which may differ between two builds:
// "libx.so" for "libx.so.1.2", and "deps/bench" for Cargo's "deps/bench-0123456789abcdef".
std::string stable_file_name(std::string_view path);

// A few lines of a diff between two routines' texts, around a new instruction, preferably a costly
// one such as a division or a call.
std::string diff_excerpt(std::string_view before, std::string_view after);

}  // namespace perfsheriff::code
