// The former home of bot/net/url.h, until its last users have moved.
#pragma once

#include "bot/net/url.h"

namespace perfsheriff::github {
using perfsheriff::parse_url, perfsheriff::percent_decode, perfsheriff::percent_encode,
    perfsheriff::resolve_url, perfsheriff::Url;
}
