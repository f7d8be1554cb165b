using System;
using System.Reflection;
using System.Threading;

// Keeps a thread busy for ever: in a loop, or with an argument in a delegate's trampoline.
class Spin
{
    static volatile int turns;

    static void Main(string[] args)
    {
        new Thread(args.Length == 0 ? (ThreadStart)Start : InTrampoline) { Name = "busy" }.Start();
        while (turns == 0)
            Thread.Sleep(5);
        Console.WriteLine("READY");
    }

    static void Start()
    {
        Loop(7); // @start
        Console.WriteLine("never");
    }

    static void Loop(int step)
    {
        while (step > 0) turns = step; // @loop
        Console.WriteLine("never");
    }

    void Nothing() { }

    // The trampoline replaces a delegate by its target and jumps to its method. Here both lead back.
    static void InTrampoline()
    {
        Action call = new Spin().Nothing;
        call();
        Field("method_ptr").SetValue(call, Field("invoke_impl").GetValue(call));
        Field("m_target").SetValue(call, call);
        turns = 1;
        call(); // @call
        Console.WriteLine("never");
    }

    static FieldInfo Field(string name) => typeof(Delegate).GetField(name, BindingFlags.Instance | BindingFlags.NonPublic);
}
