find_package(ZLIB REQUIRED)
add_subdirectory(web)

perfsheriff_library(bot FAST analysis/*.cpp
  APART cli/command_line.cpp cli/doctor.cpp executors/dispatch_payload.cpp web/server.cpp)
target_link_libraries(bot
  PUBLIC core
  PRIVATE web_assets httplib yaml-cpp::yaml-cpp CLI11::CLI11 ${SQLITECPP_LIBRARY}
          PkgConfig::cmark_gfm PkgConfig::libcurl PkgConfig::sqlite3 ZLIB::ZLIB)
target_link_libraries(bot_fast PRIVATE core)
target_include_directories(bot_fast SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})

add_executable(perfsheriff cli/main.cpp)
target_link_libraries(perfsheriff PRIVATE bot)
