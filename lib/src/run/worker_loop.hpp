// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

struct errand;
struct worker;

/// Makes the calling thread this worker, which is in the roster, until it leaves. It runs in
/// the top frame.
void live(worker& self) noexcept;

/// Runs it, and frees it.
void run_errand(worker& self, errand& task) noexcept;

/// What a worker does last: destroys its values, and calls the hook.
void end_thread_state(worker& self) noexcept;

} // namespace spillway::detail
