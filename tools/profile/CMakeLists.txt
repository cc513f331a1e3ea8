# Each folder builds on some of those above it.
add_folder(profile-history history USES taskutils)
add_folder(profile-terminal terminal USES taskutils)
add_folder(profile-formats formats USES taskutils)
add_folder(profile-hdf5-database hdf5 USES profile-formats LOADS HDF5::HDF5)
add_folder(profile-why why USES profile-history)
add_folder(profile-analysis analysis USES profile-history)
add_folder(profile-advice advice USES profile-analysis profile-terminal)
add_folder(profile-sizing sizing USES profile-analysis)
add_folder(profile-views views USES profile-advice profile-sizing profile-why)
add_folder(profile-cli cli USES profile-views profile-formats)
target_link_libraries(profile-sizing PRIVATE Eigen3::Eigen)

add_program(profile bin profile-cli cli/main.cpp)
add_program(profile-hdf5 libexec/taskutils profile-hdf5-database hdf5/hdf5_main.cpp)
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
target_include_directories(profile-views SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
