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

# Designated initializers that leave members at their defaults are deliberate.
set(warnings -Wall -Wextra -Wconversion -Wno-missing-field-initializers)
if(PERFSHERIFF_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
include_directories(${PROJECT_SOURCE_DIR})

# Most of the bot and the runner waits for processes, disks and the network. It compiles in half
# the time at -O1, and can afford checked containers: a crash is better than a wrong blame. A
# target chooses another level with its property OPTIMIZATION.
add_library(common_flags INTERFACE)
set(level $<TARGET_PROPERTY:OPTIMIZATION>)
target_compile_options(common_flags INTERFACE
  $<$<CONFIG:Release>:$<IF:$<BOOL:${level}>,${level},-O1>>)
target_compile_definitions(common_flags INTERFACE _GLIBCXX_ASSERTIONS)

# Not nlohmann/json.hpp: precompiled, it saves 0.3 s where it is used and costs 0.7 s elsewhere.
set(PERFSHERIFF_COMMON_HEADERS
  <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <ranges> <set>
  <span> <string> <variant> <vector> <fmt/core.h>)

# Turns on CMake's unity build for a target, with one group for each directory of the given sources.
# Its other sources are compiled alone. Most of a source's time goes into headers and templates that
# its neighbours use too, so this compiles in under half the time.
function(perfsheriff_unity_build target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${PERFSHERIFF_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Adds a static library of the sources below the current directory, except any main.cpp.
#
# FAST   Globs of the sources to compile for speed. They form the object library NAME_fast, whose
#        dependencies the caller adds. It has no precompiled header, because g++ 12 crashes at -O2
#        on one that was made at -O1.
# APART  Sources to keep out of the unity build. They include a heavy third-party header, or
#        core/base/json_fields.h, whose templates must not be seen by a neighbour that encodes
#        another type.
function(perfsheriff_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FAST;APART")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_APART PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${arg_APART})
  add_library(${name} STATIC ${arg_APART})

  if(arg_FAST)
    file(GLOB_RECURSE fast CONFIGURE_DEPENDS ${arg_FAST})
    list(REMOVE_ITEM sources ${fast})
    add_library(${name}_fast OBJECT ${fast})
    perfsheriff_unity_build(${name}_fast ${fast})
    set_target_properties(${name}_fast PROPERTIES OPTIMIZATION -O2)
    target_compile_options(${name}_fast PRIVATE $<$<CONFIG:Sanitized>:-O1>)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${name}_fast>)
  endif()

  target_sources(${name} PRIVATE ${sources})
  perfsheriff_unity_build(${name} ${sources})
  target_precompile_headers(${name} PRIVATE ${PERFSHERIFF_COMMON_HEADERS})
endfunction()
