// SPDX-License-Identifier: BSL-1.0
#pragma once

// Comes before all instrumented code. The instrumentation does not see a pause, and if that took no
// time, a thread that finds a lock held would give up spinning at once.

namespace shared_lines {
void pause() noexcept;
}

#define __builtin_ia32_pause ::shared_lines::pause
