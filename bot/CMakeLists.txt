perfsheriff_sources(sources)
perfsheriff_optimize(analysis/*.cpp)

find_package(ZLIB REQUIRED)
add_subdirectory(web)

add_library(bot STATIC ${sources})
target_link_libraries(bot
  PUBLIC core
  PRIVATE web_assets httplib yaml-cpp::yaml-cpp CLI11::CLI11 ${SQLITECPP_LIBRARY}
          PkgConfig::sqlite3 ZLIB::ZLIB)
target_include_directories(bot SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_precompile_headers(bot PRIVATE ${PERFSHERIFF_COMMON_HEADERS})

add_executable(perfsheriff cli/main.cpp)
target_link_libraries(perfsheriff PRIVATE bot)
