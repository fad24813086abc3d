// What a column of a table, or a key of a record, is for. Only its heading decides, never its
// cells, so that adding a row cannot change how the others are read.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/formats/benchmark_name.h"
#include "core/formats/table.h"

namespace perfsheriff {

enum class Heading {
  Parameter,  // "threads", "batch size", "dtype".
  Measure,    // "latency", "time (ms)", "accuracy".
  Spread,     // "stddev", "min": says more of a measure, and is none itself.
  Remark,     // "date", "run", "commit": differs between samples of one benchmark.
  Other
};

Heading classify_heading(std::string_view heading);

// Sorts columns by their names, so that their order in the file is no part of an identity.
void sort_columns(const Table& table, std::vector<std::size_t>& columns);

// Adds the current row's cells in these columns to a name.
void add_parameters(BenchmarkName& name, const Table& table,
                    const std::vector<std::size_t>& columns,
                    Qualifier::Use use = Qualifier::Use::WhereNeeded);

}  // namespace perfsheriff
