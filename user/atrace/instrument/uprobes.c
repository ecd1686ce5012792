// SPDX-License-Identifier: MIT
#include "atrace/instrument/uprobes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <link.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "atrace/instrument/trampoline.h"
#include "atrace/record/skeleton.h"
#include "bpf/calls.h"
#include "calls.skel.h"

/* From Linux 6.6, and so newer than some headers. */
#define ATTACH_UPROBE_MULTI 48

struct multi_attributes {
	uint32_t program, target, type, flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, multi_flags, pid;
	uint32_t end;
};

#define TRIAL_ROUNDS 5
#define TRIAL_HITS 32

/* An instruction with a uprobe. Nothing moves, so the plan's edges are told apart here. */
struct place {
	struct span firings;
	uint32_t bypasses; /* the place that it jumps to, whose ON_ARRIVAL probes must not fire */
	bool is_branch;
	uint8_t condition;
};

struct firing {
	uint32_t tag;
	enum probe_moment moment;
};

struct uprobes {
	struct calls *calls;
	pid_t pid;
	struct calls_bpf *skeleton;
	struct ring_buffer *buffer;
	bool has_multi;
	VECTOR(int) multi_links;
	VECTOR(struct bpf_link *) links;
	VECTOR(struct place) places;
	VECTOR(struct firing) firings;
	struct map bypassed; /* tid -> place */
	uint64_t complete_at; /* before this, a function may have had only some of its uprobes */
	uint64_t lost;
};

/* The uprobes of one file. */
struct batch {
	const char *path;
	pid_t pid;
	VECTOR(uint64_t) offsets;
	VECTOR(uint64_t) cookies;
	VECTOR(uint32_t) functions; /* where each one's begin, and where the last one's end */
};

static bool condition_holds(uint8_t condition, uint64_t flags)
{
	bool carry = flags & 1 << 0, parity = flags & 1 << 2, zero = flags & 1 << 6;
	bool sign = flags & 1 << 7, overflow = flags & 1 << 11, less = sign != overflow;
	const bool conditions[] = { overflow, carry,  zero, carry || zero,
				    sign,     parity, less, less || zero };

	return conditions[condition >> 1] != (condition & 1);
}

static int take_hit(void *context, void *data, size_t size)
{
	struct uprobes *uprobes = context;
	const struct hit *hit = data;
	const struct place *place;
	uint32_t *bypassed;
	bool fires[2];

	if (size < sizeof(*hit) || hit->place >= uprobes->places.count)
		return 0;
	place = &uprobes->places.at[hit->place];
	bypassed = map_at(&uprobes->bypassed, hit->tid);
	fires[ON_ARRIVAL] = *bypassed != hit->place;
	fires[ON_LEAVING] = !place->is_branch || condition_holds(place->condition, hit->flags);
	*bypassed = fires[ON_LEAVING] ? place->bypasses : NONE;
	if (hit->time < uprobes->complete_at ||
	    !recorder_is_on(uprobes->calls->sites->recorder, hit->time))
		return 0;
	for (uint32_t i = 0; i < place->firings.count; i++) {
		const struct firing *firing = &uprobes->firings.at[place->firings.first + i];

		if (fires[firing->moment])
			calls_take(uprobes->calls, hit->pid, hit->tid,
				   &(struct cell){ hit->time, firing->tag, hit->sp }, 1);
	}
	return 0;
}

static bool attach_together(struct uprobes *uprobes, const struct batch *batch, struct extent range)
{
	struct multi_attributes attributes = {
		.program = bpf_program__fd(uprobes->skeleton->progs.on_hit),
		.type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)batch->path,
		.offsets = (uintptr_t)(batch->offsets.at + range.start),
		.cookies = (uintptr_t)(batch->cookies.at + range.start),
		.count = range.end - range.start,
		.pid = batch->pid,
	};
	int link = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	if (link >= 0)
		*vector_add(&uprobes->multi_links) = link;
	return link >= 0;
}

static void detach_from(struct uprobes *uprobes, size_t links, size_t multi_links)
{
	int error = errno;

	while (uprobes->links.count > links)
		bpf_link__destroy(uprobes->links.at[--uprobes->links.count]);
	while (uprobes->multi_links.count > multi_links)
		close(uprobes->multi_links.at[--uprobes->multi_links.count]);
	errno = error;
}

static bool attach_singly(struct uprobes *uprobes, const struct batch *batch, struct extent range)
{
	size_t before = uprobes->links.count;

	for (uint32_t i = range.start; i < range.end; i++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = batch->cookies.at[i]);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			uprobes->skeleton->progs.on_hit, batch->pid, batch->path,
			batch->offsets.at[i], &options);

		if (!link) {
			detach_from(uprobes, before, uprobes->multi_links.count);
			return false;
		}
		*vector_add(&uprobes->links) = link;
	}
	return true;
}

/* The kernel refuses some instructions, and with one, all. Returns how many functions failed. */
static size_t attach(struct uprobes *uprobes, const struct batch *batch, size_t first, size_t count)
{
	struct extent range = { batch->functions.at[first], batch->functions.at[first + count] };

	if (uprobes->has_multi ? attach_together(uprobes, batch, range) :
				 count == 1 && attach_singly(uprobes, batch, range))
		return 0;
	if (count == 1)
		return 1;
	return attach(uprobes, batch, first, count / 2) +
	       attach(uprobes, batch, first + count / 2, count - count / 2);
}

static bool has_arrival(const struct uprobes *uprobes, const struct place *place)
{
	return place->firings.count &&
	       uprobes->firings.at[place->firings.first].moment == ON_ARRIVAL;
}

static void add_function(struct uprobes *uprobes, struct batch *batch,
			 const struct loadable *module, const struct plan_function *function,
			 uint32_t site)
{
	const struct plan_move *moves = module->plan.moves.at + function->moves.first;
	const struct plan_probe *probes = module->plan.probes.at + function->probes.first;
	uint32_t first = uprobes->places.count, next = 0;

	for (uint32_t id = 0; id < function->moves.count; id++) {
		struct place place = { { uprobes->firings.count, 0 },
				       NONE,
				       moves[id].kind == INSN_BRANCH,
				       moves[id].detail };

		for (; next < function->probes.count && probes[next].move == id; next++) {
			*vector_add(&uprobes->firings) = (struct firing){
				(probes[next].is_exit ? CELL_EXIT : CELL_ENTER) |
					probe_site(&probes[next], site),
				probes[next].moment,
			};
			place.firings.count++;
		}
		*vector_add(&uprobes->places) = place;
	}
	for (uint32_t id = 0; id < function->moves.count; id++) {
		const struct segment *segment = binary_segment(&module->binary, moves[id].address);
		struct place *places = uprobes->places.at + first;
		uint32_t target = moves[id].target_move;

		if (target != NONE && has_arrival(uprobes, &places[target]))
			places[id].bypasses = first + target;
		if (!places[id].firings.count && places[id].bypasses == NONE)
			continue;
		*vector_add(&batch->offsets) =
			segment->offset + moves[id].address - segment->address;
		*vector_add(&batch->cookies) = first + id;
	}
	*vector_add(&batch->functions) = batch->offsets.count;
}

static void batch_free(struct batch *batch)
{
	free(batch->offsets.at);
	free(batch->cookies.at);
	free(batch->functions.at);
}

void uprobes_add(struct uprobes *uprobes, const struct loadable_file *file)
{
	struct batch batch = { .path = file->path, .pid = uprobes->pid };
	struct loadable module;
	const char *problem = loadable_open_path(&module, file->path, file->name) ?:
				      loadable_plan(&module, uprobes->calls->sites->choice);
	uint32_t *sites = sites_add(uprobes->calls->sites, &module, problem);
	size_t failed = 0;

	*vector_add(&batch.functions) = 0;
	for (size_t i = 0; sites && i < module.plan.functions.count; i++) {
		if (sites[i])
			add_function(uprobes, &batch, &module, &module.plan.functions.at[i],
				     sites[i]);
	}
	if (sites)
		failed = attach(uprobes, &batch, 0, batch.functions.count - 1);
	if (failed)
		recorder_note(
			uprobes->calls->sites->recorder,
			"%zu functions of %s are not instrumented: the kernel refused a uprobe: %m",
			failed, file->name);
	uprobes->complete_at = recorder_now();
	free(sites);
	batch_free(&batch);
	loadable_close(&module);
}

/* A bare return, whatever the compiler's options would add. */
void uprobe_trial(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\nuprobe_trial: ret\n.popsection");

static int find_trial(struct dl_phdr_info *info, size_t size, void *offset)
{
	uintptr_t address = (uintptr_t)uprobe_trial - info->dlpi_addr;

	(void)size;
	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum;
	     at++) {
		if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
			*(uint64_t *)offset = at->p_offset + address - at->p_vaddr;
	}
	return 1;
}

/* On ourselves: which way of attaching works, and what a hit costs. */
static bool try_out(struct uprobes *uprobes)
{
	struct batch batch = { .path = "/proc/self/exe", .pid = getpid() };
	const struct extent range = { 0, 1 };
	int64_t least = INT64_MAX;
	bool works;

	*vector_add(&batch.cookies) = NONE;
	dl_iterate_phdr(find_trial, vector_add(&batch.offsets));
	uprobes->has_multi = attach_together(uprobes, &batch, range);
	works = uprobes->has_multi || attach_singly(uprobes, &batch, range);
	for (int round = 0; works && round < TRIAL_ROUNDS; round++) {
		int64_t start = recorder_now(), ns;

		for (int i = 0; i < TRIAL_HITS; i++)
			uprobe_trial();
		ns = recorder_now() - start;
		least = MIN(least, ns);
	}
	if (works)
		uprobes->calls->cost_ps = least * 2 * 1000 / TRIAL_HITS;
	detach_from(uprobes, 0, 0);
	batch_free(&batch);
	return works;
}

static bool load(struct uprobes *uprobes)
{
	struct stat namespace = { 0 };
	struct calls_bpf *skeleton = uprobes->skeleton = calls_bpf__open();

	if (!skeleton)
		return false;
	stat("/proc/self/ns/pid", &namespace);
	skeleton->rodata->namespace_device =
		major(namespace.st_dev) << 20 | minor(namespace.st_dev);
	skeleton->rodata->namespace_inode = namespace.st_ino;
	bpf_program__set_expected_attach_type(skeleton->progs.on_hit, ATTACH_UPROBE_MULTI);
	if (calls_bpf__load(skeleton))
		return false;
	uprobes->buffer =
		ring_buffer__new(bpf_map__fd(skeleton->maps.hits), take_hit, uprobes, NULL);
	return uprobes->buffer;
}

struct uprobes *uprobes_open(struct calls *calls, pid_t pid)
{
	struct uprobes *uprobes = allocate(1, sizeof(*uprobes));
	int error;

	*uprobes = (struct uprobes){ .calls = calls, .pid = pid };
	libbpf_set_print(NULL);
	if (load(uprobes) && try_out(uprobes)) {
		recorder_watch(calls->sites->recorder, ring_buffer__epoll_fd(uprobes->buffer));
		return uprobes;
	}
	error = errno;
	uprobes_close(uprobes);
	errno = error;
	return NULL;
}

void uprobes_drain(struct uprobes *uprobes)
{
	uint64_t lost = uprobes->skeleton->bss->lost;

	ring_buffer__consume(uprobes->buffer);
	recorder_lost(uprobes->calls->sites->recorder, uprobes->pid, lost - uprobes->lost);
	uprobes->lost = lost;
}

void uprobes_close(struct uprobes *uprobes)
{
	detach_from(uprobes, 0, 0);
	ring_buffer__free(uprobes->buffer);
	calls_bpf__destroy(uprobes->skeleton);
	free(uprobes->multi_links.at);
	free(uprobes->links.at);
	free(uprobes->places.at);
	free(uprobes->firings.at);
	map_free(&uprobes->bypassed);
	free(uprobes);
}
