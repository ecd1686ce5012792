// SPDX-License-Identifier: MIT
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "sampler/discover.h"
#include "scratch_dir.h"

#define UEVENT "DRIVER=npu\nPCI_CLASS=120000\nPCI_ID=1AB2:00C3\nPCI_SLOT_NAME=0000:03:00.0\n"
#define BEHIND_SWITCH "devices/pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:00.0/0000:03:00.0"

static char *root;
static struct device_set found;

static int set_up(void **state)
{
	(void)state;
	root = scratch_dir_new();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	device_set_free(&found);
	scratch_dir_free(root);
	return 0;
}

static void write_text(const char *path, const char *text)
{
	scratch_dir_write(root, path, text, strlen(text));
}

static struct asimov_device *only_device(const char *id)
{
	assert_int_equal(discover_devices(root, &found), 0);
	assert_int_equal(found.count, 1);
	assert_string_equal(found.devices[0]->info.id, id);
	discover_placement(root, found.devices[0]);
	return found.devices[0];
}

static void a_linked_tree_gives_one_device_with_its_place(void **state)
{
	const struct asimov_device *device;

	(void)state;
	write_text("sys/" BEHIND_SWITCH "/uevent", UEVENT);
	write_text("sys/" BEHIND_SWITCH "/numa_node", "1\n");
	scratch_dir_link(root, "sys/bus/pci/devices/0000:03:00.0", "../../../" BEHIND_SWITCH);
	scratch_dir_link(root, "sys/class/drm/card12/device", "../../../" BEHIND_SWITCH);
	scratch_dir_link(root, "sys/class/drm/renderD128/device", "../../../" BEHIND_SWITCH);
	write_text("sys/class/drm/card12-DP-1/device/uevent", "DEVTYPE=drm_minor\n");

	device = only_device("0000:03:00.0");
	assert_int_equal(device->info.pci_vendor, 0x1ab2);
	assert_int_equal(device->info.pci_device, 0xc3);
	assert_int_equal(device->info.numa_node, 1);
	assert_string_equal(device->info.pcie_switch, "0000:01:00.0");
	assert_int_equal(device->node_count, 2);
	assert_string_equal(device->nodes[0].name, "card12");
}

static void a_capture_edited_on_windows_reads_the_same(void **state)
{
	static const char text[] = "\xef\xbb\xbf"
				   "DRIVER=npu \r\n\r\nPCI_SLOT_NAME=0000:03:00.0\0\0\0";
	const struct asimov_device *device;

	(void)state;
	scratch_dir_write(root, "sys/class/accel/accel0/device/uevent", text, sizeof(text));
	device = only_device("0000:03:00.0");
	assert_string_equal(device->info.driver, "npu");
	assert_string_equal(device->dir, "/sys/class/accel/accel0/device");
	assert_int_equal(device->info.numa_node, -1);
	assert_string_equal(device->info.pcie_switch, "");
}

static void an_address_that_is_a_path_is_not_used(void **state)
{
	(void)state;
	write_text("sys/class/drm/card0/device/uevent", "DRIVER=npu\nPCI_SLOT_NAME=../../alive\n");
	only_device("card0");
}

static void a_bridge_inside_the_card_is_no_switch(void **state)
{
	(void)state;
	write_text("sys/" BEHIND_SWITCH "/uevent", UEVENT);
	write_text("sys/" BEHIND_SWITCH "/../../vendor", "0x1ab2\n");
	scratch_dir_link(root, "sys/" BEHIND_SWITCH "/physfn", "../0000:02:00.0");
	scratch_dir_link(root, "sys/bus/pci/devices/0000:03:00.0", "../../../" BEHIND_SWITCH);
	assert_string_equal(only_device("0000:03:00.0")->info.pcie_switch, "");
	assert_string_equal(found.devices[0]->info.parent, "0000:02:00.0");
}

static void a_capture_without_uevent_is_known_by_its_other_files(void **state)
{
	(void)state;
	write_text("sys/class/drm/card0/device/vendor", "0x1ab2\n");
	scratch_dir_link(root, "sys/class/drm/card0/device/driver", "../../bus/pci/drivers/npu");
	assert_string_equal(only_device("card0")->info.driver, "npu");
	assert_int_equal(found.devices[0]->info.pci_vendor, 0x1ab2);
}

static void a_class_entry_with_no_device_is_one_itself(void **state)
{
	(void)state;
	write_text("sys/class/npu_device/npu0/dev", "240:0\n");
	write_text("sys/class/npu_device/version", "1\n");
	assert_string_equal(only_device("npu0")->info.driver, "npu_device");
	assert_string_equal(found.devices[0]->dir, "/sys/class/npu_device/npu0");
}

static void platform_devices_count_only_with_a_driver(void **state)
{
	(void)state;
	write_text("sys/bus/platform/devices/fdab0000.npu/uevent",
		   "DRIVER=npu\nMODALIAS=of:Nnpu\n");
	write_text("sys/bus/platform/devices/unbound/uevent", "MODALIAS=platform:unbound\n");
	assert_string_equal(only_device("fdab0000.npu")->info.bus, "platform");
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_TREE(a_linked_tree_gives_one_device_with_its_place),
		IN_TREE(a_capture_edited_on_windows_reads_the_same),
		IN_TREE(an_address_that_is_a_path_is_not_used),
		IN_TREE(a_bridge_inside_the_card_is_no_switch),
		IN_TREE(a_capture_without_uevent_is_known_by_its_other_files),
		IN_TREE(a_class_entry_with_no_device_is_one_itself),
		IN_TREE(platform_devices_count_only_with_a_driver),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
