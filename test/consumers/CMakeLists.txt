# SPDX-License-Identifier: BSL-1.0
#
# A user's project, which gets Spillway in the way that METHOD names.

cmake_minimum_required(VERSION 3.21...3.25)
project(consumer CXX)

if(METHOD STREQUAL find_package)
    find_package(spillway 0.1 REQUIRED COMPONENTS ${ADAPTERS})
elseif(METHOD STREQUAL FetchContent)
    include(FetchContent)
    FetchContent_Declare(spillway GIT_REPOSITORY file://${SOURCE} GIT_TAG main)
    FetchContent_MakeAvailable(spillway)
else()
    add_subdirectory(${SOURCE} spillway)
endif()

add_executable(server server.cpp)
target_link_libraries(server PRIVATE spillway::spillway)

if(ADAPTERS)
    list(TRANSFORM ADAPTERS PREPEND spillway::)
    add_executable(adapters adapters.cpp)
    target_link_libraries(adapters PRIVATE ${ADAPTERS})
endif()

if(BUILD_SHARED_LIBS)
    set(CMAKE_CXX_VISIBILITY_PRESET hidden)
    add_executable(host plugins/host.cpp)
    foreach(plugin first second)
        add_library(${plugin} plugins/${plugin}.cpp)
        target_link_libraries(${plugin} PUBLIC spillway::spillway)
        target_link_libraries(host PRIVATE ${plugin})
    endforeach()
endif()
