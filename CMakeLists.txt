# SPDX-License-Identifier: BSL-1.0
#
# Builds and installs the library and its adapters. The tests and examples are built by b2.

cmake_minimum_required(VERSION 3.21...3.25)

file(STRINGS lib/include/spillway/version.hpp version REGEX "_(MAJOR|MINOR|PATCH) [0-9]+$")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(spillway VERSION ${version} LANGUAGES CXX
    DESCRIPTION "Bounded, elastic thread pools for Boost.Asio")

option(SPILLWAY_INSTALL "Add Spillway's install rules" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/targets.cmake)
include(cmake/install.cmake)

if(NOT TARGET Boost::thread) # a parent project may bring its own Boost
    find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS thread)
endif()
get_target_property(boost_is_installed Boost::thread IMPORTED)
find_package(Threads REQUIRED)

spillway_add_library(spillway spillway lib/include lib/src)
target_include_directories(spillway PRIVATE lib/src)
target_compile_features(spillway PUBLIC cxx_std_20)
target_link_libraries(spillway PUBLIC Boost::thread Threads::Threads)
spillway_use_boost_headers(spillway
    asio assert config container container_hash intrusive nowide smart_ptr system)
spillway_install_core()

spillway_add_adapter(log
    FIND Boost CONFIG COMPONENTS log log_setup
    LINK Boost::log Boost::log_setup
    PKG_CONFIG_CFLAGS -DBOOST_LOG_DYN_LINK
    PKG_CONFIG_LIBS -lboost_log_setup -lboost_log)
spillway_add_adapter(prometheus
    FIND prometheus-cpp CONFIG
    LINK prometheus-cpp::core
    BOOST_HEADERS algorithm
    PKG_CONFIG_LIBS -lprometheus-cpp-core)
spillway_add_adapter(beast USES prometheus
    FIND Boost CONFIG COMPONENTS json
    LINK Boost::json
    BOOST_HEADERS beast
    PKG_CONFIG_LIBS -lboost_json)
spillway_add_adapter(config
    FIND Boost CONFIG COMPONENTS program_options
    LINK Boost::program_options
    BOOST_HEADERS algorithm
    PKG_CONFIG_LIBS -lboost_program_options)
spillway_add_adapter(opentelemetry
    FIND opentelemetry-cpp CONFIG COMPONENTS api
    LINK opentelemetry-cpp::api)

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/debian-package.cmake)
endif()
