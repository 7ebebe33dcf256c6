-- SPDX-License-Identifier: BSL-1.0
-- Ends wrk's report with one line: requests, errors, duration and p99, both in microseconds.
function done(summary, latency)
    local errors = 0
    for _, count in pairs(summary.errors) do
        errors = errors + count
    end
    print(summary.requests, errors, summary.duration, latency:percentile(99))
end
