# Embeds the dashboard's files in the program, so that its pages load nothing from other sites.

find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
# Version 3 has the first name, and version 4 one of the others. Our script works with both.
find_file(CHART_JS NAMES chart.min.js chart.umd.min.js chart.umd.js
  PATHS /usr/share /usr/local/share PATH_SUFFIXES javascript/chart.js nodejs/chart.js/dist
  DOC "Chart.js 3 or 4 as one script for browsers (Debian's libjs-chart.js)" REQUIRED)

file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} static/* templates/*)
set(entries "static/chart.min.js=${CHART_JS}")
foreach(name ${names})
  list(APPEND entries "${name}=${CMAKE_CURRENT_SOURCE_DIR}/${name}")
endforeach()

set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_custom_command(OUTPUT assets.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp "-DFILES=${entries}" -P ${script}
  DEPENDS ${names} ${CHART_JS} ${script} VERBATIM)
add_library(web_assets STATIC assets.cpp)
target_include_directories(web_assets SYSTEM INTERFACE ${MUSTACHE_INCLUDE_DIR})
set_target_properties(web_assets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Hides it from linters.
