#include <assert.h>
#include <jni.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE static __attribute__((noipa))

struct account { long id, balance, limit; };

// Two bugs in one function.
SEPARATE void transfer(struct account *from, struct account *to) {
  from->balance--;
  to->balance++;
}

// Two bugs that fault in the C library.
SEPARATE size_t name_length(const char *name) { return strlen(name) + 1; }
SEPARATE size_t title_length(const char *title) { return strlen(title) + 2; }

SEPARATE int share(int total, int parts) { return total / parts; }

SEPARATE void check_balance(long balance) { assert(balance > 100); }

SEPARATE int odd(int n);
SEPARATE int even(int n) { volatile char room[200]; room[0] = 1; return odd(n + 1) + room[0]; }
SEPARATE int odd(int n) { volatile char room[72]; room[0] = 1; return even(n + 1) + room[0]; }
SEPARATE int descend(int variant) { volatile char room[1 + 96 * variant]; room[0] = 1; return even(0) + room[0]; }

SEPARATE int first_letter(JNIEnv *env, jstring text) { return (*env)->GetStringUTFChars(env, text, NULL)[0]; }

SEPARATE int notify(int (*listener)(void)) { return listener() + 1; }

JNIEXPORT void JNICALL Java_Bugs_fail(JNIEnv *env, jclass class, jstring name, jint variant) {
  const char *bug = (*env)->GetStringUTFChars(env, name, NULL);
  struct account account = {0};
  if (!strcmp(bug, "payer")) transfer(NULL, &account);
  if (!strcmp(bug, "payee")) transfer(&account, NULL);
  if (!strcmp(bug, "name")) name_length((char *) 0x7000dead0000 + 4096 * variant);
  if (!strcmp(bug, "title")) title_length((char *) 0x7000dead0000 + 4096 * variant);
  if (!strcmp(bug, "share")) share(variant, 0);
  if (!strcmp(bug, "assert")) check_balance(variant);
  if (!strcmp(bug, "recurse")) descend(variant);
  if (!strcmp(bug, "string")) first_letter(env, NULL);
  if (!strcmp(bug, "listener")) notify(NULL);
  exit(1);
}
