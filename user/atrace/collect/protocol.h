/* SPDX-License-Identifier: MIT */
/*
 * How the agent and its children talk. This is private, and changes with a release.
 *
 * A child reads its order, one JSON object, from ORDER_FD. Lines of JSON then pass on CHANNEL_FD:
 *
 *   to the agent                                 to the child
 *   {"status": {members of the API's Capture}}
 *   {"refusal": TEXT, "code": HTTP STATUS}
 *   {"answer": the reply to a query}
 *   {"offer": {"pid", "uid", "config"}}
 *   {"clients": [PID...]}                        {"clients": [...], "settled", "problem"}
 *                                                {"start": the caller's body}, once it is "ready"
 *
 * A child outlives the agent, and then finishes by itself.
 */
#ifndef ATRACE_COLLECT_PROTOCOL_H
#define ATRACE_COLLECT_PROTOCOL_H

#define CHANNEL_FD 3
#define ORDER_FD 4

/* From the prefix */
#define CAPTURE_PROGRAM "libexec/asicmon/atrace-capture"
#define UPLOAD_PROGRAM "libexec/asicmon/atrace-upload"
#define COLLECT_PROGRAM "libexec/asicmon/atrace-collect"

/* In the state directory, or else in the run directory */
#define DEFAULT_STORE_NAME "traces"
#define SPOOL_NAME "spool"

#define KINETO_DEFAULT_POLL_MS 5000
/* The most that a caller waits for one answer. Hosts that are ready wait for the others. */
#define LONGEST_TIMEOUT_S 60

#endif
