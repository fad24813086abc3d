# The builds of scripts/sanitize and scripts/fuzz. CMakePresets.json sets them up.

if(PERFSHERIFF_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(-fsanitize-address-outline-instrumentation)  # It compiles much faster.
  # What libFuzzer needs to see, so that one build serves both scripts.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
elseif(PERFSHERIFF_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "PERFSHERIFF_SANITIZE must be address or thread")
endif()

add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer
  "SHELL:-Xclang -fno-pch-timestamp" -fpch-instantiate-templates)
add_compile_definitions(PERFSHERIFF_SANITIZED)

add_library(sanitizer_options OBJECT tests/fuzz/sanitizer_options.cpp)
target_compile_definitions(sanitizer_options PRIVATE
  PERFSHERIFF_REPORTS="${PROJECT_BINARY_DIR}/reports/report")
add_link_options(${sanitizers})
link_libraries(sanitizer_options)
