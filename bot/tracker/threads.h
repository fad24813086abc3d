// GitHub's answers to the questions in bot/domain/threads.h.
#pragma once

#include <optional>

#include "bot/config/config.h"
#include "bot/domain/lookup.h"
#include "bot/domain/order.h"
#include "bot/github/api.h"

namespace perfsheriff {

// The arguments must outlive the answerers.
void add_thread_answerers(Answerers& answerers, github::Api& api, const Config& config);

// Unset if it cannot hold an order: a bot's, one of our own, or one in another repository.
std::optional<Remark> remark_of(const github::Comment& comment, const std::string& repo,
                                const GitHubConfig& config);

}  // namespace perfsheriff
