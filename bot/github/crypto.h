// The former home of bot/net/crypto.h, until its last users have moved.
#pragma once

#include "bot/net/crypto.h"

namespace perfsheriff::github {
using perfsheriff::decode_base64, perfsheriff::encode_base64, perfsheriff::sha256_of_file,
    perfsheriff::verify_signature;
inline constexpr auto webhook_signature = hmac_signature;
}  // namespace perfsheriff::github
