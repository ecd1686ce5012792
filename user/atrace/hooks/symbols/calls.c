// SPDX-License-Identifier: MIT
/* What the stubs call: see table.h and stubs.S. */
#include <cpuid.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unwind.h>

#include "atrace/hooks/environment.h"
#include "atrace/hooks/hook.h"
#include "atrace/hooks/symbols/table.h"

/* A call that longjmp() leaves keeps its place for good, since a fiber might still come back. */
#define CALLS (1 << 20)
#define MAX_PROBES 1024
#define THREAD_STRIDE 4099

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A call in progress. */
struct call {
	uintptr_t r14, r15;
	uintptr_t target;
	int64_t start;
	uint32_t label;
	uint32_t forks;
	bool is_taken;
} __attribute__((aligned(64)));

_Static_assert(sizeof(struct symbol) == SYMBOL_SIZE &&
		       offsetof(struct symbol, target) == SYMBOL_TARGET &&
		       offsetof(struct symbol, resolver) == SYMBOL_RESOLVER &&
		       offsetof(struct symbol, stub) == SYMBOL_STUB &&
		       offsetof(struct call, r14) == CALL_R14 &&
		       offsetof(struct call, r15) == CALL_R15 &&
		       offsetof(struct call, target) == CALL_TARGET,
	       "stubs.S knows these");

struct symbol_table symbols;
EXPORT extern struct symbol_table atrace_symbol_table __attribute__((alias("symbols")));
bool symbols_ready, symbols_have_xsave;

extern const char symbol_returned[], symbol_unwound[];

static struct call *calls;
static uint32_t threads, forks;
static THREAD_LOCAL uint32_t cursor;
/* What we call may be traced too. */
static THREAD_LOCAL volatile bool is_inside;

static struct call *take_call(void)
{
	if (!cursor)
		cursor = __atomic_add_fetch(&threads, THREAD_STRIDE, __ATOMIC_RELAXED);
	for (int i = 0; i < MAX_PROBES; i++) {
		struct call *call = &calls[cursor++ % CALLS];

		if (!__atomic_exchange_n(&call->is_taken, true, __ATOMIC_ACQUIRE))
			return call;
	}
	EMIT(.type = EVENT_LOST, .value = 1);
	return NULL;
}

static void report_left_out(void)
{
	static bool is_reported;

	if (!symbols.has_left_out || is_reported)
		return;
	is_reported = true;
	hook_note("--symbol: some functions are not traced: at most %d can be, and /proc is needed",
		  SYMBOL_SLOTS);
}

static struct call *begin_call(struct symbol *symbol)
{
	struct call *call;

	if (!symbol->label) {
		symbol->label = atrace_rt_label(LABEL_FUNCTION, SYMBOL_CATEGORY, symbol->name);
		report_left_out();
	}
	if (symbol->is_instant) {
		int64_t now = atrace_rt_now();

		EMIT(.type = EVENT_SLICE, .label = symbol->label, .time = now, .end = now);
		return NULL;
	}
	call = take_call();
	if (call) {
		call->target = symbol->target;
		call->label = symbol->label;
		call->forks = forks;
		call->start = atrace_rt_now();
	}
	return call;
}

/* NULL has the stub jump to the function. */
struct call *symbol_enter(struct symbol *symbol)
{
	struct call *call;

	if (is_inside)
		return NULL;
	is_inside = true;
	call = atrace_rt_active() ? begin_call(symbol) : NULL;
	is_inside = false;
	return call;
}

void symbol_leave(struct call *call)
{
	is_inside = true;
	/* A call that began before a fork is the parent's. */
	if (call->forks == forks)
		EMIT(.type = EVENT_SLICE, .label = call->label, .time = call->start,
		     .end = atrace_rt_now());
	cursor = call - calls + CALLS;
	__atomic_store_n(&call->is_taken, false, __ATOMIC_RELEASE);
	is_inside = false;
}

_Unwind_Reason_Code symbol_personality(int version, _Unwind_Action actions,
				       _Unwind_Exception_Class class,
				       struct _Unwind_Exception *exception,
				       struct _Unwind_Context *context)
{
	(void)version, (void)class;
	if (!(actions & _UA_CLEANUP_PHASE))
		return _URC_CONTINUE_UNWIND;
	/* This also fails for the context of an unwinder that is not libgcc's kind. */
	if (_Unwind_GetIP(context) != (uintptr_t)symbol_returned) {
		EMIT(.type = EVENT_LOST, .value = 1);
		return _URC_CONTINUE_UNWIND;
	}
	_Unwind_SetGR(context, __builtin_eh_return_data_regno(0), (uintptr_t)exception);
	_Unwind_SetIP(context, (uintptr_t)symbol_unwound);
	return _URC_INSTALL_CONTEXT;
}

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *unused)
{
	(void)context, (void)unused;
	return _URC_END_OF_STACK;
}

static void count_fork(void)
{
	forks++;
}

__attribute__((constructor)) static void start(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (!atrace_rt_attached())
		return;
	calls = mmap(NULL, CALLS * sizeof(*calls), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (calls == MAP_FAILED) {
		hook_note("--symbol: no calls are traced, for want of address space");
		return;
	}
	/* libgcc_s fills a table on first use, and needs it even for a static libgcc's exception. */
	_Unwind_Backtrace(stop_at_once, NULL);
	symbols_have_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSXSAVE);
	pthread_atfork(NULL, NULL, count_fork);
	report_left_out();
	symbols_ready = true;
}
