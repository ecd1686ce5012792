/* SPDX-License-Identifier: MIT */
/* When a fault gets a reset. The waits double, and the last one ends in "repair". */
#ifndef HEALTH_RECOVERY_H
#define HEALTH_RECOVERY_H

#include "ledger.h"

/* Whether to reset the fault's part now. Marks it for repair once resets have run out. */
bool recovery_due(struct ledger *ledger, struct fault *fault);
/* Call before the reset, so that one which takes the host down counts too. */
void recovery_begin(struct ledger *ledger, struct fault *fault);
/* Takes back recovery_begin(), for a reset that did not touch the device. */
void recovery_withdraw(struct ledger *ledger, struct fault *fault);
/* Any reset of @part has worked, whether a fault or a person asked for it. */
void recovery_succeeded(struct ledger *ledger, const struct part *part);

/* Says how the fault's resets stand; true if that is new. */
bool recovery_say(struct ledger *ledger, struct fault *fault, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Whether the suspect's resets still count against it. */
bool recovery_remembers(const struct ledger *ledger, struct suspect *suspect);

#endif
