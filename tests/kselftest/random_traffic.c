// SPDX-License-Identifier: GPL-2.0-only
/*
 * Root and another user send nearly correct ioctls and netlink requests at once. The
 * kernel must not complain, and the module must still unload. FUZZ_SECONDS makes it go on.
 */
#include <netlink/genl/ctrl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "lib/test.h"

#define CALLS		scaled(4000, 600)
#define MAX_LEASES	4
/* Far from all else, so that a spoilt pointer harms nothing. */
#define BUFFERS_AT	((void *)(1UL << 44))

struct buffers {
	struct asicmon_lease_name names[2];
	struct asicmon_metric_desc descs[2];
	struct asicmon_record records[8];
	struct asicmon_lease_tile tiles[8];
};

union argument {
	uint32_t words[256];
	struct asicmon_section_find find;
	struct asicmon_device_adopt adopt;
	struct asicmon_section_create create;
	struct asicmon_section_publish publish;
	struct asicmon_device_identify identify;
	struct asicmon_lease_acquire acquire;
	struct asicmon_lease_ref ref;
	struct asicmon_lease_get get;
	struct asicmon_ledger_get ledger;
	struct asicmon_ledger_ack ack;
	struct asicmon_quota quota;
	struct asicmon_gate_set gate;
	struct asicmon_gate_answer answer;
	struct asicmon_device_verdict verdict;
	struct asicmon_device_service service;
	struct asicmon_device_child child;
};

static const char *const ids[] = { "sim0", "sim1", EDU0, GPU, "part" };
static uint64_t handles[ARRAY_SIZE(ids)];
static struct buffers *buffers;
static uint64_t last_lease;

static uint32_t below(size_t limit)
{
	return random() % limit;
}

static uint32_t odd_word(void)
{
	static const uint32_t edges[] = { 64, 65, 255, 1024, 1025, 4096, 0x7fffffff, 0x80000000,
					  0xfffffffe, 0xffffffff };

	return below(2) ? below(9) : below(2) ? 1U << below(32) : edges[below(ARRAY_SIZE(edges))];
}

static void spoil(void *data, size_t size)
{
	while (below(3) == 0)
		((uint32_t *)data)[below(size / sizeof(uint32_t))] = odd_word();
}

static void fill_buffers(void)
{
	*buffers = (struct buffers) { .descs = { { "power", "watts", .max_age_ms = 1000 },
						 { "depth", "bytes", .max_age_ms = 1000 } } };
	for (size_t i = 0; i < ARRAY_SIZE(buffers->names); i++) {
		strcpy(buffers->names[i].id, ids[below(ARRAY_SIZE(ids))]);
		buffers->names[i].tile = below(2) ? WHOLE : (int)below(4);
	}
	for (size_t i = 0; i < ARRAY_SIZE(buffers->records); i++)
		buffers->records[i] = fresh_record(random());
	spoil(buffers, offsetof(struct buffers, tiles));
}

#define FILL(argument, ...) do {					\
	typeof(argument) filled = (argument);				\
									\
	*filled = (typeof(*filled)) { sizeof(*filled), __VA_ARGS__ };	\
} while (0)

static void fill(unsigned long command, union argument *args)
{
	uint64_t handle = handles[below(ARRAY_SIZE(handles))], lease = last_lease + 1 - below(4);

	switch (command) {
	case ASICMON_SECTION_FIND:
		FILL(&args->find, below(2), handle);
		break;
	case ASICMON_DEVICE_ADOPT:
		FILL(&args->adopt, 0, "pci", GPU);
		break;
	case ASICMON_SECTION_CREATE:
		FILL(&args->create, 0, handle, (uintptr_t)buffers->descs, 1, below(2));
		break;
	case ASICMON_SECTION_PUBLISH:
		FILL(&args->publish, 1 + below(5), handle, (uintptr_t)buffers->records);
		break;
	case ASICMON_DEVICE_IDENTIFY:
		FILL(&args->identify, 0, handle, "serial");
		break;
	case ASICMON_LEASE_ACQUIRE:
		FILL(&args->acquire, below(2), below(3), below(2), (uintptr_t)buffers->names,
		     below(3));
		break;
	case ASICMON_LEASE_GET:
		FILL(&args->get, below(4), lease, (uintptr_t)buffers->tiles, 8,
		     sizeof(buffers->tiles[0]));
		break;
	case ASICMON_LEDGER_GET:
		FILL(&args->ledger, 0);
		break;
	case ASICMON_LEDGER_ACK:
		FILL(&args->ack, 0, lease);
		break;
	case ASICMON_QUOTA_SET:
	case ASICMON_QUOTA_GET:
		FILL(&args->quota, 0, below(3), below(2) ? ASICMON_NO_QUOTA : below(9), below(2));
		break;
	case ASICMON_GATE_SET:
		FILL(&args->gate, below(2), handle);
		break;
	case ASICMON_GATE_ANSWER:
		FILL(&args->answer, 0, lease, below(6));
		break;
	case ASICMON_DEVICE_VERDICT:
		FILL(&args->verdict, .handle = handle, .health = ASICMON_HEALTH_OK);
		break;
	case ASICMON_DEVICE_RESET:
	case ASICMON_DEVICE_TEST:
		FILL(&args->service, .flags = below(2), .handle = handle,
		     .tile = (int)below(3) - 1);
		break;
	case ASICMON_CHILD_ADD:
	case ASICMON_CHILD_REMOVE:
		FILL(&args->child, 0, handle, "part");
		break;
	default:
		FILL(&args->ref, 0, command == ASICMON_LEASE_RELEASE ? 0 : lease);
	}
}

static bool send_ioctl(int asicmon, int *leases)
{
	unsigned long command = ASICMON_SECTION_FIND +
				below(ASICMON_CHILD_REMOVE - ASICMON_SECTION_FIND + 1);
	/* A spoilt timeout may be days. */
	struct itimerval soon = { { .tv_usec = 100000 }, { .tv_usec = 100000 } }, never = {};
	int *lease = &leases[below(MAX_LEASES)], result;
	union argument args = {};

	if (!below(5))
		command = ASICMON_LEASE_ACQUIRE;
	fill_buffers();
	fill(command, &args);
	spoil(&args, args.words[0]);
	setitimer(ITIMER_REAL, &soon, NULL);
	result = call(command == ASICMON_LEASE_RELEASE || !below(20) ? *lease : asicmon, command,
		      &args);
	setitimer(ITIMER_REAL, &never, NULL);

	if (result > 0) {
		void *window = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
				    result, 0);

		if (window != MAP_FAILED) {
			submit_unless_lost(window);
			munmap(window, getpagesize());
		}
		last_lease = describe(result).info.out_id;
		close(*lease);
		*lease = result;
	}
	if (!result && command == ASICMON_CHILD_ADD)
		handles[ARRAY_SIZE(handles) - 1] = args.child.out_handle;
	return result >= 0;
}

static bool send_request(struct nl_sock *socket, int family)
{
	struct nl_msg *request = nlmsg_alloc();
	struct answer answer = {};

	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, below(4) ? 0 : NLM_F_DUMP,
		    below(ASICMON_CMD_MAX + 2), below(3));
	if (below(4))
		nla_put_string(request, ASICMON_A_ID, ids[below(ARRAY_SIZE(ids))]);
	if (!below(3))
		nla_put_u32(request, ASICMON_A_TILE, odd_word());
	if (!below(3))
		nla_put_string(request, ASICMON_A_NAME, "exec_time");
	while (!below(4)) {
		uint32_t words[] = { odd_word(), odd_word(), random(), random() };

		nla_put(request, (int)below(ASICMON_A_MAX + 3), (int)below(sizeof(words)), words);
	}
	if (genlmsg_len(genlmsg_hdr(nlmsg_hdr(request))))
		spoil(genlmsg_data(genlmsg_hdr(nlmsg_hdr(request))),
		      genlmsg_len(genlmsg_hdr(nlmsg_hdr(request))));
	return !family_exchange_on(socket, request, &answer);
}

static void interrupt(int signal)
{
}

/* Fails if so few calls were accepted that the traffic cannot have reached much. */
static pid_t start_sender(unsigned int seed, bool as_root)
{
	int leases[MAX_LEASES] = { -1, -1, -1, -1 }, accepted = 0, asicmon, family;
	struct nl_sock *socket;
	pid_t pid = fork();

	if (pid)
		return pid;
	srandom(seed);
	sigaction(SIGALRM, &(struct sigaction) { .sa_handler = interrupt }, NULL);
	buffers = mmap(BUFFERS_AT, sizeof(*buffers), PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (!as_root)
		become_nobody();
	asicmon = open_asicmon();
	socket = family_connect();
	family = genl_ctrl_resolve(socket, ASICMON_FAMILY_NAME);
	for (int i = 0; i < CALLS; i++)
		accepted += below(4) ? send_ioctl(asicmon, leases) : send_request(socket, family);
	_exit(accepted < CALLS / 50);
}

FIXTURE(random) {
	int64_t end_ns;
};

FIXTURE_SETUP(random)
{
	self->end_ns = now_ns() + strtol(getenv("FUZZ_SECONDS") ?: "0", NULL, 10) * 1000 * MS;
}

FIXTURE_TEARDOWN(random)
{
	unload_modules();
	load_modules();
}

TEST_F_TIMEOUT(random, traffic, 24 * 3600)
{
	for (unsigned int seed = 1; seed == 1 || now_ns() < self->end_ns; seed += 2) {
		pid_t root, nobody;

		unload_modules();
		load_modules();
		ASSERT_NE(0, adopt("pci", GPU));
		for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
			handles[i] = get_handle(ids[i]);
		TH_LOG("seed %u", seed);
		root = start_sender(seed, true);
		nobody = start_sender(seed + 1, false);
		EXPECT_EQ(0, finish(root));
		EXPECT_EQ(0, finish(nobody));
	}
}

TEST_HARNESS_MAIN
