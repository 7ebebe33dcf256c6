-- SPDX-License-Identifier: BSL-1.0
--
-- The wrk script of tools/demo. Its argument is each client's mean pause between requests, in
-- milliseconds. With no pause, refused clients would ask again as fast as the CPUs allow.

local threads = {}

function setup(thread)
    table.insert(threads, thread)
end

function init(arguments)
    pause = tonumber(arguments[1])
    answered, refused = 0, 0
end

function delay()
    return math.random(0, 2 * pause)
end

function response(status)
    if status == 200 then
        answered = answered + 1
    elseif status == 503 then
        refused = refused + 1
    end
end

function done(summary, latency)
    local answered, refused = 0, 0
    for _, thread in ipairs(threads) do
        answered = answered + thread:get("answered")
        refused = refused + thread:get("refused")
    end
    local errors, seconds = summary.errors, summary.duration / 1e6
    local failed = summary.requests - answered - refused
        + errors.connect + errors.read + errors.write + errors.timeout
    print(string.format("result %.0f %.0f %d %.2f %.2f", answered / seconds, refused / seconds,
        failed, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
