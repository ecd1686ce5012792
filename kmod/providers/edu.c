// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver for QEMU's edu device: one tile that computes factorials.
 *
 * Its DMA and interrupt registers share a page with the one that takes work, so
 * the BAR is never a holder's to map. The window is a ring in memory instead.
 */
#include <asicmon/provider.h>
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "../compat.h"
#include "job.h"
#include "ring.h"

#define EDU_ID			0x00
#define  EDU_ID_MASK		0xffff
#define  EDU_ID_MAGIC		0x00ed
#define EDU_FACTORIAL		0x08
#define EDU_STATUS		0x20
#define  EDU_STATUS_COMPUTING	BIT(0)
#define  EDU_STATUS_IRQ_ENABLE	BIT(7)
#define EDU_IRQ_STATUS		0x24
#define EDU_IRQ_ACK		0x64

/* The longest job takes seconds. */
#define JOB_TIMEOUT		(60 * HZ)
#define TEST_OPERAND		12
#define TEST_RESULT		479001600

struct edu {
	void __iomem *registers;
	struct asicmon_device *adev;
	struct dentry *file;
	struct asicmon_ring *window;
	struct ring_reader reader;
	/* Lets one submitter at a time use the device. */
	struct mutex submit_lock;
	wait_queue_head_t wait;
	/* Guards the rest against the interrupt handler. */
	spinlock_t lock;
	/* A job cannot be stopped, so this outlasts a submitter that gave up. */
	bool busy;
	/* Why no more jobs can run, or 0. */
	int error;
	/* The job in progress, or the last. The device has no clock, so the host's times it. */
	struct asicmon_job_report report;
	u64 jobs_completed;
};

static struct dentry *debugfs_dir;

static const struct asicmon_metric_desc metrics[] = {
	{ .name = "jobs_completed", .unit = "count", .flags = ASICMON_METRIC_COUNTER },
};

static bool answers(struct edu *edu)
{
	return (readl(edu->registers + EDU_ID) & EDU_ID_MASK) == EDU_ID_MAGIC;
}

static bool computing(struct edu *edu)
{
	return readl(edu->registers + EDU_STATUS) & EDU_STATUS_COMPUTING;
}

static void set_busy(struct edu *edu, bool busy)
{
	lockdep_assert_held(&edu->lock);
	WRITE_ONCE(edu->busy, busy);
	if (edu->adev)
		asicmon_tile_set_activity(edu->adev, 0,
					  busy ? ASICMON_ACTIVITY_EXEC : ASICMON_ACTIVITY_IDLE);
}

static void finish_if_done(struct edu *edu)
{
	lockdep_assert_held(&edu->lock);
	if (edu->busy && !computing(edu)) {
		edu->report.end = ktime_get_ns();
		/* A job from before this driver was bound has no start. */
		if (edu->adev && edu->report.start)
			asicmon_job_done(edu->adev, 0, &edu->report);
		edu->jobs_completed++;
		set_busy(edu, false);
		wake_up(&edu->wait);
	}
}

static void refuse_jobs(struct edu *edu, int error)
{
	spin_lock_irq(&edu->lock);
	WRITE_ONCE(edu->error, error);
	set_busy(edu, false);
	spin_unlock_irq(&edu->lock);
	wake_up(&edu->wait);
}

static int sample(void *priv, struct asicmon_record *records)
{
	struct edu *edu = priv;
	struct asicmon_device *adev;

	spin_lock_irq(&edu->lock);
	/* A lost interrupt must not leave the tile busy for ever. */
	finish_if_done(edu);
	asicmon_record_set(&records[0], edu->jobs_completed);
	/* NULL during registration. */
	adev = edu->adev;
	spin_unlock_irq(&edu->lock);

	if (adev && !answers(edu)) {
		asicmon_device_report_failure(adev);
		refuse_jobs(edu, -EIO);
	}
	return 0;
}

static irqreturn_t handle_interrupt(int irq, void *data)
{
	struct edu *edu = data;
	u32 pending = readl(edu->registers + EDU_IRQ_STATUS);

	if (!pending || PCI_POSSIBLE_ERROR(pending))
		return IRQ_NONE;
	writel(pending, edu->registers + EDU_IRQ_ACK);

	spin_lock(&edu->lock);
	finish_if_done(edu);
	spin_unlock(&edu->lock);
	return IRQ_HANDLED;
}

static int wait_until_idle(struct edu *edu)
{
	if (wait_event_interruptible(edu->wait, !READ_ONCE(edu->busy)))
		return -EINTR;
	return 0;
}

static int submit(struct edu *edu, struct asicmon_job *job, bool leased)
{
	int err;

	spin_lock_irq(&edu->lock);
	err = edu->error;
	if (!err) {
		job->out_start_ns = ktime_get_ns();
		edu->report = (struct asicmon_job_report) {
			.id = job->correlation_id,
			.name = "factorial",
			.start = job->out_start_ns,
			.flags = leased ? 0 : ASICMON_REPORT_UNLEASED,
		};
		set_busy(edu, true);
		writel(job->count, edu->registers + EDU_FACTORIAL);
	}
	spin_unlock_irq(&edu->lock);
	return err;
}

static int collect(struct edu *edu, struct asicmon_job *job)
{
	int err;

	spin_lock_irq(&edu->lock);
	err = edu->error;
	job->out_end_ns = edu->report.end;
	spin_unlock_irq(&edu->lock);
	if (!err)
		job->out_value = readl(edu->registers + EDU_FACTORIAL);
	return err;
}

static bool is_valid(const struct asicmon_job *job)
{
	return job->opcode == ASICMON_JOB_FACTORIAL && job->repeat == 1;
}

/* Needs the submit lock and an idle device. A job cannot be stopped, so this sees it out. */
static int run_to_end(struct edu *edu, struct asicmon_job *job, bool leased)
{
	int err = submit(edu, job, leased);

	if (err)
		return err;
	if (wait_event_idle_timeout(edu->wait, !READ_ONCE(edu->busy), JOB_TIMEOUT))
		return collect(edu, job);
	asicmon_device_report_fault(edu->adev, 0, ASICMON_FAULT_HUNG);
	return -EIO;
}

static int run_from_ring(struct ring_reader *reader, struct asicmon_job *job)
{
	struct edu *edu = container_of(reader, struct edu, reader);
	int err;

	if (!is_valid(job))
		return -EINVAL;
	if (!mutex_trylock(&edu->submit_lock))
		return -EAGAIN;
	err = READ_ONCE(edu->busy) ? -EAGAIN : run_to_end(edu, job, true);
	mutex_unlock(&edu->submit_lock);
	return err;
}

static int start_tile(void *priv, unsigned int tile)
{
	struct edu *edu = priv;

	ring_start(&edu->reader, edu->window);
	return 0;
}

static int stop_tile(void *priv, unsigned int tile)
{
	struct edu *edu = priv;

	ring_stop(&edu->reader);
	return 0;
}

static int scrub_tile(void *priv, unsigned int tile)
{
	struct edu *edu = priv;

	clear_page(edu->window);
	return 0;
}

static int window_page(void *priv, unsigned int tile, u64 offset, unsigned long *pfn)
{
	struct edu *edu = priv;

	*pfn = page_to_pfn(virt_to_page(edu->window));
	return 0;
}

static int test_tile(void *priv, unsigned int tile)
{
	struct asicmon_job job = { .count = TEST_OPERAND };
	struct edu *edu = priv;
	int err;

	if (mutex_lock_interruptible(&edu->submit_lock))
		return -EINTR;
	err = wait_until_idle(edu) ?: run_to_end(edu, &job, false);
	mutex_unlock(&edu->submit_lock);
	if (err == -EIO || (!err && job.out_value != TEST_RESULT))
		return ASICMON_TEST_COMPUTE;
	return err;
}

static const struct asicmon_provider_ops provider_ops = {
	.sample = sample,
	.start_tile = start_tile,
	.stop_tile = stop_tile,
	.scrub_tile = scrub_tile,
	.window_page = window_page,
	.test_tile = test_tile,
};

static long run_job(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	struct edu *edu = file->private_data;
	struct asicmon_job_run run;
	int err;

	if (command != ASICMON_JOB_RUN)
		return -ENOTTY;
	if (copy_from_user(&run, user, sizeof(run)))
		return -EFAULT;
	if (run.tile || run.memory_size || !is_valid(&run.job))
		return -EINVAL;

	if (mutex_lock_interruptible(&edu->submit_lock))
		return -EINTR;
	err = wait_until_idle(edu);
	if (!err) {
		asicmon_job_submitted(edu->adev, 0, run.job.correlation_id);
		err = submit(edu, &run.job, false) ?: wait_until_idle(edu) ?:
		      collect(edu, &run.job);
	}
	mutex_unlock(&edu->submit_lock);
	if (!err && copy_to_user(user, &run, sizeof(run)))
		return -EFAULT;
	return err;
}

static const struct file_operations job_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.unlocked_ioctl = run_job,
};

/* MSI needs bus mastering, which would also set the DMA engine free, so INTx comes first. */
static int request_interrupt(struct pci_dev *pdev, struct edu *edu)
{
	int err;

	pci_clear_master(pdev);
	if (pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_INTX) < 0) {
		err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_MSI);
		if (err < 0)
			return err;
		pci_set_master(pdev);
	}
	return request_irq(pci_irq_vector(pdev, 0), handle_interrupt, IRQF_SHARED, KBUILD_MODNAME,
			   edu);
}

static int start(struct pci_dev *pdev, struct edu *edu)
{
	const struct asicmon_provider_info info = {
		.dev = &pdev->dev,
		.driver = KBUILD_MODNAME,
		.tile_count = 1,
		.metrics = metrics,
		.metric_count = ARRAY_SIZE(metrics),
		.ops = &provider_ops,
		.priv = edu,
		.window_size = PAGE_SIZE,
	};
	struct asicmon_device *adev;
	int err;

	err = request_interrupt(pdev, edu);
	if (err)
		return err;

	/* A job from before this driver was bound may still be running. */
	spin_lock_irq(&edu->lock);
	writel(EDU_STATUS_IRQ_ENABLE, edu->registers + EDU_STATUS);
	set_busy(edu, computing(edu));
	spin_unlock_irq(&edu->lock);

	adev = asicmon_device_register(&info);
	if (IS_ERR(adev)) {
		writel(0, edu->registers + EDU_STATUS);
		free_irq(pci_irq_vector(pdev, 0), edu);
		return PTR_ERR(adev);
	}

	spin_lock_irq(&edu->lock);
	edu->adev = adev;
	set_busy(edu, edu->busy);
	spin_unlock_irq(&edu->lock);

	edu->file = debugfs_create_file(pci_name(pdev), 0600, debugfs_dir, edu, &job_fops);
	return 0;
}

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct edu *edu = devm_kzalloc(&pdev->dev, sizeof(*edu), GFP_KERNEL);
	int err;

	if (!edu)
		return -ENOMEM;
	edu->window = (void *)devm_get_free_pages(&pdev->dev, GFP_KERNEL, 0);
	if (!edu->window)
		return -ENOMEM;
	ring_init(&edu->reader, system_unbound_wq, run_from_ring);
	mutex_init(&edu->submit_lock);
	init_waitqueue_head(&edu->wait);
	spin_lock_init(&edu->lock);
	pci_set_drvdata(pdev, edu);

	/* A managed device also frees its interrupt vectors. */
	err = pcim_enable_device(pdev) ?: pcim_iomap_regions(pdev, BIT(0), KBUILD_MODNAME);
	if (err)
		return err;
	edu->registers = pcim_iomap_table(pdev)[0];
	return answers(edu) ? start(pdev, edu) : -ENODEV;
}

static void edu_remove(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	/* Removing the file waits for the submitters, whom this wakes. */
	refuse_jobs(edu, -ENODEV);
	debugfs_remove(edu->file);

	writel(0, edu->registers + EDU_STATUS);
	writel(~0U, edu->registers + EDU_IRQ_ACK);
	free_irq(pci_irq_vector(pdev, 0), edu);
	asicmon_device_unregister(edu->adev);
}

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{}
};
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
};

static int __init edu_init(void)
{
	int err;

	debugfs_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	err = pci_register_driver(&edu_driver);
	if (err)
		debugfs_remove(debugfs_dir);
	return err;
}
module_init(edu_init);

static void __exit edu_exit(void)
{
	pci_unregister_driver(&edu_driver);
	debugfs_remove(debugfs_dir);
}
module_exit(edu_exit);

MODULE_DESCRIPTION("QEMU edu device driver for asicmon");
MODULE_LICENSE("GPL");
