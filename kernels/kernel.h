// The Kernel type, which every benchmark implements, and this program's error type.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/common/arithmetic.h"

namespace perfsheriff::kernels {

using Seconds = std::chrono::duration<double>;

// One implementation of one problem, which owns its inputs and its output.
struct Kernel {
  std::function<Seconds()> run;                // Runs the kernel once, and returns its time.
  std::function<std::vector<float>()> output;  // The output of the last run.
};

// The type in which arrays are stored. Sums are always accumulated in float.
enum class Precision { f32, f16 };

// How several terms are added into the same element.
enum class Summation { atomic, deterministic };

// Calls `make` with a value of the type that stores `precision`.
template <class Make>
Kernel with_type(Precision precision, Make make) {
  return precision == Precision::f16 ? make(Half{}) : make(float{});
}

class Error : public std::runtime_error {
 public:
  enum class Kind {
    bad_input,
    unavailable,  // This machine or this build lacks something: the benchmark is skipped.
    failed,
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace perfsheriff::kernels
