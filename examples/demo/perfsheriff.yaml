project:
  repo: textkit
  build: c++ -std=c++20 -O2 -o bench bench.cpp textkit.cpp -lbenchmark -pthread
suites:
  - name: text
    # A busy neighbour hardly moves the median of many short samples.
    run: >-
      ./bench --benchmark_format=json --benchmark_filter="$PERFSHERIFF_FILTER"
      --benchmark_repetitions=25 --benchmark_min_time=0.0003
threshold: 25%  # Wide, since a demo shares its machine. The default is 5%.
report:
  cc: ["@example-org/performance"]
