# How all our C++ is compiled.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# Designated initializers that leave members at their defaults are house style.
set(warnings -Wall -Wextra -Wconversion -Wno-missing-field-initializers)
if(PERFSHERIFF_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
include_directories(${PROJECT_SOURCE_DIR})

# Most of the bot and the runner waits for processes, disks and the network. It compiles in half
# the time at -O1, and can afford checked containers: a crash is better than a wrong blame.
add_library(house_flags INTERFACE)
target_compile_options(house_flags INTERFACE
  $<$<CONFIG:Release>:$<IF:$<BOOL:$<TARGET_PROPERTY:UNOPTIMIZED>>,-O0,-O1>>)
target_compile_definitions(house_flags INTERFACE _GLIBCXX_ASSERTIONS)

# Not nlohmann/json.hpp: precompiled, it saves 0.3 s where it is used and costs 0.7 s elsewhere.
set(PERFSHERIFF_COMMON_HEADERS
  <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <ranges> <set>
  <span> <string> <variant> <vector> <fmt/core.h>)

# Sets `result` to the sources below the current folder, less any main.cpp.
function(perfsheriff_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Compiles the sources that match these globs for speed.
function(perfsheriff_optimize)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  # g++ 12 crashes at -O2 on a header that was precompiled at -O1.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS
    "$<$<CONFIG:Release>:-O2>;$<$<CONFIG:Sanitized>:-O1>" SKIP_PRECOMPILE_HEADERS ON)
endfunction()
