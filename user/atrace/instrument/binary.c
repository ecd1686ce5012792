// SPDX-License-Identifier: MIT
#include "atrace/instrument/binary.h"

#include <gelf.h>
#include <stdio.h>
#include <sys/param.h>

#include "atrace/instrument/frames.h"

/* The analysis keeps a byte for every address from the first code to the last. */
#define MAX_GAP_BYTES (64 << 20)

const struct segment *binary_segment(const struct binary *binary, uint64_t address)
{
	vector_for_each(segment, &binary->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}

const uint8_t *binary_at(const struct binary *binary, uint64_t address, size_t *left)
{
	const struct segment *segment = binary_segment(binary, address);

	*left = segment ? segment->size - (address - segment->address) : 0;
	return segment ? binary->bytes + segment->offset + (address - segment->address) : NULL;
}

const struct symbol *binary_symbol(const struct binary *binary, uint32_t address)
{
	size_t low = 0, high = binary->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (binary->symbols.at[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == binary->symbols.count || binary->symbols.at[low].address != address)
		return NULL;
	return &binary->symbols.at[low];
}

static void widen(struct extent *extent, uint32_t start, uint32_t end)
{
	extent->start = extent->end ? MIN(extent->start, start) : start;
	extent->end = MAX(extent->end, end);
}

static const char *add_segment(struct binary *binary, const GElf_Phdr *header)
{
	if (header->p_vaddr > INT32_MAX || header->p_memsz > INT32_MAX - header->p_vaddr)
		return "it reaches beyond 2 GiB";
	if (header->p_filesz > header->p_memsz || header->p_vaddr < binary->memory.end)
		return "its segments are damaged";
	*vector_add(&binary->segments) = (struct segment){ header->p_vaddr, header->p_filesz,
							   header->p_offset, header->p_flags };
	widen(&binary->memory, header->p_vaddr, header->p_vaddr + header->p_memsz);
	if (header->p_flags & PF_X)
		widen(&binary->code, header->p_vaddr, header->p_vaddr + header->p_filesz);
	return NULL;
}

static void read_dynamic(struct binary *binary, const uint8_t *bytes, size_t size)
{
	uint32_t relocation_bytes = 0;
	Elf64_Dyn entry;

	for (; size >= sizeof(entry); bytes += sizeof(entry), size -= sizeof(entry)) {
		memcpy(&entry, bytes, sizeof(entry));
		if (entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_RELA)
			binary->relocations.start = entry.d_un.d_ptr;
		if (entry.d_tag == DT_RELASZ)
			relocation_bytes = entry.d_un.d_val;
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
			binary->relocates_text = true;
	}
	binary->relocations.end = binary->relocations.start + relocation_bytes;
}

static void read_build_id(struct binary *binary, const GElf_Phdr *header)
{
	Elf_Data *data = elf_getdata_rawchunk(binary->elf, header->p_offset, header->p_filesz,
					      header->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, id;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &id))) {
		const uint8_t *bytes = data->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
		    memcmp(bytes + name, "GNU", sizeof("GNU")) != 0)
			continue;
		for (size_t i = 0; i < MIN(note.n_descsz, sizeof(binary->build_id) / 2); i++)
			snprintf(binary->build_id + 2 * i, 3, "%02x", bytes[id + i]);
	}
}

static const char *read_segments(struct binary *binary)
{
	const char *problem = NULL;
	uint64_t frame_index = 0;
	GElf_Phdr header;

	for (int i = 0; !problem && gelf_getphdr(binary->elf, i, &header); i++) {
		const uint8_t *bytes;

		if (!header.p_filesz && header.p_type != PT_LOAD)
			continue;
		if (header.p_offset > binary->size ||
		    header.p_filesz > binary->size - header.p_offset)
			return "it is cut short";
		bytes = binary->bytes + header.p_offset;
		if (header.p_type == PT_LOAD)
			problem = add_segment(binary, &header);
		else if (header.p_type == PT_DYNAMIC)
			read_dynamic(binary, bytes, header.p_filesz);
		else if (header.p_type == PT_NOTE)
			read_build_id(binary, &header);
		else if (header.p_type == PT_GNU_EH_FRAME)
			frame_index = header.p_vaddr;
		else if (header.p_type == PT_INTERP && !bytes[header.p_filesz - 1])
			binary->interpreter = (const char *)bytes;
	}
	binary->eh_frame = frames_locate(binary, frame_index);
	return problem;
}

static void read_symbols(struct binary *binary, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);

	for (size_t at = 0; data && data->d_buf && at + sizeof(Elf64_Sym) <= data->d_size;
	     at += sizeof(Elf64_Sym)) {
		const char *name;
		Elf64_Sym symbol;

		memcpy(&symbol, (const char *)data->d_buf + at, sizeof(symbol));
		if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS || symbol.st_shndx == SHN_UNDEF ||
		    !extent_has(binary->code, symbol.st_value))
			continue;
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC &&
		    ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
			continue;
		name = elf_strptr(binary->elf, names, symbol.st_name);
		if (name && *name)
			*vector_add(&binary->symbols) =
				(struct symbol){ symbol.st_value, symbol.st_size, name };
	}
}

static void read_sections(struct binary *binary)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(binary->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name;

		if (!gelf_getshdr(section, &header))
			continue;
		name = elf_strptr(binary->elf, names, header.sh_name) ?: "";
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(binary, section, header.sh_link);
		else if (strcmp(name, ".eh_frame") == 0 && !binary->eh_frame)
			binary->eh_frame = header.sh_addr;
		else if (strcmp(name, "__rseq_cs") == 0)
			binary->restarts_sequences = true;
		else if (strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0)
			*vector_add(&binary->stubs) =
				(struct extent){ header.sh_addr, header.sh_addr + header.sh_size };
	}
}

/* Of aliases, people know `write` and not `__libc_write`. */
static int compare_symbols(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return b->has_size - a->has_size				     ?:
		       (int)strspn(a->name, "_") - (int)strspn(b->name, "_") ?:
		       strcmp(a->name, b->name);
}

const char *binary_open(struct binary *binary, const void *bytes, size_t size)
{
	const char *problem;
	Elf64_Ehdr header;

	*binary = (struct binary){ .bytes = bytes, .size = size };
	if (size < sizeof(header) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return "it is not an ELF file";
	memcpy(&header, bytes, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != EM_X86_64)
		return "it is not for x86-64";
	elf_version(EV_CURRENT);
	binary->elf = elf_memory((char *)bytes, size);
	if (!binary->elf || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return "it is neither a program nor a library";
	binary->is_fixed = header.e_type == ET_EXEC;
	binary->entry = header.e_entry;
	problem = read_segments(binary);
	if (problem)
		return problem;
	if (binary->code.end - binary->code.start > size + MAX_GAP_BYTES)
		return "its code is scattered";
	read_sections(binary);
	if (binary->symbols.count)
		qsort(binary->symbols.at, binary->symbols.count, sizeof(*binary->symbols.at),
		      compare_symbols);
	return NULL;
}

void binary_close(struct binary *binary)
{
	elf_end(binary->elf);
	free(binary->segments.at);
	free(binary->stubs.at);
	free(binary->symbols.at);
}
