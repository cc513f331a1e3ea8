file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "main\\.cpp$|^hdf5/")
add_tool_library(profile-logic ${sources})
add_program(profile bin profile-logic main.cpp)
target_link_libraries(profile-logic PRIVATE Eigen3::Eigen)

add_tool_library(profile-hdf5-logic hdf5/database.cpp)
target_link_libraries(profile-hdf5-logic PRIVATE HDF5::HDF5 profile-logic)
add_program(profile-hdf5 libexec/taskutils profile-hdf5-logic hdf5/hdf5_main.cpp)
add_dependencies(profile profile-hdf5)

# The report is one file, so its scripts go into its page.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS views/page/report.html)
file(READ views/page/report.html page)
foreach(script plots results kinds)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS views/page/${script}.js)
  file(READ views/page/${script}.js text)
  string(REPLACE "/*${script}.js*/" "${text}" page "${page}")
endforeach()
file(CONFIGURE OUTPUT report_page.h @ONLY CONTENT
     "#include <string_view>\nconstexpr std::string_view kReportPage = R\"page(@page@)page\";\n")
target_include_directories(profile-logic SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
