# One program for each source file: NAME.cpp becomes bin/benchmark-NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark-${name} ${source})
  target_link_libraries(benchmark-${name} PRIVATE bot)
endforeach()

target_sources(benchmark-dashboard PRIVATE ../tests/support/big_store.cpp)
target_sources(benchmark-nightly-year PRIVATE ../tests/support/lab.cpp ../tests/support/year.cpp)
target_sources(benchmark-small-slowdown PRIVATE ../tests/support/lab.cpp)
target_sources(benchmark-scale PRIVATE ../tests/support/big_store.cpp)
add_dependencies(benchmark-scale perfsheriff perfsheriff-runner)

# The bisection benchmarks play the simulated projects of the tests.
add_library(simulated_projects OBJECT
  ../tests/support/bisection_scenarios.cpp ../tests/support/simulated_project.cpp
  ../tests/support/simulated_search.cpp)
target_link_libraries(simulated_projects PRIVATE bot)
target_link_libraries(benchmark-bisect-accuracy PRIVATE simulated_projects)
target_link_libraries(benchmark-bisect-decision PRIVATE simulated_projects)
target_sources(benchmark-pull-check PRIVATE ../tests/support/lab.cpp)
target_link_libraries(benchmark-pull-check PRIVATE simulated_projects)

# The soak drives the built programs with the tests' stand-ins.
if(PERFSHERIFF_TESTS)
  find_package(GTest REQUIRED)
  target_link_libraries(benchmark-soak PRIVATE test_support GTest::gmock GTest::gtest)
  add_dependencies(benchmark-soak perfsheriff perfsheriff-runner)
else()
  set_target_properties(benchmark-soak PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
