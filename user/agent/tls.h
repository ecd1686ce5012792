/* SPDX-License-Identifier: MIT */
/* The certificate that the agent presents. It can be replaced while connections are open. */
#ifndef AGENT_TLS_H
#define AGENT_TLS_H

#include <gnutls/abstract.h>

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

/* Both files are PEM. On failure it says why, and what was loaded before stays in use. */
int tls_load(const char *certificate_path, const char *key_path);
/* Only once no connection is left. */
void tls_unload(void);

gnutls_certificate_retrieve_function2 tls_present;

#endif
