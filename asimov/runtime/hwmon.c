// SPDX-License-Identifier: MIT
/* Sensors of the kernel's hwmon class, by channel number or by label. */
#include "source.h"

/* Directories and labels only change with the driver, and a failed read looks again. */
#define LAYOUT_HOLD_NS (60 * RT_SECOND)

#define ABSENT_HOLD_NS (5 * RT_SECOND)

/* Where one call found its sensor, or why it did not. */
struct sensor {
	struct rt_source *source;
	const struct asimov_cause *cause;
	uint64_t expires_ns;
	uint32_t arguments; /* their hash */
	uint32_t layout;
};

enum {
	TYPE,
	CHANNEL,
	LABEL,
	ITEM,
	UNDER
};

static struct asimov_value join3(struct asimov_context *c, struct asimov_value a, const char *b,
				 struct asimov_value last)
{
	size_t length = a.length + strlen(b) + last.length;
	char *text = rt_allocate(c, length);

	memcpy(mempcpy(mempcpy(text, a.text, a.length), b, strlen(b)), last.text, last.length);
	return rt_text(text, length);
}

/* A class device holds hwmonN itself; any other holds it in a directory "hwmon". */
static struct asimov_value find_directories(struct asimov_context *c, struct asimov_value under)
{
	struct asimov_value found;

	if (!under.length)
		return rt_glob(c, rt_string("hwmon/hwmon*"), LAYOUT_HOLD_NS);
	found = rt_glob(c, rt_join(c, under, rt_string("/hwmon[0-9]*")), LAYOUT_HOLD_NS);
	if (!rt_is_unsupported(found))
		return found;
	return rt_glob(c, rt_join(c, under, rt_string("/hwmon/hwmon*")), LAYOUT_HOLD_NS);
}

/* @stem is such as "hwmon/hwmon3/temp". Returns it with the labelled channel's number. */
static struct asimov_value find_label(struct asimov_context *c, struct asimov_value stem,
				      struct asimov_value wanted)
{
	struct asimov_value pattern = rt_join(c, stem, rt_string("[0-9]*_label"));
	struct asimov_value files = rt_glob(c, pattern, LAYOUT_HOLD_NS);
	struct asimov_value failure = files;

	for (uint32_t i = 0; !rt_is_missing(files) && i < files.length; i++) {
		struct asimov_value file = files.items[i];
		struct asimov_value label = rt_file_text(rt_read_file(c, file, LAYOUT_HOLD_NS));

		if (rt_equal(label, wanted))
			return rt_slice(file, 0, file.length - strlen("_label"));
		if (rt_is_missing(label) && !rt_is_unsupported(label))
			failure = label;
	}
	/* The label that could not be read may be the one. */
	if (rt_is_missing(failure) && !rt_is_unsupported(failure))
		return failure;
	return rt_missing(ASICMON_STATUS_UNSUPPORTED, ASICMON_REASON_NOT_OFFERED, pattern,
			  "no channel is labelled ", wanted);
}

static struct asimov_value read_channel(struct asimov_context *c, struct asimov_value directory,
					const struct asimov_value *arg, struct rt_source **source)
{
	struct asimov_value path = join3(c, directory, "/", arg[TYPE]);

	if (arg[LABEL].length)
		path = find_label(c, path, arg[LABEL]);
	else
		path = rt_join(c, path, rt_op_to_text(c, &arg[CHANNEL]));
	if (rt_is_missing(path))
		return path;
	*source = rt_file_source(c, join3(c, path, "_", arg[ITEM]));
	return rt_read_number(c, *source);
}

static struct asimov_value search(struct asimov_context *c, const struct asimov_value *arg,
				  struct rt_source **source)
{
	struct asimov_value directories = find_directories(c, arg[UNDER]), value;

	if (rt_is_missing(directories))
		return directories;
	value = read_channel(c, directories.items[0], arg, source);
	for (uint32_t i = 1; i < directories.length && rt_is_unsupported(value); i++)
		value = read_channel(c, directories.items[i], arg, source);
	return value;
}

static uint32_t hash_arguments(const struct asimov_value *arg)
{
	return rt_mix(
		rt_mix(rt_hash(arg[LABEL].text, arg[LABEL].length),
		       rt_hash(arg[UNDER].text, arg[UNDER].length)),
		rt_hash((const char *)&(double){ (double)arg[CHANNEL].number }, sizeof(double)));
}

RT_OP(hwmon)
{
	struct sensor *known = rt_remember(c, c->site, sizeof(*known));
	struct sensor found = { .arguments = hash_arguments(arg), .layout = c->instance->layout };
	struct asimov_value value;

	if (c->now_ns < known->expires_ns && known->arguments == found.arguments &&
	    known->layout == found.layout)
		return known->cause ? (struct asimov_value){ .cause = known->cause } :
				      rt_read_number(c, known->source);
	value = search(c, arg, &found.source);
	if (!rt_is_missing(value)) {
		found.expires_ns = c->now_ns + LAYOUT_HOLD_NS;
	} else if (rt_is_unsupported(value)) {
		found.cause = value.cause;
		found.expires_ns = c->now_ns + ABSENT_HOLD_NS;
	}
	*known = found;
	return value;
}
