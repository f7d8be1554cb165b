using System;
using System.Runtime.InteropServices;
using System.Threading;

// Begins to exit in the way that its argument names, and gets no further.
class Exits {
    static readonly ManualResetEvent Never = new ManualResetEvent(false);

    [DllImport("exits")]
    static extern void stay_native();

    [DllImport("exits")]
    static extern void await_native();

    [DllImport("exits")]
    static extern void linger_at_exit();

    static void Flush(object sender, EventArgs e) {
        Console.WriteLine("READY to block");
        Never.WaitOne(); // @flush
    }

    static void StartReader(bool background) {
        new Thread(() => stay_native()) { Name = "reader", IsBackground = background }.Start();
        await_native();
    }

    static void Main(string[] args) {
        switch (args[0]) {
        case "handler after exit":
            AppDomain.CurrentDomain.ProcessExit += Flush;
            Environment.Exit(0);
            break;
        case "handler after main":
            AppDomain.CurrentDomain.ProcessExit += Flush;
            break;
        case "native handler":
            linger_at_exit();
            break;
        case "thread after exit":
            StartReader(false);
            Console.WriteLine("READY to block");
            Environment.Exit(0);
            break;
        case "thread after main":
            StartReader(true);
            Console.WriteLine("READY to block");
            break;
        default:
            StartReader(true);
            new Thread(() => Flush(null, null)) { Name = "server" }.Start();
            break;
        }
    }
}
