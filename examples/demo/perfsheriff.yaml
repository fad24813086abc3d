project:
  repo: textkit
  build: c++ -std=c++20 -O2 -o bench bench.cpp textkit.cpp -lbenchmark -pthread
suites:
  - name: text
    run: >-
      ./bench --benchmark_format=json --benchmark_min_time=0.05
      --benchmark_filter="$PERFSHERIFF_FILTER"
threshold: 25%  # Wide, since a demo shares its machine. The default is 5%.
report:
  cc: ["@example-org/performance"]
