// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <postgresql/libpq-fe.h>

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

namespace overload {

// A connection to the PostgreSQL that libpq's environment names. A call locks one of a few rows,
// and holds it while the server sums as many generated rows as the cost says. So calls contend for
// both locks and processors.
class postgres_connection
{
public:
    postgres_connection() : connection_(PQconnectdb("options='-c jit=off'"), PQfinish)
    {
        if (PQstatus(connection_.get()) != CONNECTION_OK)
            throw std::runtime_error(PQerrorMessage(connection_.get()));
        canceller_.reset(PQgetCancel(connection_.get()), PQfreeCancel);
    }

    void create_table(std::size_t hot_rows)
    {
        execute("set client_min_messages = warning");
        execute("drop table if exists overload_counters");
        execute("create table overload_counters (id int, hits int default 0)");
        execute("insert into overload_counters select generate_series(1, $1::int)", hot_rows);
    }

    bool operator()(double cost, const std::stop_token& stop)
    {
        const std::stop_callback cancel_on_stop(stop, [this] {
            std::array<char, 256> problem{}; // If cancelling fails, the query only runs on.
            PQcancel(canceller_.get(), problem.data(), static_cast<int>(problem.size()));
        });
        // The cost's last digits are as good as random, so they also choose the row.
        constexpr auto query = R"(
            with locked as (update overload_counters set hits = hits + 1
                            where id = 1 + $1::int % (select count(*) from overload_counters)
                            returning id)
            select sum(n) from (select generate_series(1, $1::int) as n from locked) as numbers)";
        return !stop.stop_requested() && execute(query, static_cast<std::size_t>(cost));
    }

private:
    // Returns false if the statement was cancelled.
    bool execute(const char* statement, std::optional<std::size_t> parameter = {})
    {
        constexpr std::string_view query_canceled = "57014";
        const std::string digits = std::to_string(parameter.value_or(0));
        const char* const value = digits.c_str();
        const std::unique_ptr<PGresult, decltype(&PQclear)> result(
            PQexecParams(connection_.get(), statement, parameter ? 1 : 0, nullptr, &value, nullptr,
                         nullptr, 0),
            PQclear);
        const auto status = PQresultStatus(result.get());
        if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
            return true;
        const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
        if (state != nullptr && state == query_canceled)
            return false;
        throw std::runtime_error(PQerrorMessage(connection_.get()));
    }

    // Shared only because a std::function must be able to copy its target.
    std::shared_ptr<PGconn> connection_;
    std::shared_ptr<PGcancel> canceller_;
};

} // namespace overload
