# SPDX-License-Identifier: BSL-1.0
#
# Stands in for a project that builds Boost with CMake, where a target brings only its own library's
# headers. Each header that Spillway includes is an empty file in its library's folder, and an #error
# in a folder that is searched later. The sources are only preprocessed.

cmake_minimum_required(VERSION 3.21...3.25)
project(modular_boost CXX)

function(add_stand_in library)
    if(NOT TARGET boost_${library})
        add_library(boost_${library} INTERFACE)
        add_library(Boost::${library} ALIAS boost_${library})
        target_include_directories(boost_${library} INTERFACE ${PROJECT_BINARY_DIR}/libs/${library})
    endif()
endfunction()

execute_process(COMMAND grep -rhoP "#include <\\Kboost/[^>]+" ${SOURCE}/lib ${SOURCE}/adapters
    OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" headers ${headers})
list(REMOVE_DUPLICATES headers)
foreach(header IN LISTS headers)
    string(REGEX REPLACE "^boost/([^/.]+).*" "\\1" library ${header})
    string(REGEX REPLACE "^version$" config library ${library})
    add_stand_in(${library})
    file(WRITE ${PROJECT_BINARY_DIR}/libs/${library}/${header} "")
    file(WRITE ${PROJECT_BINARY_DIR}/unlinked/${header} "#error Boost::${library} is not linked\n")
endforeach()
add_stand_in(log_setup)

include_directories(SYSTEM ${PROJECT_BINARY_DIR}/unlinked)
add_compile_options(-E)
add_subdirectory(${SOURCE} spillway)

add_library(user ../adapters.cpp ../plugins/first.cpp)
target_link_libraries(user PRIVATE spillway::log spillway::beast spillway::config)
