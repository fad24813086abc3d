# The libraries. `scripts/build` installs them on Debian and Ubuntu.

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_package(LibArchive REQUIRED)
find_package(CLI11 REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET libcurl>=7.85)
pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET libgit2)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc icu-i18n)
pkg_check_modules(cmark_gfm REQUIRED IMPORTED_TARGET libcmark-gfm)
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)

# Debian's CMake files for SQLiteCpp ask for a C compiler, which nothing else here needs.
find_library(SQLITECPP_LIBRARY SQLiteCpp REQUIRED)
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions.hpp REQUIRED)

if(NOT TARGET yaml-cpp::yaml-cpp)  # The name that it has from 0.8 on.
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

include(Httplib)
