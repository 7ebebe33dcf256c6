// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <string>
#include <string_view>

// The file's own text, as a message shows it.

namespace spillway::detail {

/// `text` with what a terminal would not show spelled out: a control character or a byte that is
/// not UTF-8 as `\xNN`, and any other invisible character as `\u{NNNN}`.
std::string visible(std::string_view text);

/// `text`, or its start and `...` if it is long. No character is cut in two.
std::string start_of(std::string_view text);

} // namespace spillway::detail
