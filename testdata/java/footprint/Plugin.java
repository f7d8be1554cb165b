/** Has well over 100 KB of bytecode and line numbers: each finally block is compiled twice, and each constructor repeats the initialiser. */
public class Plugin {
    long n;

    {
        try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally {
        try { n++; } finally { try { n++; } finally { try { n++; } finally { try { n++; } finally {
            n++;
        } } } } } } } }
    }

    Plugin() {}

    Plugin(int unused) {}

    Plugin(long unused) {}

    Plugin(char unused) {}
}
