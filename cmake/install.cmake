# SPDX-License-Identifier: BSL-1.0

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(spillway_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spillway)

# Installs a library with its CMake targets file and its pkg-config file.
function(spillway_install_library target pc_requires pc_cflags pc_libs)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS ${target} EXPORT ${target}-targets)
    install(EXPORT ${target}-targets NAMESPACE spillway:: DESTINATION ${spillway_package_folder})

    # Paths are relative to the .pc file, so the prefix may be chosen when installing.
    file(RELATIVE_PATH pc_includedir
        ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    string(REPLACE _ - pc_name ${target})
    list(JOIN pc_libs " " pc_libs)
    configure_file(cmake/spillway.pc.in ${pc_name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(spillway_install_core)
    if(NOT SPILLWAY_INSTALL)
        return()
    endif()
    set(cflags -pthread)
    set(libs -lboost_thread -pthread)
    if(boost_is_installed) # pkg-config leaves out the folders that the compiler searches anyway
        get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
        get_target_property(boost_thread Boost::thread LOCATION)
        cmake_path(GET boost_thread PARENT_PATH boost_libraries)
        string(PREPEND cflags "-I${boost_headers} ")
        list(PREPEND libs -L${boost_libraries})
    endif()
    spillway_install_library(spillway "" "${cflags}" "${libs}")
    install(DIRECTORY lib/include/ TYPE INCLUDE)
    install(FILES LICENSE_1_0.txt TYPE DOC)

    configure_file(cmake/spillway-config.cmake.in spillway-config.cmake @ONLY)
    write_basic_package_version_file(spillway-config-version.cmake COMPATIBILITY SameMinorVersion)
    install(FILES ${PROJECT_BINARY_DIR}/spillway-config.cmake
        ${PROJECT_BINARY_DIR}/spillway-config-version.cmake DESTINATION ${spillway_package_folder})
endfunction()

# Reads the adapter_* arguments of spillway_add_adapter, its caller.
function(spillway_install_adapter name)
    if(NOT SPILLWAY_INSTALL)
        return()
    endif()
    set(requires spillway ${adapter_USES})
    list(JOIN requires - requires)
    spillway_install_library(spillway_${name}
        ${requires} "${adapter_PKG_CONFIG_CFLAGS}" "${adapter_PKG_CONFIG_LIBS}")
    install(DIRECTORY adapters/include/ TYPE INCLUDE)

    configure_file(cmake/adapter.cmake.in spillway_${name}.cmake @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/spillway_${name}.cmake
        DESTINATION ${spillway_package_folder})
endfunction()
