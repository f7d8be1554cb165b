using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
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
    [DllImport("libc")] static extern void abort();
    [DllImport("libz.so.1")] static extern uint crc32(uint sum, IntPtr bytes, uint count);
    [DllImport("libdl.so.2")] static extern IntPtr dlopen(string path, int flags);
    [DllImport("libdl.so.2")] static extern IntPtr dlsym(IntPtr library, string name);
    [DllImport("meter")] static extern int has_method(IntPtr code);

    class Display
    {
        public int Shown;

        public int Changed(int value) { return Shown = value; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public int Redraw(int value) { return Shown = value; }
    }

    static int Misread(int value)
    {
        return read_meter(IntPtr.Zero); // @callback
    }

    static IntPtr Find(string name) { return dlsym(dlopen("./libmeter.so", 2), name); }

    static Listener kept;

    // A conservative collector may keep some of the delegates, but not all.
    static IntPtr Collected(Func<Listener> create)
    {
        // Mono drops its records of freed code when a table fills. Then only a live delegate shows whose memory that is.
        Marshal.GetFunctionPointerForDelegate(kept = create());
        var pointers = new IntPtr[8];
        var thread = new Thread(() => {
            for (int i = 0; i < pointers.Length; i++)
                pointers[i] = Marshal.GetFunctionPointerForDelegate(create());
        });
        thread.Start();
        thread.Join();
        for (;; Thread.Sleep(1)) {
            GC.Collect();
            GC.WaitForPendingFinalizers();
            foreach (IntPtr pointer in pointers)
                if (has_method(pointer) == 0)
                    return pointer;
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
        case "zlib":
            crc32(0, Wild, 1000); // @zlib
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
            subscribe(Collected(() => new Display().Changed));
            notify_subscriber(); // @collected
            break;
        case "collected-call":
            AppDomain.CurrentDomain.UnhandledException += (sender, e) => abort();
            subscribe(Collected(() => new Display().Redraw));
            notify_subscriber(); // @collected-call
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
