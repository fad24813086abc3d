#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/formats/benchmark_name.h"
#include "core/formats/table.h"

namespace perfsheriff {

// The purpose of a table's column or a record's key. It is decided by the heading alone, never by
// the cells, so that adding a row cannot change how the other rows are read.
enum class ColumnRole {
  Parameter,  // "threads", "batch size", "dtype".
  Measure,    // "latency", "time (ms)", "accuracy".
  Spread,  // "stddev", "min": describes a measure, but is not a result itself.
  Annotation,  // "date", "run", "commit": varies between samples of one benchmark.
  Other
};

ColumnRole classify_heading(std::string_view heading);

// Sorts columns by name, so that their order in the file does not affect a benchmark's identity.
void sort_columns(const Table& table, std::vector<std::size_t>& columns);

// Adds the current row's cells in these columns to `name`, as parameters.
void add_parameters(BenchmarkName& name, const Table& table,
                    const std::vector<std::size_t>& columns,
                    Qualifier::Use use = Qualifier::Use::WhereNeeded);

}  // namespace perfsheriff
