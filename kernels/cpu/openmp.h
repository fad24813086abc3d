// Declares the OpenMP functions that we call. <omp.h> is specific to one compiler: clang-tidy
// cannot read g++'s, and Debian can install Clang's only by removing every other version of it.
#pragma once

extern "C" {
void omp_set_num_threads(int threads) noexcept;
int omp_get_max_threads() noexcept;
int omp_get_num_threads() noexcept;
int omp_get_thread_num() noexcept;
}
