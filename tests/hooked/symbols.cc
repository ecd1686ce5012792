// SPDX-License-Identifier: MIT
/* Calls functions.c in the way that its argument names. */
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "functions.h"

struct Noisy {
	~Noisy() { std::puts("destroyed"); }
};

__attribute__((target("avx"))) static void pass_lanes()
{
	lanes product = fn_lanes(lanes{ 1, 2, 3, 4 }, lanes{ 5, 6, 7, 8 });

	std::printf("%g %g %g %g\n", product[0], product[1], product[2], product[3]);
}

static void signatures()
{
	static huge in;
	mixed pair = fn_mixed({ 4, 5 });

	in.values[4095] = 42;
	std::printf("%f\n", fn_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17));
	std::printf("%ld %ld %g\n", fn_huge(in).values[0], pair.whole, pair.part);
	std::printf("%ld %.19Lf\n", (long)(fn_wide((__int128)3 << 40) >> 64), fn_long_double(1));
	std::printf("%f\n", fn_variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.));
	errno = ERANGE;
	int before = fn_errno(), after = errno;
	std::printf("%d %d %d\n", before, after, fn_indirect(21));
	if (__builtin_cpu_supports("avx"))
		pass_lanes();
}

/* The loop keeps enough values alive to need every register that a callee must keep. */
static void exceptions()
{
	long a = getpid() > 0, b = a + 1, c = a + 2, d = a + 3, e = a + 4;

	for (int i = 0; i < 10; i++) {
		try {
			(i % 2 ? fn_call : fn_tail)([] {
				Noisy noisy;
				fn_call([] { throw 7; });
			});
		} catch (int thrown) {
			a += thrown, b += a, c += b, d += c, e += d;
		}
	}
	std::printf("%ld %ld %ld %ld %ld\n", a, b, c, d, e);
}

static void cancellation()
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, nullptr, [](void *) -> void * {
		Noisy noisy;
		fn_call([] { for (;;) pause(); });
		return nullptr;
	}, nullptr);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	std::printf("%d\n", result == PTHREAD_CANCELED);
}

static void jumps()
{
	static std::jmp_buf target;

	for (int i = 0; i < 3000; i++) {
		fn_call([] {
			if (!setjmp(target))
				fn_call([] { std::longjmp(target, 1); });
		});
	}
	std::puts("jumped");
}

/* The first call to begin is the first to end. */
static void fibers()
{
	static ucontext_t first, second;
	static char stack[1 << 16];

	getcontext(&second);
	second.uc_stack = { stack, 0, sizeof(stack) };
	second.uc_link = &first;
	makecontext(&second, [] {
		fn_call([] { swapcontext(&second, &first); });
		std::puts("second");
	}, 0);
	fn_call([] { swapcontext(&first, &second); });
	std::puts("first");
	swapcontext(&first, &second);
}

static void backtraces()
{
	fn_tail([] {
		_Unwind_Backtrace([](_Unwind_Context *context, void *) {
			Dl_info info;

			if (dladdr((void *)_Unwind_GetIP(context), &info) && info.dli_sname &&
			    !std::strcmp(info.dli_sname, "__libc_start_main"))
				std::puts("reached the start");
			return _URC_NO_REASON;
		}, nullptr);
	});
}

static void threads()
{
	pthread_t all[4];

	for (pthread_t &thread : all) {
		pthread_create(&thread, nullptr, [](void *) -> void * {
			for (int i = 0; i < 2500; i++)
				fn_call([] { fn_errno(); });
			return nullptr;
		}, nullptr);
	}
	for (pthread_t thread : all)
		pthread_join(thread, nullptr);
	if (!vfork())
		_exit(0);
	wait(nullptr);
	if (!fork()) {
		fn_errno();
		_exit(0);
	}
	wait(nullptr);
}

static void plugins()
{
	for (int i = 0; i < 3; i++) {
		void *plugin = dlopen("libplugin.so", RTLD_NOW | RTLD_LOCAL);

		std::printf("%d\n", ((int (*)(int))dlsym(plugin, "plugin_indirect"))(i));
		dlclose(plugin);
	}
	std::printf("%d\n", dlsym(RTLD_DEFAULT, "fn_errno") == (void *)fn_errno);
	std::printf("%d\n", !dlsym(RTLD_DEFAULT, "plugin_indirect"));
}

static void allocations()
{
	for (int i = 0; i < 5; i++) {
		int *volatile number = new int;

		delete number;
	}
}

int main(int, char **argv)
{
#define WAY(name) \
	if (!std::strcmp(argv[1], #name)) \
	name()

	WAY(signatures);
	WAY(exceptions);
	WAY(cancellation);
	WAY(jumps);
	WAY(fibers);
	WAY(backtraces);
	WAY(threads);
	WAY(plugins);
	WAY(allocations);
}
