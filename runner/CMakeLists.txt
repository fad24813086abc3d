perfsheriff_library(runner APART json.cpp)
target_link_libraries(runner PUBLIC core PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})

add_executable(perfsheriff-runner main.cpp)
target_link_libraries(perfsheriff-runner PRIVATE runner)
# It starts once for each job, and a bisection has dozens. So it loads no library in vain.
target_link_options(perfsheriff-runner PRIVATE LINKER:--as-needed)
