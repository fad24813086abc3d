# Adds the CUDA kernels to the `kernels` library, as far as this machine can build them.

find_package(CUDAToolkit 12 QUIET)  # The first whose nvcc knows C++20.
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "perfsheriff-kernels: found no CUDA Toolkit 12 or newer")
  return()
endif()

# The oldest that CUDA 13 knows, with PTX that the driver compiles for any newer GPU. Each further
# one would add as much to the build. `native` needs a GPU at build time.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to compile for")
endif()
if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})  # It is seldom on PATH.
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "perfsheriff-kernels: nvcc does not work, perhaps not with this C++ compiler")
  return()
endif()
if(CCACHE AND NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()
enable_language(CUDA)

# A library of its own, so that only this directory needs the CUDA language.
kernels_use(CUDA)
add_library(kernels_cuda OBJECT cuda/runtime.cu cuda/operators.cu)
target_include_directories(kernels_cuda PRIVATE ${root})
# Before 3.25.2, CMake does not know how to ask nvcc for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set_target_properties(kernels_cuda PROPERTIES CUDA_STANDARD 20)
if(PERFSHERIFF_WERROR)
  target_compile_options(kernels_cuda PRIVATE -Werror=all-warnings)
endif()
target_sources(kernels PRIVATE $<TARGET_OBJECTS:kernels_cuda>)
# It was made before the language was enabled, and so missed this default.
set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_link_libraries(kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

if(TARGET CUDA::cublas)
  kernels_use(cuBLAS)
  target_sources(kernels PRIVATE cuda/cublas.cpp)
  get_target_property(cublas CUDA::cublas IMPORTED_LOCATION)
  cmake_path(GET cublas PARENT_PATH folder)
  set_source_files_properties(cuda/cublas.cpp
    PROPERTIES COMPILE_DEFINITIONS "PERFSHERIFF_CUBLAS_FOLDER=\"${folder}\"")
endif()

find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  kernels_use(cuDNN)
  target_sources(kernels PRIVATE cuda/cudnn.cpp)
  target_include_directories(kernels SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(kernels PRIVATE ${CUDNN_LIBRARY})
endif()
