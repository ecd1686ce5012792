// SPDX-License-Identifier: MIT
#include "atrace/model/repairs.h"

const struct repair_text repair_texts[REPAIR_KINDS] = {
	[REPAIR_RAW_QUOTE] = { "raw_quote", "unescaped quote in a string" },
	[REPAIR_BACKSLASH] = { "backslash", "unescaped backslash in a string" },
	[REPAIR_CONTROL_BYTE] = { "control_byte", "control byte in a string" },
	[REPAIR_NOT_UTF8] = { "not_utf8", "string that is not UTF-8" },
	[REPAIR_NOT_A_NUMBER] = { "not_a_number", "NaN or infinity, read as null" },
	[REPAIR_CUT_OFF] = { "cut_off", "the file is cut off; all before the cut was read" },
	[REPAIR_NO_DURATION] = { "no_duration", "slice without a duration, taken as 0" },
	[REPAIR_NEVER_ENDED] = { "never_ended", "slice that never ends, closed with the trace" },
	[REPAIR_OVERRUN] = { "overrun",
			     "kernel whose duration overran its stream, ended at the next" },
	[DROP_CUT_OFF] = { "cut_off_event", "event cut off by the end of the file" },
	[DROP_DURATION] = { "impossible_duration", "event with an impossible duration" },
	[DROP_TIMESTAMP] = { "bad_timestamp", "event with a missing or impossible timestamp" },
	[DROP_NEVER_BEGAN] = { "never_began", "end of a slice that never began" },
	[DROP_PHASE] = { "no_phase", "event with a missing or unknown \"ph\"" },
	[DROP_DAMAGED] = { "damaged_chunk", "damaged chunk of a recording, with its events" },
};
