// SPDX-License-Identifier: BSL-1.0

// Blocking libpq calls from coroutines: a connection for each worker, and a deadline for each
// request that cancels its query. Each line of input is a request, MILLISECONDS;SQL[;PARAMETER]...
//
//   printf '%s\n' '300;select $1::int + $2;40;2' '300;select pg_sleep(60)' |
//       tools/with-postgres bin/quick/postgres

#include "connection.hpp"

#include <spillway/async.hpp>
#include <spillway/with.hpp>
#include <spillway/worker_local.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/thread_pool.hpp>

#include <iostream>
#include <sstream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

// Gets the errors of tasks that outlive their requests.
void report_unless_stopped(std::exception_ptr error)
{
    try {
        std::rethrow_exception(error);
    } catch (const postgres::stopped&) { // its request has had deadline_exceeded
    } catch (const std::exception& other) {
        std::cerr << std::string(other.what()) + '\n';
    }
}

class database
{
public:
    // Tasks that were left running still use connections_.
    ~database() { workers_.join(); }

    asio::awaitable<postgres::result> execute(postgres::statement query)
    {
        // With leave_running, the request ends on time even if the server ignores the cancel.
        // The task may outlive it, and so owns the query.
        auto task = [this, query = std::move(query)](const std::stop_token& stop) {
            return connections_->execute(query, stop);
        };
        co_return co_await workers_.async_submit(spillway::leave_running, std::move(task),
                                                 asio::use_awaitable);
    }

private:
    spillway::pool workers_{{
        .name = "db",
        .max_threads = 50, // this program's share of the server's max_connections
        .queue = spillway::bounded(50ms, spillway::reject),
        .growth = spillway::growth_order::adaptive,
        .on_error = report_unless_stopped,
    }};
    spillway::worker_local<postgres::connection> connections_{workers_};
};

struct request
{
    std::chrono::milliseconds patience;
    postgres::statement query;
};

request parse(const std::string& line)
{
    std::istringstream fields(line);
    int milliseconds = 0;
    postgres::statement query;
    if (!(fields >> milliseconds) || fields.get() != ';' || !std::getline(fields, query.sql, ';'))
        throw std::invalid_argument("expected MILLISECONDS;SQL[;PARAMETER]...");
    for (std::string parameter; std::getline(fields, parameter, ';');)
        query.parameters.push_back(parameter);
    return {std::chrono::milliseconds(milliseconds), std::move(query)};
}

// However many statements this awaits, the request's one deadline covers them.
asio::awaitable<std::string> first_value(database& db, postgres::statement query)
{
    const postgres::result rows = co_await db.execute(std::move(query));
    const bool has_value = PQntuples(rows.get()) > 0 && PQnfields(rows.get()) > 0;
    co_return has_value ? PQgetvalue(rows.get(), 0, 0) : PQcmdStatus(rows.get());
}

asio::awaitable<void> serve(database& db, int number, std::string line)
{
    std::string answer;
    try {
        request asked = parse(line);
        answer = co_await spillway::with({spillway::deadline(asked.patience)},
                                         first_value(db, std::move(asked.query)));
    } catch (const spillway::refused& refusal) {
        const bool is_late = refusal.code() == spillway::errc::deadline_exceeded;
        answer = is_late ? "deadline exceeded" : "busy";
    } catch (const std::exception& error) {
        answer = std::string("failed: ") + error.what();
    }
    std::cout << number << ": " << answer << std::endl;
}

} // namespace

int main()
{
    asio::thread_pool io(1);
    database db;

    std::cin.tie(nullptr); // only the I/O thread touches std::cout
    int number = 0;
    for (std::string line; std::getline(std::cin, line);)
        asio::co_spawn(io, serve(db, ++number, line), asio::detached);
    io.join();
}
