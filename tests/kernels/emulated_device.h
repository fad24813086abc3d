// The Device of kernels/gpu/operators.h on the host: it runs the GPU's threads one after another.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>
#include <typeindex>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/inputs.h"
#include "kernels/kernel.h"

namespace perfsheriff::kernels {

// Lies between two poisoned margins: a stray read spoils the result, and a stray write is seen.
template <class T>
class GuardedArray {
 public:
  explicit GuardedArray(int size)
      : size_(size), bytes_(new Bytes(bytes() + 2 * kMargin, kPoisonByte), [](const Bytes* bytes) {
          const auto intact = [](const auto& first) {
            return std::count(first, first + kMargin, kPoisonByte) == kMargin;
          };
          EXPECT_TRUE(intact(bytes->begin()) && intact(bytes->rbegin())) << "a stray write";
          delete bytes;
        }) {}

  template <class From>
  explicit GuardedArray(const std::vector<From>& values)
      : GuardedArray(static_cast<int>(values.size())) {
    std::transform(values.begin(), values.end(), data(), [](From value) {
      if constexpr (std::is_same_v<From, T>) {
        return value;
      } else {
        return narrow<T>(value);
      }
    });
  }

  T* data() const { return reinterpret_cast<T*>(bytes_->data() + kMargin); }
  int size() const { return size_; }

 private:
  using Bytes = std::vector<std::uint8_t>;
  static constexpr int kMargin = 1 << 14;

  std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  int size_;
  std::shared_ptr<Bytes> bytes_;
};

struct EmulatedDevice {
  template <class T>
  using Array = GuardedArray<T>;

  // The types of the kernels that have run.
  static inline std::set<std::type_index> launched;
  static inline bool wide_atomics = true;

  template <class T>
  static Kernel timed(const Array<T>& out, const std::function<void()>& work) {
    const auto run = [=] {
      work();
      backwards = !backwards;
      return Seconds(1);
    };
    return {run, [=] {
              std::vector<float> values(static_cast<std::size_t>(out.size()));
              std::transform(out.data(), out.data() + out.size(), values.begin(),
                             [](T value) { return widen(value); });
              return values;
            }};
  }

  template <class Thread>
  static void for_each(int count, const Thread& thread) {
    EXPECT_GT(count, 0) << "CUDA refuses an empty launch";
    launched.insert(typeid(Thread));
    in_turn(count, thread);
  }

  template <class Program>
  static void for_each_block(const Program& program) {
    launched.insert(typeid(Program));
    in_turn(program.blocks(), [&](int block) {
      typename Program::Shared shared;
      std::memset(&shared, kPoisonByte, sizeof shared);
      typename Program::Registers registers[Program::kThreads];
      program(block, shared, [&](auto phase) {
        in_turn(Program::kThreads, [&](int i) { phase(static_cast<unsigned>(i), registers[i]); });
      });
    });
  }

  static bool has_wide_atomics() { return wide_atomics; }

  static void zero(const Array<float>& array) { std::fill_n(array.data(), array.size(), 0.0F); }

  static std::function<void()> sorter(const Array<int>& keys, const Array<int>& values,
                                      const Array<int>& sorted_keys,
                                      const Array<int>& sorted_values, int limit) {
    return [=] {
      int next = 0;
      for (int key = 0; key < limit; ++key) {
        for (int i = 0; i < keys.size(); ++i) {
          if (keys.data()[i] != key) continue;
          sorted_keys.data()[next] = key;
          sorted_values.data()[next++] = values.data()[i];
        }
      }
    };
  }

 private:
  // Threads take turns in the opposite order in every second run, as they might on a GPU.
  static inline bool backwards = false;

  template <class Run>
  static void in_turn(int count, const Run& run) {
    for (int i = 0; i < count; ++i) run(backwards ? count - 1 - i : i);
  }
};

}  // namespace perfsheriff::kernels
