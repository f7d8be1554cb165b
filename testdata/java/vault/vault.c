#include <stdio.h>
#include <stdlib.h>

// Leaves a copy of the environment's secret in a live frame.
void Java_Vault_jam(void *env, void *class) {
    char note[200];
    snprintf(note, sizeof note, "key %s", getenv("VAULT_KEY"));
    *(volatile char *)0x10 = note[0];
}
