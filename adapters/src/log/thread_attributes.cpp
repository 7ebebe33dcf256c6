// SPDX-License-Identifier: BSL-1.0

// A scoped attribute's guard keeps an iterator into its thread's set, and a task can run beneath
// such a guard: on its caller, or on an attached thread. Replacing the set, or erasing from it,
// would leave the guard dangling. So an entry that the thread already had is only ever assigned to.

#include <spillway/log.hpp>

#include <boost/log/attributes/attribute_cast.hpp>
#include <boost/log/attributes/attribute_set.hpp>
#include <boost/log/core/core.hpp>

namespace spillway {
namespace {

using boost::log::attribute;
using boost::log::attribute_name;
using boost::log::attribute_set;

/// Stands in for an entry that cannot be erased. The global attribute of its name shows through.
class hidden_attribute : public attribute::impl
{
public:
    explicit hidden_attribute(attribute global) : global_(std::move(global)) {}

    boost::log::attribute_value get_value() override
    {
        return global_ ? global_.get_value() : boost::log::attribute_value();
    }

    static bool is(const attribute& candidate)
    {
        struct probe : attribute
        {
            explicit probe(const boost::log::attributes::cast_source& source)
                : attribute(source.as<hidden_attribute>())
            {
            }
        };
        return static_cast<bool>(boost::log::attribute_cast<probe>(candidate));
    }

private:
    attribute global_;
};

attribute_set::iterator entry_for(boost::log::core& core, attribute_name name,
                                  const attribute& value)
{
    return core.add_thread_attribute(name, value).first;
}

void hide_thread_attributes(boost::log::core& core)
{
    for (const auto& [name, value] : core.get_thread_attributes()) {
        if (hidden_attribute::is(value))
            continue;
        const attribute_set globals = core.get_global_attributes();
        entry_for(core, name, value)->second = attribute(new hidden_attribute(globals[name]));
    }
}

void install_thread_attributes(boost::log::core& core, const attribute_set& wanted)
{
    hide_thread_attributes(core);
    for (const auto& [name, value] : wanted) {
        if (!hidden_attribute::is(value))
            entry_for(core, name, value)->second = value;
    }
}

// Entries that came after `own` was saved are the task's, and its guards have ended.
void restore_thread_attributes(boost::log::core& core, const attribute_set& own)
{
    for (const auto& [name, value] : core.get_thread_attributes()) {
        if (own.count(name) == 0)
            core.remove_thread_attribute(entry_for(core, name, value));
    }
    for (const auto& [name, value] : own)
        entry_for(core, name, value)->second = value;
}

} // namespace

propagator propagate_log_attributes()
{
    const boost::log::core_ptr core = boost::log::core::get();
    return propagator(propagation<attribute_set>{
        .capture = [core] { return core->get_thread_attributes(); },
        .install = [core](const attribute_set& set) { install_thread_attributes(*core, set); },
        .clear = [core] { hide_thread_attributes(*core); },
        .restore = [core](const attribute_set& set) { restore_thread_attributes(*core, set); }});
}

} // namespace spillway
