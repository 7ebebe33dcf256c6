# SPDX-License-Identifier: BSL-1.0

include(GNUInstallDirs)

# Adds `target`, known to users as spillway::<name>, from every source below `source_folder`.
function(spillway_add_library target name include_folder source_folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_folder}/*.cpp)
    add_library(${target} ${sources})
    add_library(spillway::${name} ALIAS ${target})
    target_include_directories(${target} PUBLIC
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${include_folder}>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${target} PROPERTIES
        EXPORT_NAME ${name}
        CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON
        POSITION_INDEPENDENT_CODE ON
        DEFINE_SYMBOL ""
        UNITY_BUILD ON # so that Asio is parsed once, and not for each of a hundred files
        UNITY_BUILD_BATCH_SIZE 0
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Gives `target` the headers of the Boost libraries named. An installed Boost has them all in one
# folder, and no target for most; one that a parent project builds has a folder and a target for each.
function(spillway_use_boost_headers target)
    if(NOT boost_is_installed)
        foreach(library IN LISTS ARGN)
            target_link_libraries(${target} PUBLIC $<BUILD_INTERFACE:Boost::${library}>)
        endforeach()
    endif()
endfunction()

# Adds spillway::<name> if SPILLWAY_WITH_<NAME> is ON, or is AUTO and the dependencies are there.
#   FIND  the arguments of find_package       LINK  the targets that it provides
#   USES  another adapter                     PKG_CONFIG_CFLAGS, PKG_CONFIG_LIBS  for the .pc file
#   BOOST_HEADERS  the other Boost libraries whose headers it includes, beyond the core's
function(spillway_add_adapter name)
    cmake_parse_arguments(adapter "" USES
        "FIND;LINK;BOOST_HEADERS;PKG_CONFIG_CFLAGS;PKG_CONFIG_LIBS" ${ARGN})
    string(TOUPPER SPILLWAY_WITH_${name} wanted)
    set(${wanted} AUTO CACHE STRING "Build spillway::${name}: ON, OFF, or AUTO if it can be built")
    if(NOT ${wanted})
        return()
    endif()

    if(adapter_USES)
        list(APPEND adapter_LINK spillway::${adapter_USES})
    endif()
    set(header_targets)
    if(NOT boost_is_installed)
        list(TRANSFORM adapter_BOOST_HEADERS PREPEND Boost:: OUTPUT_VARIABLE header_targets)
    endif()
    foreach(dependency IN LISTS adapter_LINK header_targets)
        # What a parent's own Boost lacks must not come from another Boost.
        if(NOT TARGET ${dependency} AND (boost_is_installed OR NOT dependency MATCHES ^Boost::))
            find_package(${adapter_FIND} QUIET)
        endif()
        if(TARGET ${dependency})
            continue()
        elseif(${wanted} STREQUAL AUTO)
            message(STATUS "Leaving out spillway::${name}: ${dependency} was not found")
            return()
        endif()
        message(FATAL_ERROR "${wanted} is ${${wanted}}, but ${dependency} was not found")
    endforeach()

    spillway_add_library(spillway_${name} ${name} adapters/include adapters/src/${name})
    target_link_libraries(spillway_${name} PUBLIC spillway::spillway ${adapter_LINK})
    spillway_use_boost_headers(spillway_${name} ${adapter_BOOST_HEADERS})
    if(NOT SPILLWAY_INSTALL) # a parent project compiles only the adapters that it links
        set_target_properties(spillway_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    spillway_install_adapter(${name})
endfunction()
