-- SPDX-License-Identifier: BSL-1.0
--
-- The wrk script for the second part of tools/demo. Its arguments are the start, in seconds since
-- the epoch, the length of a step in seconds, and the dependency's milliseconds in each step.

function init(arguments)
    start, step = tonumber(arguments[1]), tonumber(arguments[2])
    times = {unpack(arguments, 3)}
end

-- Exponential, and long beside an answer, so that requests arrive at random whatever the server does.
function delay()
    return -1000 * math.log(1 - math.random())
end

function request()
    local index = math.floor((os.time() - start) / step) + 1
    return wrk.format(nil, "/slow?ms=" .. times[math.max(1, math.min(index, #times))])
end
