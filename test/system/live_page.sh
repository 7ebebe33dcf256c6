#!/bin/bash
# SPDX-License-Identifier: BSL-1.0
#
# Usage: test/system/live_page.sh [B2-OPTION...]
# Puts real pools in each state that the live page can show, and reads the page in Chromium.
# For another browser than the chromium on the PATH, set CHROMIUM.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/install-packages chromium python3
b2 -j"${JOBS:-$(nproc)}" -q -d0 "$@" test//live-page-server
python3 -B test/system/live_page/states.py bin/quick/live-page-server
