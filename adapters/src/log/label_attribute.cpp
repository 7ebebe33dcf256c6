// SPDX-License-Identifier: BSL-1.0

#include <spillway/detail/text.hpp>
#include <spillway/label.hpp>
#include <spillway/log.hpp>

namespace spillway {

boost::log::attribute label_attribute()
{
    struct reader : boost::log::attribute::impl
    {
        boost::log::attribute_value get_value() override
        {
            const std::string_view name = current_label();
            return name.empty()
                       ? boost::log::attribute_value()
                       : boost::log::attributes::make_attribute_value(detail::printable(name));
        }
    };
    return boost::log::attribute(new reader);
}

} // namespace spillway
