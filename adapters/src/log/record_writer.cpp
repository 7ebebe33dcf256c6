// SPDX-License-Identifier: BSL-1.0

#include "record_writer.hpp"

#include <spillway/detail/text.hpp>

#include <boost/log/attributes/attribute_set.hpp>
#include <boost/log/attributes/constant.hpp>
#include <boost/log/core/record.hpp>

namespace spillway {

void detail::record_writer::write(severity level, std::string_view pool_name,
                                  std::string_view event, const std::string& message,
                                  std::uint64_t count) const
{
    using boost::log::attributes::make_constant;
    boost::log::attribute_set attributes;
    attributes.insert(severity_, how_.severity ? how_.severity(level) : make_constant(level));
    attributes.insert(channel_, make_constant(how_.channel));
    attributes.insert(pool_, make_constant(printable(pool_name)));
    attributes.insert(event_, make_constant(std::string(event)));
    attributes.insert(count_, make_constant(count));
    if (boost::log::record record = core_->open_record(attributes)) {
        record.attribute_values().insert(message_,
                                         boost::log::attributes::make_attribute_value(message));
        core_->push_record(std::move(record));
    }
}

} // namespace spillway
