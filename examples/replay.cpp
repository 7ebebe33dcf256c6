// SPDX-License-Identifier: BSL-1.0
//
// Jobs that a full pool refuses are kept in an SQLite table, and run after a restart.
//
//     replay shop.db accept 100    offers payments 1 to 100, and keeps those that are refused
//     replay shop.db replay        runs the kept ones
//
// A crash between running a job and forgetting it runs the job again. Its key makes that harmless.

#include <spillway/future.hpp>

#include <sqlite3.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <iostream>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

/// One connection, for any thread, to tables of integers.
class database
{
public:
    using row = std::vector<std::int64_t>;

    explicit database(const std::string& path)
    {
        sqlite3* opened = nullptr;
        const int status = sqlite3_open(path.c_str(), &opened);
        connection_.reset(opened);
        if (status != SQLITE_OK)
            throw std::runtime_error(path + ": " + sqlite3_errstr(status));
    }

    std::vector<row> execute(const char* sql, std::initializer_list<std::int64_t> values = {})
    {
        const std::lock_guard lock(mutex_);
        sqlite3_stmt* prepared = nullptr;
        int status = sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr);
        const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared,
                                                                          sqlite3_finalize);
        std::vector<row> rows;
        if (status == SQLITE_OK) {
            for (int index = 0; const std::int64_t value : values)
                sqlite3_bind_int64(prepared, ++index, value);
            while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
                row& next = rows.emplace_back();
                for (int column = 0; column < sqlite3_column_count(prepared); ++column)
                    next.push_back(sqlite3_column_int64(prepared, column));
            }
        }
        if (status != SQLITE_DONE)
            throw std::runtime_error(sqlite3_errmsg(connection_.get()));
        return rows;
    }

private:
    std::mutex mutex_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
};

/// A job is a struct rather than a lambda, so that a policy's handler can read it.
struct payment
{
    void operator()() const
    {
        std::this_thread::sleep_for(std::chrono::milliseconds(20)); // stands for a call to a bank
        books->execute("insert or ignore into ledger values (?, ?)", {key, cents});
        books->execute("delete from kept where key = ?", {key});
    }

    database* books;
    std::int64_t key; // the idempotency key: the ledger takes each only once
    std::int64_t cents;
};

void keep(spillway::task refused, spillway::pool& /*from*/)
{
    if (const payment* job = refused.target<payment>())
        job->books->execute("insert or ignore into kept values (?, ?)", {job->key, job->cents});
}

/// Returns whether every payment was made or kept.
bool pay(const std::vector<payment>& payments, const spillway::policy& when_full)
{
    std::atomic<bool> all_safe = true;
    spillway::pool bank({
        .name = "bank",
        .core_threads = 2,
        .queue = spillway::bounded(4, when_full),
        .on_error =
            [&](const std::exception_ptr& error) {
                all_safe = false;
                try {
                    std::rethrow_exception(error);
                } catch (const std::exception& known) {
                    std::cerr << "replay: " + std::string(known.what()) + '\n';
                }
            },
    });
    for (const payment& job : payments)
        bank.submit(job);
    bank.join();
    return all_safe;
}

int parse_count(std::string_view text)
{
    int count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size() || count < 1 || count > 100'000)
        throw std::invalid_argument("COUNT must be a number from 1 to 100000");
    return count;
}

int run(const std::vector<std::string>& arguments)
{
    const bool accepting = arguments.size() == 3 && arguments[1] == "accept";
    if (!accepting && (arguments.size() != 2 || arguments[1] != "replay"))
        throw std::invalid_argument("usage: replay FILE accept COUNT | replay FILE replay");
    const int count = accepting ? parse_count(arguments[2]) : 0;

    database books(arguments[0]);
    books.execute("create table if not exists ledger (key integer primary key, cents integer)");
    books.execute("create table if not exists kept (key integer primary key, cents integer)");

    std::vector<payment> payments;
    if (accepting) {
        for (std::int64_t key = 1; key <= count; ++key)
            payments.push_back({&books, key, 100 * key});
    } else {
        for (const database::row& kept : books.execute("select key, cents from kept"))
            payments.push_back({&books, kept[0], kept[1]});
    }
    const bool all_safe =
        pay(payments, accepting ? spillway::hand_to(keep) : spillway::wait_for_room);

    const database::row ledger = books.execute("select count(*), sum(cents) from ledger")[0];
    std::cout << "paid: " << ledger[0] << '\n'
              << "cents: " << ledger[1] << '\n'
              << "kept: " << books.execute("select count(*) from kept")[0][0] << '\n';
    return all_safe ? 0 : 1;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        return run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::cerr << "replay: " << error.what() << '\n';
        return 1;
    }
}
