# SPDX-License-Identifier: BSL-1.0
#
# `cpack` makes libspillway-dev, which holds the headers and every library that was built.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Spillway maintainers")
set(CPACK_DEBIAN_PACKAGE_NAME libspillway-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-thread${boost}-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    libboost-json${boost}-dev libboost-log${boost}-dev libboost-program-options${boost}-dev
    prometheus-cpp-dev)
list(JOIN CPACK_DEBIAN_PACKAGE_SUGGESTS ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

include(CPack)
