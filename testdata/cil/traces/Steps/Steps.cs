using System;
using System.Runtime.CompilerServices;

namespace Acme {
    // A library, which the AOT compiler gives an id of its own.
    public static class Steps {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Run(Action step) {
            GC.KeepAlive(step);
            step(); // @11
            GC.KeepAlive(null);
        }
    }
}
