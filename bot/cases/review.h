// Keeps the ledger in step with the cases, in the order of history. A gain can be credited only
// once the regressions before it are booked, and a check can be read only once all steps up to its
// nightly are. So both wait here, and any event that may have ended the wait asks for a review.
#pragma once

#include <string>

#include "bot/domain/case.h"
#include "bot/tasks/step.h"

namespace perfsheriff {

void request_review(Store& store);
void review_ledger(const Step& step);

// Takes a closing as completed for a claim, which is verified on the next build. The issue is
// reopened with the figures if the claim is untrue.
void hear_claim(const Step& step, Case& c, const std::string& who, Time closed_at);

}  // namespace perfsheriff
