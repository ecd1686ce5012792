// SPDX-License-Identifier: GPL-2.0-only
/* Every command answers short, long, unknown and unprivileged input, as a get and as a dump. */
#include <sched.h>
#include <sys/utsname.h>

#include "lib/test.h"

FIXTURE(command) {};

FIXTURE_VARIANT(command) {
	int command;
	int flags;
	int tile;
	const char *name;
};

FIXTURE_VARIANT_ADD(command, device_get) { ASICMON_CMD_DEVICE_GET, 0, NO_TILE, NULL };
FIXTURE_VARIANT_ADD(command, device_dump) { ASICMON_CMD_DEVICE_GET, NLM_F_DUMP, NO_TILE, NULL };
FIXTURE_VARIANT_ADD(command, tile_get) { ASICMON_CMD_TILE_GET, 0, 3, NULL };
FIXTURE_VARIANT_ADD(command, tile_dump) { ASICMON_CMD_TILE_GET, NLM_F_DUMP, 3, NULL };
FIXTURE_VARIANT_ADD(command, metric_get) { ASICMON_CMD_METRIC_GET, 0, 3, "exec_time" };
FIXTURE_VARIANT_ADD(command, metric_dump) { ASICMON_CMD_METRIC_GET, NLM_F_DUMP, 3, "exec_time" };

FIXTURE_SETUP(command)
{
}

FIXTURE_TEARDOWN(command)
{
}

/* The variant's request for @id, with one more attribute. */
static struct answer ask_with(const FIXTURE_VARIANT(command) * variant, const char *id, int type,
			      const void *data, int length)
{
	struct nl_msg *request = family_request(variant->command, variant->flags, id, variant->tile,
						variant->name);
	struct answer answer = {};

	if (data)
		nla_put(request, type, length, data);
	family_exchange(request, &answer);
	return answer;
}

static void expect_refusal(struct __test_metadata *_metadata, struct answer answer, int error)
{
	EXPECT_EQ(error, answer.error);
	EXPECT_EQ(0, answer.count);
	EXPECT_STRNE("", answer.message);
}

TEST_F(command, finds_by_id_or_handle_for_anyone)
{
	uint64_t handle = get_handle("sim1");
	struct answer answers[3];

	become_nobody();
	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	answers[0] = ask_with(variant, "sim1", 0, NULL, 0);
	answers[1] = ask_with(variant, NULL, ASICMON_A_HANDLE, &handle, sizeof(handle));
	answers[2] = ask_with(variant, "sim1", ASICMON_A_HANDLE, &handle, sizeof(handle));
	for (struct answer *answer = answers; answer < answers + 3; answer++) {
		EXPECT_EQ(0, answer->error);
		EXPECT_EQ(1, answer->count);
		EXPECT_EQ(variant->command, answer->first.command);
		EXPECT_EQ(handle, NUMBER(answer->first, HANDLE));
		EXPECT_STREQ("sim1", answer->first.id);
	}
}

TEST_F(command, refuses_short_and_long_input)
{
	struct nl_msg *headless = family_request(variant->command, variant->flags, NULL, NO_TILE,
						 NULL);
	char text[ASICMON_ID_SIZE + 1] = {};
	struct answer answer = {};

	expect_refusal(_metadata, ask_with(variant, NULL, ASICMON_A_HANDLE, text, 4), -EINVAL);
	expect_refusal(_metadata, ask_with(variant, NULL, ASICMON_A_HANDLE, text, 12), -EINVAL);
	expect_refusal(_metadata, ask_with(variant, "sim0", ASICMON_A_TILE, text, 2), -EINVAL);
	expect_refusal(_metadata, ask_with(variant, "sim0", ASICMON_A_TILE, text, 8), -EINVAL);

	memset(text, 'x', ASICMON_ID_SIZE);
	EXPECT_EQ(-EINVAL, ask_with(variant, NULL, ASICMON_A_ID, text, 0).error);
	EXPECT_EQ(-EINVAL, ask_with(variant, NULL, ASICMON_A_ID, "sim0", 4).error);
	EXPECT_EQ(-EINVAL, ask_with(variant, NULL, ASICMON_A_ID, text, sizeof(text)).error);
	EXPECT_EQ(-EINVAL, ask_with(variant, "sim0", ASICMON_A_NAME, text, sizeof(text)).error);

	nlmsg_hdr(headless)->nlmsg_len = NLMSG_HDRLEN + 1;
	family_exchange(headless, &answer);
	EXPECT_EQ(-EINVAL, answer.error);
}

/* Linux 6.1 gives a dump no way to explain why it did not start. */
static void expect_not_found(struct __test_metadata *_metadata, int flags, struct answer answer,
			     int error)
{
	struct utsname system;

	uname(&system);
	EXPECT_EQ(error, answer.error);
	if (!(flags & NLM_F_DUMP) || strverscmp(system.release, "6.12") >= 0)
		expect_refusal(_metadata, answer, error);
}

#define EXPECT_NOT_FOUND(error, ...) \
	expect_not_found(_metadata, variant->flags, ask_with(variant, __VA_ARGS__), error)

TEST_F(command, refuses_unknown_input)
{
	uint64_t other = get_handle("sim1"), unused = UINT64_MAX;

	expect_refusal(_metadata, ask_with(variant, "sim0", ASICMON_A_MAX + 1, "", 1), -EINVAL);
	expect_refusal(_metadata, ask_with(variant, "sim0", ASICMON_A_EPOCH, &other, 8), -EINVAL);
	EXPECT_NOT_FOUND(-ENODEV, "sim77", 0, NULL, 0);
	EXPECT_NOT_FOUND(-ENODEV, NULL, ASICMON_A_HANDLE, &unused, 8);
	EXPECT_NOT_FOUND(-ENODEV, "sim0", ASICMON_A_HANDLE, &other, 8);
	if (variant->tile != NO_TILE)
		EXPECT_NOT_FOUND(-ENOENT, EDU0, 0, NULL, 0);
	if (!variant->flags)
		expect_refusal(_metadata, ask_with(variant, NULL, 0, NULL, 0), -EINVAL);
}

TEST(a_get_names_one_object)
{
	expect_refusal(_metadata, family_ask(ASICMON_CMD_TILE_GET, 0, "sim0", NO_TILE, NULL),
		       -EINVAL);
	expect_refusal(_metadata, family_ask(ASICMON_CMD_TILE_GET, 0, "sim0", -2, NULL), -ENOENT);
	expect_refusal(_metadata, family_ask(ASICMON_CMD_METRIC_GET, 0, "sim0", 0, NULL), -EINVAL);
	expect_refusal(_metadata, family_ask(ASICMON_CMD_METRIC_GET, 0, "sim0", 0, "fan"), -ENOENT);
	expect_refusal(_metadata, family_ask(ASICMON_CMD_METRIC_GET, 0, EDU0, NO_TILE, "exec_time"),
		       -ENOENT);
}

TEST(unknown_commands)
{
	static const int commands[] = { 0, ASICMON_CMD_DEVICE_ADD_NTF, ASICMON_CMD_MAX + 1, 255 };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(-EOPNOTSUPP, family_ask(commands[i], 0, NULL, NO_TILE, NULL).error);
		EXPECT_EQ(-EOPNOTSUPP,
			  family_ask(commands[i], NLM_F_DUMP, NULL, NO_TILE, NULL).error);
	}
}

TEST_HARNESS_MAIN
