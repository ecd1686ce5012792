// SPDX-License-Identifier: MIT
/* All that the balancer knows of load is this one query. It needs no agent and no library of ours. */
#include <error.h>
#include <linux/asicmon_netlink.h>
#include <math.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>

#include "balance.h"

static struct nl_sock *netlink;
static int family;
static double answer;

static int take_metric(struct nl_msg *message, void *context)
{
	struct nlattr *attributes[ASICMON_A_MAX + 1];

	(void)context;
	/* There is a value only while its status is ok. */
	if (!genlmsg_parse(nlmsg_hdr(message), 0, attributes, ASICMON_A_MAX, NULL) &&
	    attributes[ASICMON_A_VALUE] && attributes[ASICMON_A_EXPONENT])
		answer = (double)nla_get_s64(attributes[ASICMON_A_VALUE]) *
			 pow(10, nla_get_s32(attributes[ASICMON_A_EXPONENT]));
	return NL_OK;
}

void utilization_connect(void)
{
	netlink = nl_socket_alloc();
	family = netlink && !genl_connect(netlink) ?
			 genl_ctrl_resolve(netlink, ASICMON_FAMILY_NAME) :
			 -1;
	if (family < 0)
		error(EXIT_FAILURE, 0, "the asicmon module is not loaded");
	nl_socket_modify_cb(netlink, NL_CB_VALID, NL_CB_CUSTOM, take_metric, NULL);
	nl_socket_disable_auto_ack(netlink);
}

double utilization_of(const char *device)
{
	struct nl_msg *query = nlmsg_alloc();

	answer = NAN;
	if (query &&
	    genlmsg_put(query, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, ASICMON_CMD_METRIC_GET,
			ASICMON_FAMILY_VERSION) &&
	    !nla_put_string(query, ASICMON_A_ID, device) &&
	    !nla_put_string(query, ASICMON_A_NAME, "device_utilization") &&
	    nl_send_auto(netlink, query) >= 0)
		nl_recvmsgs_default(netlink);
	nlmsg_free(query);
	return answer;
}
