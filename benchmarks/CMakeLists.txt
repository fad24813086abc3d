# One program for each source file: NAME.cpp becomes bin/benchmark-NAME.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark-${name} ${source})
  target_link_libraries(benchmark-${name} PRIVATE bot)
endforeach()

target_sources(benchmark-nightly-year PRIVATE ../tests/support/lab.cpp ../tests/support/year.cpp)
