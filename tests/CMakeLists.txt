find_package(GTest REQUIRED)
include(GoogleTest)

set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "PERFSHERIFF_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

function(perfsheriff_test_sources target directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  # Tests are compiled often and run briefly.
  set_target_properties(${target} PROPERTIES OPTIMIZATION -O0)
  target_link_libraries(${target} PRIVATE core GTest::gmock GTest::gtest)
endfunction()

add_library(test_support STATIC)
perfsheriff_test_sources(test_support support)
target_link_libraries(test_support PUBLIC httplib)
target_precompile_headers(test_support PRIVATE
  ${PERFSHERIFF_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)

set(timeout 900)
if(PERFSHERIFF_SANITIZE)
  set(timeout 3600)
endif()

# One program for each directory. A test with "Timed" in its suite's name really measures, and
# runs alone.
function(perfsheriff_tests directory)
  add_executable(${directory}-tests)
  perfsheriff_test_sources(${directory}-tests ${directory})
  target_link_libraries(${directory}-tests PRIVATE ${ARGN} test_support GTest::gtest_main)
  target_precompile_headers(${directory}-tests REUSE_FROM test_support)
  gtest_discover_tests(${directory}-tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-*Timed*.*"
    PROPERTIES TIMEOUT ${timeout})
  gtest_discover_tests(${directory}-tests DISCOVERY_MODE PRE_TEST TEST_FILTER "*Timed*.*"
    PROPERTIES TIMEOUT ${timeout} RUN_SERIAL TRUE)
endfunction()

perfsheriff_tests(core)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
add_library(parser_checks OBJECT fuzz/checks.cpp)
target_link_libraries(parser_checks PRIVATE bot)
perfsheriff_tests(bot bot parser_checks ${RAPIDCHECK_LIBRARY})
perfsheriff_tests(runner runner)
# A stand-in for NVIDIA's library, in a directory of its own: bin/nvml/libnvidia-ml.so.1.
add_library(nvidia-ml SHARED nvml/nvml.cpp)
set_target_properties(nvidia-ml PROPERTIES
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nvml)
if(PERFSHERIFF_SANITIZE)  # Its handles have a type of its own, as those of the real library do.
  target_compile_options(nvidia-ml PRIVATE -fno-sanitize=function)
endif()
add_dependencies(runner-tests perfsheriff-runner nvidia-ml)
perfsheriff_tests(kernels kernels)
add_dependencies(kernels-tests perfsheriff-kernels)
perfsheriff_tests(e2e bot)
add_dependencies(e2e-tests perfsheriff perfsheriff-runner perfsheriff-kernels)

# Where cpp-httplib cannot be fetched, the bot falls back to the distribution's old version. This
# keeps that variant compiling.
if(installed_httplib_FOUND AND installed_httplib_VERSION VERSION_LESS httplib_version)
  add_library(old_httplib_variant OBJECT ../bot/web/server.cpp ../bot/cli/doctor.cpp)
  target_compile_definitions(old_httplib_variant PRIVATE PERFSHERIFF_OLD_HTTPLIB)
  target_link_libraries(old_httplib_variant PRIVATE core PkgConfig::installed_httplib)
  set_target_properties(old_httplib_variant PROPERTIES OPTIMIZATION -O0 EXPORT_COMPILE_COMMANDS OFF)
endif()

# Only scripts/fuzz can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE parser_checks bot)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

add_test(NAME Scripts.Layers COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/scripts/layers_test.py)
