#include <jni.h>
#include <stddef.h>

struct account {
    char owner[16];
    long last_payment;
};

static struct account accounts[64];

static struct account *find_account(int customer) {
    return customer < 0 ? NULL : &accounts[customer % 64];
}

static void record_payment(struct account *account, int cents) {
    account->last_payment = cents; // @fault
}

JNIEXPORT void JNICALL Java_Shop_charge(JNIEnv *env, jclass shop, jint customer, jint cents) {
    record_payment(find_account(customer), cents); // @charge
}
