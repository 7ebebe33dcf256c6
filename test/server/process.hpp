// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "support/pools.hpp"

#include <boost/test/unit_test.hpp>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace support {

/// The example server as a child process, in a folder of its own.
class server_process
{
public:
    /// `config`, if there is one, is the text of the server's INI file.
    explicit server_process(std::vector<std::string> arguments, const std::string& config = "")
    {
        BOOST_REQUIRE(::mkdtemp(folder_.data()) != nullptr);
        arguments.insert(arguments.begin(), SERVER_PROGRAM);
        if (!config.empty()) {
            write_config(config);
            arguments.insert(arguments.end(), {"--config", folder_ + "/pools.ini"});
        }
        std::vector<char*> argv(arguments.size() + 1);
        for (std::size_t i = 0; i < arguments.size(); ++i)
            argv[i] = arguments[i].data();

        posix_spawn_file_actions_t files;
        ::posix_spawn_file_actions_init(&files);
        ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder_ + "/output").c_str(),
                                           O_WRONLY | O_CREAT | O_APPEND, 0600);
        ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
        const int error = ::posix_spawn(&id_, argv[0], &files, nullptr, argv.data(), environ);
        ::posix_spawn_file_actions_destroy(&files);
        BOOST_REQUIRE_MESSAGE(error == 0, "cannot start " << argv[0]);
    }

    server_process(const server_process&) = delete;
    server_process& operator=(const server_process&) = delete;

    ~server_process()
    {
        if (!exit_code_) {
            signal(SIGKILL);
            ::waitpid(id_, nullptr, 0);
        }
        std::filesystem::remove_all(folder_);
    }

    pid_t id() const { return id_; }
    void signal(int number) const { ::kill(id_, number); }

    void write_config(const std::string& text) const
    {
        std::ofstream(folder_ + "/pools.ini") << text;
    }

    /// Standard output and standard error so far.
    std::string output() const
    {
        std::ifstream file(folder_ + "/output");
        return {std::istreambuf_iterator<char>(file), {}};
    }

    /// Waits until the output has `text` in it.
    void await_output(const std::string& text) const
    {
        const bool found = eventually([&] { return output().find(text) != std::string::npos; });
        BOOST_REQUIRE_MESSAGE(found, "no \"" << text << "\" in:\n" << output());
    }

    /// Waits until the server listens, which must be on loopback.
    unsigned short port() const
    {
        const std::string announcement = "listening on http://127.0.0.1:";
        await_output(announcement);
        const std::string all = output();
        return static_cast<unsigned short>(
            std::stoi(all.substr(all.find(announcement) + announcement.size())));
    }

    /// Waits for the process to end. Returns -1 if a signal killed it.
    int exit_code()
    {
        int status = 0;
        BOOST_REQUIRE(eventually([&] { return ::waitpid(id_, &status, WNOHANG) == id_; }));
        exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        return *exit_code_;
    }

private:
    std::string folder_ = std::filesystem::temp_directory_path() / "spillway-server-XXXXXX";
    pid_t id_ = 0;
    std::optional<int> exit_code_;
};

} // namespace support
