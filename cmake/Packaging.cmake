# The installed tree is relocatable: programs find their helpers and the make include from their own path.
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)
foreach(section 1 5 7)
  file(GLOB pages CONFIGURE_DEPENDS man/*.${section})
  install(FILES ${pages} DESTINATION share/man/man${section})
endforeach()
install(FILES README.md LICENSE DESTINATION share/doc/taskutils)
if(TASKUTILS_BUNDLE)
  if(POLICY CMP0207)
    install(CODE "cmake_policy(SET CMP0207 NEW)")  # tidy paths before matching them
  endif()
  # The C library must be the system's own, so it is neither looked for nor copied.
  install(RUNTIME_DEPENDENCY_SET bundled DESTINATION lib/taskutils
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so"
          POST_EXCLUDE_REGEXES "^(/usr)?/lib")
endif()

set(CPACK_GENERATOR TGZ)
if(NOT TASKUTILS_BUNDLE)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The taskutils authors")
set(CPACK_PACKAGE_DESCRIPTION "Small programs that sort, run, measure and size dependent tasks, locally or on Slurm.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "make, slurm-client")
include(CPack)
