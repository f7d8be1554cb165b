#include <mono/jit/jit.h>
#include <mono/metadata/assembly.h>
#include <mono/metadata/class.h>
#include <mono/metadata/mono-config.h>
#include <stdio.h>
#include <unistd.h>

static int crashes;

static void serve(void) {
    if (crashes)
        *(volatile int *)0x18 = 1; // @fault
    puts("READY");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int argc, char **argv) {
    crashes = argc > 1;
    mono_set_dirs(RUNTIME_HOME "/lib", "/etc");
    MonoDomain *domain = mono_jit_init("host");
    mono_add_internal_call("Embedded::Serve", serve);
    MonoImage *image = mono_assembly_get_image(mono_domain_assembly_open(domain, "embedded.exe"));
    MonoMethod *entry = mono_class_get_method_from_name(mono_class_from_name(image, "", "Embedded"), "Main", 0);
    mono_runtime_invoke(entry, NULL, NULL, NULL);
}
