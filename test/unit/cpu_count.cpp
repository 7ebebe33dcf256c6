// SPDX-License-Identifier: BSL-1.0
#include <spillway/cpu_count.hpp>

#include "base/platform/cgroup.hpp"
#include "base/platform/system.hpp"

#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <fstream>
#include <future>
#include <random>
#include <string>

#ifdef SPILLWAY_USES_LINUX
#include <sched.h>
#endif

BOOST_AUTO_TEST_SUITE(cpu_count)

/// A temporary folder that stands for the root of the file system.
class fixture_tree
{
public:
    static constexpr std::size_t no_limit = 0;

    fixture_tree() = default;
    fixture_tree(const fixture_tree&) = delete;
    fixture_tree& operator=(const fixture_tree&) = delete;
    ~fixture_tree()
    {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    void write(const std::string& file, const std::string& text) const
    {
        std::filesystem::create_directories((root_ / file).parent_path());
        std::ofstream(root_ / file) << text << '\n';
    }

    void join_v2(const std::string& group) const
    {
        write("proc/self/cgroup", "0::" + group);
        write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                     "30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw");
    }

    void write_v1_quota(const std::string& folder, const std::string& quota) const
    {
        write(folder + "/cpu.cfs_quota_us", quota);
        write(folder + "/cpu.cfs_period_us", "100000");
    }

    std::size_t limit() const
    {
        return spillway::detail::cgroup_cpu_limit(root_).value_or(no_limit);
    }

private:
    std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                  ("spillway-cgroup-" + std::to_string(std::random_device()()));
};

BOOST_FIXTURE_TEST_CASE(a_system_without_cgroups_sets_no_limit, fixture_tree)
{
    BOOST_TEST(limit() == no_limit);
}

BOOST_FIXTURE_TEST_CASE(a_quota_is_rounded_up, fixture_tree)
{
    join_v2("/");
    write("cg/cpu.max", "200000 100000");
    BOOST_TEST(limit() == 2U);
    write("cg/cpu.max", "200001 100000");
    BOOST_TEST(limit() == 3U);
    write("cg/cpu.max", "1000 100000");
    BOOST_TEST(limit() == 1U);
}

BOOST_FIXTURE_TEST_CASE(an_absent_or_malformed_quota_sets_no_limit, fixture_tree)
{
    join_v2("/");
    for (const char* text : {"max 100000", "", "100000", "100000 0", "-5 100000", "two cpus"}) {
        write("cg/cpu.max", text);
        BOOST_TEST(limit() == no_limit, "cpu.max holds \"" << text << '"');
    }
}

BOOST_FIXTURE_TEST_CASE(the_tightest_ancestor_wins, fixture_tree)
{
    join_v2("/pods/pod:1/app");
    write("cg/pods/cpu.max", "800000 100000");
    write("cg/pods/pod:1/cpu.max", "300000 100000");
    write("cg/pods/pod:1/app/cpu.max", "500000 100000");
    write("cg/pods/other/cpu.max", "100000 100000");
    BOOST_TEST(limit() == 3U);
}

BOOST_FIXTURE_TEST_CASE(v1_is_read_from_the_cpu_controller_of_a_hybrid_system, fixture_tree)
{
    write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/other");
    write("proc/self/mountinfo", "31 30 0:27 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                                 "32 30 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                                 "33 30 0:29 / /cg/unified rw - cgroup2 cgroup2 rw");
    write_v1_quota("cg/set/app", "100000");
    write_v1_quota("cg/cpu/other", "100000");
    write_v1_quota("cg/cpu", "-1");
    write_v1_quota("cg/cpu/app", "350000");
    BOOST_TEST(limit() == 4U);
}

BOOST_FIXTURE_TEST_CASE(a_container_mounts_its_own_group, fixture_tree)
{
    write("proc/self/mountinfo", R"(32 30 0:28 /box/a\040b /my\040cg ro - cgroup cgroup rw,cpu)");
    write_v1_quota("my cg", "600000");
    write_v1_quota("my cg/worker", "200000");
    write("proc/self/cgroup", "4:cpu:/box/a b");
    BOOST_TEST(limit() == 6U);
    write("proc/self/cgroup", "4:cpu:/box/a b/worker");
    BOOST_TEST(limit() == 2U);
    write("proc/self/cgroup", "4:cpu:/box/elsewhere");
    BOOST_TEST(limit() == no_limit);
}

#ifdef SPILLWAY_USES_LINUX
BOOST_AUTO_TEST_CASE(a_thread_pinned_to_one_cpu_counts_one)
{
    auto pinned = std::async(std::launch::async, [] {
        cpu_set_t one{};
        CPU_SET(sched_getcpu(), &one);
        return sched_setaffinity(0, sizeof one, &one) == 0 ? spillway::available_cpus() : 0;
    });
    BOOST_TEST(pinned.get() == 1U);
}
#endif

BOOST_AUTO_TEST_SUITE_END()
