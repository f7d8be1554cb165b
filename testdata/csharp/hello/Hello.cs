using System;
using System.Runtime.InteropServices;

// Answers each line of its input, or with an argument writes through a null pointer in C.
class Hello
{
    [DllImport("hello")]
    static extern void poke();

    static void Main(string[] args)
    {
        if (args.Length > 0)
            poke(); // @poke
        Console.WriteLine("READY for input");
        string line;
        while ((line = Console.ReadLine()) != null) // @read
            Console.WriteLine("hello " + line);
    }
}
