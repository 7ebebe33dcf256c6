// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/algorithm.hpp>
#include <spillway/async.hpp>
#include <spillway/bind_context.hpp>
#include <spillway/context_slot.hpp>
#include <spillway/cpu_count.hpp>
#include <spillway/future.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/monitor.hpp>
#include <spillway/pool.hpp>
#include <spillway/propagator.hpp>
#include <spillway/registry.hpp>
#include <spillway/retry.hpp>
#include <spillway/schedule.hpp>
#include <spillway/sizing.hpp>
#include <spillway/strand.hpp>
#include <spillway/task_group.hpp>
#include <spillway/version.hpp>
#include <spillway/with.hpp>
#include <spillway/worker_local.hpp>
