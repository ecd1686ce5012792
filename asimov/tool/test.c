// SPDX-License-Identifier: MIT
/* asimov test */
#include <asicmon.h>
#include <getopt.h>
#include <math.h>

#include "asimov/runtime/source.h"
#include "bench.h"
#include "common/escape.h"

#define TOLERANCE 1e-6L
#define ITEMS_SHOWN 16

struct tally {
	unsigned int passed, failed;
};

/* What has happened since the last sample. */
struct progress {
	bool due; /* something was given, or time has passed */
	bool afresh; /* periods are not to apply */
};

static const char *show(struct asimov_value value, const struct type *type)
{
	const char *text = "", *unit;
	int exponent;

	if (rt_is_missing(value))
		return arena_printf("%s (%s)", asicmon_status_name(value.cause->status),
				    value.cause->detail);
	if (type->kind == T_STRUCT)
		return describe_type(type);
	if (value.kind == ASIMOV_TEXT)
		return arena_printf("\"%.80s\"", value.text);
	if (type->kind == T_TRUTH)
		return rt_is_true(value) ? "true" : "false";
	if (value.kind == ASIMOV_NUMBER) {
		unit = is_plain(type) ? NULL : published_unit(type, &exponent);
		return arena_printf(rt_real(value) == floorl(rt_real(value)) ? "%.20Lg%s%s" :
									       "%.12Lg%s%s",
				    rt_real(value), unit ? " " : "", unit ?: "");
	}
	for (uint32_t i = 0; i < value.length && i < ITEMS_SHOWN; i++)
		text = arena_printf(
			"%s%s%s", text, i ? ", " : "",
			show(value.items[i], type->kind == T_LIST ? type->item : &any_type));
	return arena_printf("[%s%s]", text, value.length > ITEMS_SHOWN ? ", ..." : "");
}

static bool nearly_equal(struct asimov_value a, struct asimov_value b)
{
	if (a.kind == ASIMOV_NUMBER && b.kind == ASIMOV_NUMBER) {
		long double x = rt_real(a), y = rt_real(b);

		if (x != floorl(x) || y != floorl(y))
			return fabsl(x - y) <= TOLERANCE * fabsl(y);
	}
	if (a.kind != ASIMOV_LIST || b.kind != ASIMOV_LIST || a.length != b.length)
		return rt_equal(a, b);
	for (uint32_t i = 0; i < a.length; i++)
		if (!nearly_equal(a.items[i], b.items[i]))
			return false;
	return true;
}

/* Returns why it does not hold, or NULL. */
static const char *check_expectation(struct bench *bench, const struct step *step)
{
	struct asimov_value left = { 0 }, right = { 0 }, outcome;

	if (step->left)
		left = bench_evaluate(bench, step->left);
	if (step->right)
		right = bench_evaluate(bench, step->right);
	outcome = step->condition ? bench_evaluate(bench, step->condition) :
				    rt_number(nearly_equal(left, right));
	if (rt_is_true(outcome))
		return NULL;
	if (step->left && step->right)
		return arena_printf("the left is %s and the right is %s",
				    show(left, step->left->code->type),
				    show(right, step->right->code->type));
	return arena_printf("it is %s", step->left ? show(left, step->left->code->type) :
						     show(outcome, &truth_type));
}

static void sample_if_due(struct bench *bench, struct progress *progress)
{
	if (!progress->due)
		return;
	rt_close_sources(bench->instance);
	if (progress->afresh)
		rt_expire(bench->instance, true);
	asimov_instance_sample(bench->instance, bench->now_ns);
	*progress = (struct progress){ 0 };
}

static const char *run_step(struct bench *bench, const struct step *step, struct progress *progress)
{
	if (step->kind == STEP_EXPECT || step->kind == STEP_AFTER)
		sample_if_due(bench, progress);
	if (step->kind == STEP_EXPECT)
		return check_expectation(bench, step);
	if (step->kind == STEP_AFTER) {
		bench->now_ns += step->after_ms * RT_MILLISECOND;
	} else if (!progress->due) {
		bench->now_ns += RT_SECOND;
		progress->afresh = true;
	}
	progress->due = true;
	if (step->kind == STEP_AFTER)
		return NULL;
	return bench_give(bench, step);
}

static bool run_test(struct asimov_module *module, const struct program *checked,
		     const struct test *test)
{
	struct progress progress = { .due = true, .afresh = true };
	struct bench bench;
	bool passed = true;

	if (!bench_open(&bench, module, checked))
		return false;
	for_each(step, test->steps) {
		const char *problem = run_step(&bench, step, &progress);

		if (!problem)
			continue;
		diagnostics_reset(stderr);
		error_at(step->at, "%s", problem);
		passed = false;
	}
	bench_close(&bench);
	return passed;
}

static void report(const struct program *checked, const struct test *test, bool passed)
{
	struct text name = { 0 };

	escape_terminal(&name, test->node->text);
	printf("%s %s: %s\n", passed ? "ok  " : "FAIL", checked->device->text, text_string(&name));
	fflush(stdout);
	text_free(&name);
}

static bool test_device(const struct program *checked, struct tally *tally)
{
	struct asimov_module *module = load_module(checked, true);

	if (!module)
		return false;
	for_each(test, checked->tests) {
		bool passed = run_test(module, checked, test);

		report(checked, test, passed);
		*(passed ? &tally->passed : &tally->failed) += 1;
	}
	asimov_module_unload(module);
	return true;
}

int command_test(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int option = getopt_long(argc, argv, "h", options, NULL);
	struct tally tally = { 0 };
	bool built = true;

	if (option != -1 || optind == argc)
		return usage(option);
	for (int i = optind; i < argc; i++) {
		const struct program *programs =
			compile(&(struct compilation){ .path = argv[i], .errors = stderr });

		built &= !!programs;
		for_each(checked, programs)
			built &= !checked->tests || test_device(checked, &tally);
	}
	printf("%u passed, %u failed\n", tally.passed, tally.failed);
	return built && !tally.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
