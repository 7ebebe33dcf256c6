// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <future>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

namespace postgres {

struct statement
{
    std::string sql;
    std::vector<std::string> parameters; // $1, $2 and so on, which are never parsed as SQL
};

struct clear_result
{
    void operator()(PGresult* owned) const { PQclear(owned); }
};
using result = std::unique_ptr<PGresult, clear_result>;

/// The statement failed after a stop was requested, or was never sent.
struct stopped : std::runtime_error
{
    stopped() : runtime_error("the statement was stopped") {}
};

/// A blocking connection, for one thread. It connects on first use, and again after a loss.
class connection
{
public:
    /// Runs one statement as a transaction of its own. It is sent once at most: if the connection
    /// breaks before the answer, it may have committed, and only the caller knows whether to repeat
    /// it. The same doubt follows a stop.
    result execute(const statement& query, const std::stop_token& stop)
    {
        if (!is_ready())
            connect();
        result answer = send_unless_stopped(query, stop);
        const ExecStatusType status = PQresultStatus(answer.get());
        if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
            return answer;
        if (stop.stop_requested())
            throw stopped();
        const std::string message = last_error();
        throw std::runtime_error(message.empty() ? PQresStatus(status) : message);
    }

private:
    // A server that drops an idle connection sends its reason and then closes, so it takes two
    // reads to notice. Neither waits. A transaction left open must not reach another request.
    bool is_ready()
    {
        return handle_ && PQconsumeInput(handle_.get()) && PQconsumeInput(handle_.get()) &&
               PQtransactionStatus(handle_.get()) == PQTRANS_IDLE;
    }

    // PGHOST, PGUSER and the like say where. A stop cannot end this wait, hence the time-out.
    void connect()
    {
        handle_.reset(PQconnectdb("connect_timeout=5 fallback_application_name=spillway-example"));
        canceller_.reset(PQgetCancel(handle_.get()));
        if (PQstatus(handle_.get()) != CONNECTION_OK)
            throw std::runtime_error(last_error());
    }

    result send_unless_stopped(const statement& query, const std::stop_token& stop)
    {
        using namespace std::chrono_literals;
        std::vector<const char*> values;
        for (const std::string& parameter : query.parameters) {
            if (parameter.find('\0') != std::string::npos) // libpq would cut it short
                throw std::invalid_argument("a parameter contains a zero byte");
            values.push_back(parameter.c_str());
        }
        const int count = static_cast<int>(values.size());

        std::promise<void> ending;
        const std::future<void> ended = ending.get_future();
        const std::thread::id worker = std::this_thread::get_id();

        // No cancel can hit the next statement: this object's destructor waits for the callback,
        // and PQcancel waits until the server has acted.
        const std::stop_callback on_stop(stop, [&] {
            if (std::this_thread::get_id() == worker)
                return; // stopped already, so nothing will be sent
            do
                cancel(); // again and again, as the server ignores one that overtakes the query
            while (ended.wait_for(100ms) == std::future_status::timeout);
        });
        result answer;
        if (!stop.stop_requested())
            answer.reset(PQexecParams(handle_.get(), query.sql.c_str(), count, nullptr,
                                      values.data(), nullptr, nullptr, 0));
        ending.set_value();
        return answer;
    }

    // Another thread may use the PGcancel, but never the PGconn.
    void cancel() const
    {
        char ignored_error[256];
        PQcancel(canceller_.get(), ignored_error, sizeof ignored_error);
    }

    std::string last_error() const
    {
        const std::string lines = PQerrorMessage(handle_.get());
        return lines.substr(0, lines.find('\n'));
    }

    std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
    std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> canceller_{nullptr, PQfreeCancel};
};

} // namespace postgres
