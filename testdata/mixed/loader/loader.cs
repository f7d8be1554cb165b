using System.Runtime.InteropServices;

// Loads the library that its first argument names, and has it fail in the way that the second names.
class Loader
{
    [DllImport("loader")]
    static extern void enter(string library, string way);

    static void Main(string[] args)
    {
        enter(args[0], args[1]); // @csharp
    }
}
