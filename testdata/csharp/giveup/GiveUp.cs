using System;
using System.Runtime.InteropServices;

// Native code calls back through a method's own address, and not through a delegate's thunk.
class GiveUp {
    static object garbage;

    [DllImport("giveup")] static extern void notify(IntPtr listener);

    static void Listen() {
        for (int i = 0; i < 1 << 16; i++) garbage = new byte[1000];
    }

    static void Main() {
        notify(new Action(Listen).Method.MethodHandle.GetFunctionPointer());
        Console.WriteLine("survived");
    }
}
