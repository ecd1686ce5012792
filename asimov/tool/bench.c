// SPDX-License-Identifier: MIT
/* Tests run on real files in a temporary sysroot, through the agent's own runtime. */
#include "bench.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "asimov/runtime/source.h"

#define DEVICE_ID "0000:01:00.0"
#define DEVICE_DIR "/sys/devices/pci0000:00/0000:00:01.0/" DEVICE_ID
#define START_NS (1000 * RT_SECOND)

struct given_counter {
	struct given_counter *next;
	const char *name;
	struct asimov_value value;
};

static bool read_counter(void *cookie, const char *name, int tile, struct asicmon_record *record,
			 int *exponent)
{
	const struct bench *bench = cookie;

	for_each(counter, bench->counters) {
		struct asimov_value value = counter->value;

		if (!same(counter->name, name) ||
		    (!rt_is_missing(value) && (value.kind == ASIMOV_LIST) != (tile >= 0)))
			continue;
		if (value.kind == ASIMOV_LIST && (uint32_t)tile >= value.length)
			return false;
		if (value.kind == ASIMOV_LIST)
			value = value.items[tile];
		*record = (struct asicmon_record){ .time_ns = bench->now_ns,
						   .status = rt_status(value) };
		if (!rt_is_missing(value))
			record->value = llroundl(value.number);
		*exponent = value.exponent;
		return true;
	}
	return false;
}

/* Makes the folders that lead to @path, below the first @existing characters. */
static void make_parents(char *path, size_t existing)
{
	for (char *slash = strchr(path + existing + 1, '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

bool bench_open(struct bench *bench, struct asimov_module *module, const struct program *checked)
{
	struct asimov_device device = {
		.info = { .id = DEVICE_ID, .bus = "pci" },
		.tile_count = 1,
		.node_count = ASIMOV_MAX_NODES, /* room for those that the test gives */
		.dir = DEVICE_DIR,
	};

	memcpy(device.info.driver, checked->matches[0].driver, sizeof(device.info.driver));
	*bench = (struct bench){ .root = new_folder(), .now_ns = START_NS };
	if (!bench->root)
		return false;
	make_parents(arena_printf("%s%s/", bench->root, DEVICE_DIR), strlen(bench->root));
	bench->instance = asimov_instance_new(module, bench->root, &device);
	if (!bench->instance) {
		complain("out of memory");
		remove_folder(bench->root);
		return false;
	}
	bench->inspection.everything = true;
	bench->inspection.mocks = arena_allocate((checked->slot_count + 1) * sizeof(void *));
	bench->instance->inspection = &bench->inspection;
	bench->instance->node_count = 0;
	bench->instance->now_ns = bench->now_ns;
	asimov_instance_want_processes(bench->instance, true);
	asimov_instance_read_counters(bench->instance, read_counter, bench);
	return true;
}

void bench_close(struct bench *bench)
{
	asimov_instance_free(bench->instance);
	remove_folder(bench->root);
}

static void keep(struct asimov_value value, void *argument)
{
	struct asimov_value *copy = argument, *items;

	*copy = value;
	if (value.kind == ASIMOV_TEXT)
		copy->text = arena_copy(value.text, value.length);
	if (value.kind != ASIMOV_LIST)
		return;
	copy->items = items = arena_allocate(value.length * sizeof(*items));
	for (uint32_t i = 0; i < value.length; i++)
		keep(value.items[i], &items[i]);
}

struct asimov_value bench_evaluate(struct bench *bench, const struct definition *definition)
{
	struct asimov_value value = { 0 };

	rt_visit(bench->instance, definition->slot, keep, &value);
	return value;
}

static bool stays_inside(const char *path)
{
	char *copy = arena_printf("%s", path), *rest;
	int depth = 0;

	for (char *part = strtok_r(copy, "/", &rest); part && depth >= 0;
	     part = strtok_r(NULL, "/", &rest))
		depth += same(part, "..") ? -1 : !same(part, ".");
	return depth > 0;
}

static void adopt_node(struct asimov_instance *instance, const char *path)
{
	struct asimov_node node = { 0 };

	if (sscanf(path, "/sys/class/%31[^/]/%63[^/]", node.class, node.name) != 2)
		return;
	for (uint32_t i = 0; i < instance->node_count; i++)
		if (!memcmp(&instance->nodes[i], &node, sizeof(node)))
			return;
	if (instance->node_count < ASIMOV_MAX_NODES)
		instance->nodes[instance->node_count++] = node;
}

/* Folders that it leaves empty go too, so that a glob no longer finds them. */
static void remove_file(const struct bench *bench, char *path)
{
	size_t kept = strlen(bench->root);

	if (!strncmp(path + kept, DEVICE_DIR, strlen(DEVICE_DIR)))
		kept += strlen(DEVICE_DIR);
	while (strlen(path) > kept && !remove(path))
		*strrchr(path, '/') = '\0';
}

static const char *give_file(struct bench *bench, const char *name, struct asimov_value content)
{
	const char *inner = *name == '/' ? name : arena_printf("%s/%s", DEVICE_DIR, name);
	char *path = arena_printf("%s%s", bench->root, inner);
	bool written;
	int fd;

	if (!stays_inside(inner))
		return "this path leads out of the test's files";
	if (rt_is_unsupported(content)) {
		remove_file(bench, path);
		return NULL;
	}
	if (rt_is_missing(content))
		return arena_printf("a file cannot hold this: %s", content.cause->detail);
	make_parents(path, strlen(bench->root));
	adopt_node(bench->instance, inner);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	written = fd >= 0 && write(fd, content.text, content.length) == (ssize_t)content.length;
	if (fd >= 0)
		close(fd);
	return written ? NULL : arena_printf("cannot write %s: %s", name, strerror(errno));
}

const char *bench_give(struct bench *bench, const struct step *step)
{
	struct given_counter *counter = NEW(struct given_counter);
	struct asimov_value name;

	if (step->kind == STEP_MOCK) {
		bench->inspection.mocks[step->left->slot] =
			&bench->instance->module->spec->definitions[step->right->slot];
		return NULL;
	}
	name = bench_evaluate(bench, step->left);
	if (rt_is_missing(name))
		return name.cause->detail;
	if (step->kind == STEP_FILE)
		return give_file(bench, name.text, bench_evaluate(bench, step->right));
	*counter = (struct given_counter){ bench->counters, name.text,
					   bench_evaluate(bench, step->right) };
	bench->counters = counter;
	return NULL;
}
