// A later build of the plugin, with another layout. Wherever a call enters its code, it traps.
__asm__(".text\n .fill 0x4000, 1, 0x06");
