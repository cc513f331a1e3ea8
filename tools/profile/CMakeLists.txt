add_tool_library(profile-logic
  figures.cpp
  formats/compss.cpp
  formats/csv_export.cpp
  formats/csv_import.cpp
  formats/formats.cpp
  formats/nextflow.cpp
  formats/ninja.cpp
  formats/ray.cpp
  formats/sacct.cpp
  formats/scaler.cpp
  formats/sheet.cpp
  formats/slurmise.cpp
  history.cpp
  lanes.cpp
  links.cpp
  load.cpp
  options.cpp
  runs.cpp
  selection.cpp
  sizing/allocation.cpp
  sizing/bound.cpp
  sizing/experience.cpp
  sizing/least_squares.cpp
  sizing/model.cpp
  sizing/neighbours.cpp
  sizing/predict.cpp
  timestamps.cpp
  views/columns.cpp
  views/errors.cpp
  views/fit.cpp
  views/gantt.cpp
  views/report.cpp
  views/summary.cpp
  views/trace.cpp
  views/trace_events.cpp
  wait.cpp
)
add_program(profile bin profile-logic main.cpp)
target_link_libraries(profile-logic PUBLIC taskutils-readers PRIVATE HDF5::HDF5 Eigen3::Eigen)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS views/report.html)
file(READ views/report.html page)
file(CONFIGURE OUTPUT report_page.h @ONLY CONTENT
     "#include <string_view>\nconstexpr std::string_view kReportPage = R\"page(@page@)page\";\n")
target_include_directories(profile-logic SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
