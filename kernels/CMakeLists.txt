# perfsheriff-kernels. `cmake -S kernels` builds it alone, without the bot's dependencies.
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(perfsheriff-kernels LANGUAGES CXX)
  list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/../cmake)
  include(Compiler)
endif()

option(PERFSHERIFF_CUDA "Build the CUDA kernels if the CUDA Toolkit is found" ON)
option(PERFSHERIFF_ONEDNN "Build the oneDNN kernels if oneDNN is found" ON)

find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp)
add_library(kernels STATIC
  catalog.cpp harness.cpp inputs.cpp options.cpp stubs.cpp ${sources} cpu/simd/portable.cpp)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
target_include_directories(kernels PUBLIC ${root})
target_link_libraries(kernels PRIVATE OpenMP::OpenMP_CXX benchmark::benchmark)
# Aligned code keeps an edit to one kernel from moving another's time.
target_compile_options(kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-ffp-contract=fast;-falign-functions=64;-falign-loops=32>")
set_source_files_properties(catalog.cpp harness.cpp options.cpp stubs.cpp
  PROPERTIES COMPILE_OPTIONS -O0)

set_source_files_properties(cpu/simd/portable.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(kernels PRIVATE cpu/simd/avx2.cpp cpu/simd/avx512.cpp)
  set_source_files_properties(cpu/simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(cpu/simd/avx512.cpp PROPERTIES COMPILE_OPTIONS -mavx512f)
endif()

# Records that an optional library was found, so that stubs.cpp leaves out its stubs.
function(kernels_use library)
  message(STATUS "perfsheriff-kernels: using ${library}")
  string(TOUPPER ${library} name)
  set_property(SOURCE stubs.cpp APPEND PROPERTY COMPILE_DEFINITIONS PERFSHERIFF_HAS_${name})
endfunction()

if(PERFSHERIFF_ONEDNN)
  # Not find_package: Debian's asks for OpenCL's headers, which the CPU kernels do not need.
  find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
  find_library(ONEDNN_LIBRARY dnnl)
  if(ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY)
    kernels_use(oneDNN)
    target_sources(kernels PRIVATE onednn/operators.cpp)
    set_source_files_properties(onednn/operators.cpp PROPERTIES COMPILE_OPTIONS -O0)
    target_include_directories(kernels SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
    target_link_libraries(kernels PRIVATE ${ONEDNN_LIBRARY})
  endif()
endif()

if(PERFSHERIFF_CUDA)
  include(KernelsCuda)
endif()

add_executable(perfsheriff-kernels main.cpp)
# CUDA's libraries seldom lie where the loader looks.
set_target_properties(perfsheriff-kernels PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(perfsheriff-kernels PRIVATE kernels OpenMP::OpenMP_CXX)
