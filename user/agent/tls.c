// SPDX-License-Identifier: MIT
#include "agent/tls.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/ini_file.h"
#include "common/log.h"

#define MAX_CHAIN 16

struct certificate {
	/* A handshake may still use an older one, and GnuTLS does not say when it is done. */
	struct certificate *older;
	gnutls_pcert_st chain[MAX_CHAIN];
	unsigned int chain_length;
	gnutls_privkey_t key;
};

static struct certificate *_Atomic newest;

static void certificate_free(struct certificate *certificate)
{
	for (unsigned int i = 0; i < certificate->chain_length; i++)
		gnutls_pcert_deinit(&certificate->chain[i]);
	gnutls_privkey_deinit(certificate->key);
	free(certificate);
}

static bool same_chain(const struct certificate *a, const struct certificate *b)
{
	bool same = b && a->chain_length == b->chain_length;

	for (unsigned int i = 0; same && i < a->chain_length; i++) {
		const gnutls_datum_t *ours = &a->chain[i].cert, *theirs = &b->chain[i].cert;

		same = ours->size == theirs->size && !memcmp(ours->data, theirs->data, ours->size);
	}
	return same;
}

/* Only this way of loading notices a key that belongs to another certificate. */
static int check_pair(const gnutls_datum_t *chain, const gnutls_datum_t *key)
{
	gnutls_certificate_credentials_t trial;
	int err = gnutls_certificate_allocate_credentials(&trial);

	if (err)
		return err;
	err = gnutls_certificate_set_x509_key_mem(trial, chain, key, GNUTLS_X509_FMT_PEM);
	gnutls_certificate_free_credentials(trial);
	return err;
}

/* Returns 0 or an error of GnuTLS. */
static int install(const gnutls_datum_t *chain, const gnutls_datum_t *key)
{
	struct certificate *certificate = calloc(1, sizeof(*certificate));
	unsigned int length = MAX_CHAIN;
	int err;

	if (!certificate)
		return GNUTLS_E_MEMORY_ERROR;
	err = check_pair(chain, key);
	if (!err)
		err = gnutls_privkey_init(&certificate->key);
	if (!err)
		err = gnutls_privkey_import_x509_raw(certificate->key, key, GNUTLS_X509_FMT_PEM,
						     NULL, 0);
	if (!err)
		err = gnutls_pcert_list_import_x509_raw(certificate->chain, &length, chain,
							GNUTLS_X509_FMT_PEM,
							GNUTLS_X509_CRT_LIST_SORT);
	certificate->chain_length = err ? 0 : length;
	certificate->older = newest;
	if (err || same_chain(certificate, certificate->older))
		certificate_free(certificate);
	else
		newest = certificate;
	return err;
}

static int read_pem(const char *what, const char *path, struct text *text, gnutls_datum_t *datum)
{
	int err = ini_file_read(path, text);

	if (err)
		log_error("cannot read the %s %s: %s", what, path, strerror(-err));
	*datum = (gnutls_datum_t){ (unsigned char *)text_string(text), text->length };
	return err;
}

int tls_load(const char *certificate_path, const char *key_path)
{
	struct text chain_text = { 0 }, key_text = { 0 };
	gnutls_datum_t chain, key;
	int err = read_pem("certificate", certificate_path, &chain_text, &chain);

	if (!err)
		err = read_pem("key", key_path, &key_text, &key);
	if (!err) {
		err = install(&chain, &key);
		if (err)
			log_error("cannot use the certificate %s with the key %s: %s",
				  certificate_path, key_path, gnutls_strerror(err));
	}
	if (key_text.data)
		explicit_bzero(key_text.data, key_text.length);
	text_free(&key_text);
	text_free(&chain_text);
	return err ? -EINVAL : 0;
}

void tls_unload(void)
{
	while (newest) {
		struct certificate *certificate = newest;

		newest = certificate->older;
		certificate_free(certificate);
	}
}

int tls_present(gnutls_session_t session, const gnutls_datum_t *authorities, int authority_count,
		const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
		gnutls_pcert_st **chain, unsigned int *chain_length, gnutls_privkey_t *key)
{
	struct certificate *certificate = newest;

	(void)session, (void)authorities, (void)authority_count;
	(void)algorithms, (void)algorithm_count;
	*chain = certificate->chain;
	*chain_length = certificate->chain_length;
	*key = certificate->key;
	return 0;
}
