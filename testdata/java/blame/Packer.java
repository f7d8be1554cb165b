package org.press;

/** The Java half of a library, which is put into a jar. */
public class Packer {
    private static native int packBlock(long block);

    public static int pack(long block) {
        return packBlock(block); // @binding
    }
}
