// SPDX-License-Identifier: GPL-2.0-only
/*
 * To patch its own code, as for a tracepoint, the kernel puts a breakpoint there for a moment.
 * QEMU's other processor can translate that byte just as it is overwritten and keep the
 * translation, which ends in an oops. Only the test guest loads this.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <asm/processor-flags.h>
#include <asm/special_insns.h>
#include <asm/text-patching.h>

/* Any write makes QEMU translate again. This one changes nothing; write_cr0() would refuse. */
static void touch_text(u8 *code)
{
	unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code) : "r"(cr0 & ~X86_CR0_WP), "r"(cr0) : "cc", "memory");
}

static int retry_stale_breakpoint(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	touch_text(code);
	regs->ip = (unsigned long)code;
	pr_info("QEMU ran a stale breakpoint at %pS\n", code);
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = retry_stale_breakpoint };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

/* The debug guest unloads every outside module before it looks for leaks. */
static void __exit stale_int3_exit(void)
{
	unregister_die_notifier(&notifier);
}
module_exit(stale_int3_exit);

MODULE_DESCRIPTION("Survives QEMU's stale translations of breakpoints");
MODULE_LICENSE("GPL");
