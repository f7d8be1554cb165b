import java.lang.reflect.Method;
import java.util.zip.Inflater;

/** Crashes in the JDK's own libzip, which it hands a stream that does not exist. */
public class Libzip {
    public static void main(String[] args) throws ReflectiveOperationException {
        Method getAdler = Inflater.class.getDeclaredMethod("getAdler", long.class);
        getAdler.setAccessible(true);
        getAdler.invoke(null, 16L);
    }
}
