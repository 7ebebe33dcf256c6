# SPDX-License-Identifier: BSL-1.0
"""Usage: culprits.py URL. Checks whom the live page blames, for ../culprits.sh."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from browser import Browser
from probes import PROBES

with (tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
      closing(Browser(Path(scratch))) as page):
    page.open(sys.argv[1], 1280, 1000)
    page.evaluate(PROBES)
    page.expect("document.title.startsWith('slow: stuck_task (export), refusals')")
    page.expect("part('slow', 'tr.stuck td') === 'export'")
    page.expect("rows('slow', 'Label')[0][0] === 'search' && rows('slow', 'Label')[0][1] > 1.5")
    page.expect("part('slow', '.marks').includes('most worker time went to \"search\"')")
    assert not page.exceptions, page.exceptions
