using System.Runtime.CompilerServices;

class Embedded
{
    [MethodImpl(MethodImplOptions.InternalCall)]
    static extern void Serve();

    static void Main()
    {
        Serve(); // @serve
    }
}
