# One program for each source file: NAME.cpp becomes bin/benchmark-NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark-${name} ${source})
  target_link_libraries(benchmark-${name} PRIVATE bot)
endforeach()

target_sources(benchmark-nightly-year PRIVATE ../tests/support/lab.cpp ../tests/support/year.cpp)

# The bisection benchmarks play the simulated projects of the tests.
add_library(simulated_projects OBJECT
  ../tests/support/bisection_scenarios.cpp ../tests/support/simulated_project.cpp)
target_link_libraries(simulated_projects PRIVATE bot)
target_link_libraries(benchmark-bisect-accuracy PRIVATE simulated_projects)
target_link_libraries(benchmark-bisect-decision PRIVATE simulated_projects)
