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

# Sets `result` to one file for each directory of the sources, which includes them. Most of a source's
# time goes into headers and templates that its neighbours use too, so this compiles in under half
# the time. CMake's own unity build would leave out all sources that have options of their own.
function(perfsheriff_join result suffix)
  set(joined)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder}${suffix} name)
    string(APPEND text_of_${name} "#include \"${source}\"\n")
    list(APPEND joined ${CMAKE_CURRENT_BINARY_DIR}/joined/${name}.cpp)
  endforeach()
  list(REMOVE_DUPLICATES joined)
  foreach(file ${joined})
    cmake_path(GET file STEM name)
    file(CONFIGURE OUTPUT ${file} CONTENT "@text_of_${name}@" @ONLY)
  endforeach()
  set(${result} ${joined} PARENT_SCOPE)
endfunction()

# A library of the sources below the current directory, less any main.cpp. Those that match a glob
# after FAST are compiled for speed. Those after APART are joined with no other: they include a
# heavy header of a third party, or core/base/json_fields.h, whose templates must not be seen by a
# neighbour that encodes another type.
function(perfsheriff_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FAST;APART")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(fast)
  if(arg_FAST)
    file(GLOB_RECURSE fast CONFIGURE_DEPENDS ${arg_FAST})
  endif()
  list(TRANSFORM arg_APART PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${fast} ${arg_APART})
  if(PERFSHERIFF_JOIN)
    perfsheriff_join(sources "" ${sources})
    perfsheriff_join(fast _fast ${fast})
  endif()

  add_library(${name} STATIC ${sources} ${fast} ${arg_APART})
  target_precompile_headers(${name} PRIVATE ${PERFSHERIFF_COMMON_HEADERS})
  # g++ 12 crashes at -O2 on a header that was precompiled at -O1.
  set_source_files_properties(${fast} PROPERTIES COMPILE_OPTIONS
    "$<$<CONFIG:Release>:-O2>;$<$<CONFIG:Sanitized>:-O1>" SKIP_PRECOMPILE_HEADERS ON)
endfunction()
