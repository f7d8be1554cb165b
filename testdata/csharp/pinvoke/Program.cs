using System;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

// Crashes in C functions that it calls through P/Invoke.
class Program
{
    static readonly IntPtr Wild = (IntPtr)0x7000dead0000;

    delegate int Listener(int value);
    delegate IntPtr Measure(IntPtr label);

    [DllImport("meter")] static extern int read_meter(IntPtr meter);
    [DllImport("meter", EntryPoint = "label_length")] static extern IntPtr LabelLength(IntPtr label);
    [DllImport("meter")] static extern void subscribe(IntPtr listener);
    [DllImport("meter")] static extern void notify_subscriber();
    [DllImport("meter")] static extern string meter_model();
    [DllImport("libc")] static extern IntPtr strlen(IntPtr text);
    [DllImport("libc")] static extern void free(IntPtr block);
    [DllImport("libdl.so.2")] static extern IntPtr dlopen(string path, int flags);
    [DllImport("libdl.so.2")] static extern IntPtr dlsym(IntPtr library, string name);

    class Display
    {
        public int Changed(int value) { return value; }
    }

    static int Misread(int value)
    {
        return read_meter(IntPtr.Zero); // @callback
    }

    static IntPtr Find(string name) { return dlsym(dlopen("./libmeter.so", 2), name); }

    // On a thread of its own, no stack keeps the delegate alive.
    static void SubscribeAndForget()
    {
        WeakReference listener = null;
        var thread = new Thread(() => {
            Listener changed = new Display().Changed;
            listener = new WeakReference(changed, true);
            subscribe(Marshal.GetFunctionPointerForDelegate(changed));
        });
        thread.Start();
        thread.Join();
        for (int i = 0; i < 3 || listener.IsAlive; i++) {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static Measure ByCalli(IntPtr function)
    {
        var method = new DynamicMethod("Calli", typeof(IntPtr), new[] { typeof(IntPtr) }, typeof(Program));
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I8, (long)function);
        il.Emit(OpCodes.Conv_I);
        il.EmitCalli(OpCodes.Calli, CallingConvention.Cdecl, typeof(IntPtr), new[] { typeof(IntPtr) });
        il.Emit(OpCodes.Ret);
        return (Measure)method.CreateDelegate(typeof(Measure));
    }

    static void Main(string[] args)
    {
        switch (args[0]) {
        case "plain":
            read_meter(IntPtr.Zero); // @plain
            break;
        case "libc":
            strlen(Wild); // @libc
            break;
        case "tail":
            LabelLength(Wild); // @tail
            break;
        case "delegate":
            Marshal.GetDelegateForFunctionPointer<Measure>(Find("label_length"))(Wild); // @delegate
            break;
        case "calli":
            ByCalli(Find("label_length"))(Wild); // @calli
            break;
        case "callback":
            Listener misread = Misread;
            subscribe(Marshal.GetFunctionPointerForDelegate(misread));
            notify_subscriber();
            GC.KeepAlive(misread);
            break;
        case "collected":
            SubscribeAndForget();
            notify_subscriber(); // @collected
            break;
        case "wild":
            subscribe(Wild);
            notify_subscriber(); // @wild
            break;
        case "constant":
            meter_model(); // @constant
            break;
        case "free":
            free(Find("read_meter")); // @free
            break;
        }
    }
}
